"""Running a method, with progress and checkpoints."""

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.mixture.data import Corpus
from ddmafs_spark.mixture.loop import Run, TraceRow
from ddmafs_spark.mixture.paper import Paper
from ddmafs_spark.mixture.parameters import Fit
from ddmafs_spark.pipeline.heap import Heap
from ddmafs_spark.pipeline.runtime import Runtime
from ddmafs_spark.search import schedule


def sample(corpus: Corpus, fingerprint: str, settings: FitSettings, runtime: Runtime) -> tuple[Fit, list[TraceRow]]:
    """Fit the corpus, from its checkpoint if there is one."""
    checkpoints, heap = runtime.checkpoints, Heap()
    run = checkpoints.resume(fingerprint) if checkpoints else Run()
    with runtime.progress.sweeps() as show:

        def on_progress(run: Run) -> None:
            heap.trim()
            show(run)

        run.on_progress = on_progress
        if checkpoints:
            run.on_keep = lambda run: checkpoints.offer(run, fingerprint)
        if settings.model.method == "paper":
            return Paper(corpus, settings.model).fit(run), run.trace
        return schedule.fit(corpus, settings.model, run), run.trace
