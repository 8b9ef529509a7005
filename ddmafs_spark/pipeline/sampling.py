"""Running a method's iterations, with progress and checkpoints."""

from typing import Any

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.core import loop
from ddmafs_spark.core.data import Corpus
from ddmafs_spark.core.method import Adaptive
from ddmafs_spark.core.paper import Paper
from ddmafs_spark.core.results import Fit, TraceRow
from ddmafs_spark.pipeline.progress import Show
from ddmafs_spark.pipeline.runtime import Runtime


def sample(corpus: Corpus, fingerprint: str, settings: FitSettings, runtime: Runtime) -> tuple[Fit, list[TraceRow]]:
    """Fit the corpus, from its checkpoint if there is one."""
    with runtime.progress.sweeps() as show:
        method, checkpoints = _method(corpus, settings, show), runtime.checkpoints

        def watch(position: loop.Position[Any], steps_left: int) -> None:
            if checkpoints:
                checkpoints.offer(position, fingerprint)
            show(position.trace, steps_left)

        return loop.run(method, checkpoints.resume(fingerprint) if checkpoints else None, watch)


def _method(corpus: Corpus, settings: FitSettings, show: Show) -> loop.Method[Any]:
    if settings.model.method == "paper":
        return Paper(corpus, settings.model)
    return Adaptive(corpus, settings.model, lambda trace: show(trace, None))
