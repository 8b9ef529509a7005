"""The steps of a fit that starts from DataFrames and writes no OUTPUT."""

import hashlib
import json
import logging
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.core.loop import Position
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import Folder, open_folder
from ddmafs_spark.ml.names import as_params
from ddmafs_spark.ml.sources import Part
from ddmafs_spark.ml.summary import Summary
from ddmafs_spark.model.batches import record_batch
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.spark.inputs import standardise
from ddmafs_spark.spark.memory import check_room
from ddmafs_spark.spark.placement import place
from ddmafs_spark.text.tokeniser import Tokeniser
from ddmafs_spark.workflows.checkpoints import Checkpoints
from ddmafs_spark.workflows.context import kinds_of
from ddmafs_spark.workflows.progress import Progress
from ddmafs_spark.workflows.results import RECORD_VERSION, describe_run, findings, versions
from ddmafs_spark.workflows.training import Means, train

log = logging.getLogger(__name__)


def fit_parts(parts: list[Part], settings: FitSettings, run: RunSettings) -> tuple[TopicModel, Summary]:
    """Fit a model in the DataFrames' own session, and describe it."""
    spark, progress, kinds = parts[0].frame.sparkSession, Progress(), kinds_of([part.source for part in parts])
    work = open_folder(run.work_dir, spark) if run.work_dir else None
    staged = _claimed(work) if work else None
    checkpoints = _Resumable(work, settings.flat(), run.checkpoint_seconds) if work else None
    with progress.step("checking"):
        inputs = {part.source.name: standardise(part.frame, part.source) for part in parts}
    with place(spark, {name: one.frame for name, one in inputs.items()}, run, staged) as placement:
        with progress.step("tokenising"):
            tokenised = tokenise(placement.rows, Tokeniser(settings.text)).persist("tokenised")
        means = Means(progress, placement.open_engine, partial(check_room, spark, placement.engine), checkpoints)
        trained = train(tokenised, kinds, settings, means, any(part.source.pin_col for part in parts))
        model = record_batch(trained.model, tokenised)
        with progress.step("describing"):
            tables = describe_run(Labeller.of(model, kinds).label(tokenised), model, trained.trace)
    if checkpoints:
        checkpoints.folder.delete()
    warnings = [*(warning for one in inputs.values() for warning in one.warnings), *model.fit.warnings]
    record = {
        "format_version": RECORD_VERSION,
        "command": "fit",
        **findings(tables, model, [as_params(warning) for warning in warnings]),
        "settings": {**settings.flat(), **asdict(run)},
        "engine": placement.engine,
        "resumed_at": checkpoints and checkpoints.resumed_at,
        "versions": versions(spark),
        "inputs": {part.source.name: {**asdict(part.source), **inputs[part.source.name].record} for part in parts},
        "timings": progress.timings,
    }
    for warning in record["warnings"]:
        log.warning("%s", warning)
    return model, Summary(record, tables)


def _claimed(work: Folder) -> Folder:
    """A folder for this fit alone, since other fits, and the user's own files, may be in workDir."""
    name = f"ddmafs-{uuid.uuid4().hex}"
    try:
        work.write(name, b"")
        work.delete(name)
    except OSError as error:
        raise UserError(f"workDir {work.uri} cannot be written ({error}). Choose another.") from error
    return work.child(name)


class _Resumable(Checkpoints):
    """Checkpoints in a folder named after the settings and the corpus, as a notebook's fit has no run id."""

    def __init__(self, work: Folder, settings: Mapping[str, Any], every_seconds: float) -> None:
        # The corpus is not known until the sampler asks to resume.
        super().__init__(work.child(_digest(settings, "")), settings, every_seconds)
        self.work = work

    def resume(self, state_type: type, fingerprint: str) -> Position[Any] | None:
        self.folder = self.work.child(_digest(self.settings, fingerprint))
        return super().resume(state_type, fingerprint)


def _digest(settings: Mapping[str, Any], fingerprint: str) -> str:
    return "ddmafs-" + hashlib.sha256(json.dumps([settings, fingerprint], sort_keys=True).encode()).hexdigest()[:32]
