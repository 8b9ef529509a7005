"""What every command that writes an OUTPUT starts with."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from pyspark.sql import SparkSession

from ddmafs_spark.config.job import Job
from ddmafs_spark.config.output import OutputSettings, folder_name
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import Folder, open_folder
from ddmafs_spark.io.inputs import needs_catalog, needs_delta
from ddmafs_spark.io.output import Output
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.spark.inputs import Input, explained, read_source
from ddmafs_spark.spark.placement import Placement, place
from ddmafs_spark.spark.session import job_session
from ddmafs_spark.workflows.checkpoints import differences, has_checkpoint
from ddmafs_spark.workflows.progress import Progress


@dataclass
class Context:
    """A run under way.

    Attributes:
        work: this run's own folder for checkpoints and staged data.
        inputs: each source, once it has been read.
    """

    job: Job
    spark: SparkSession
    output: Output
    work: Folder
    progress: Progress
    inputs: dict[str, Input] = field(default_factory=dict)

    @property
    def kinds(self) -> list[SourceKind]:
        """The job's sources."""
        return kinds_of(self.job.sources)

    def finished(self, command: str, settings: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """The record of this run, if an earlier attempt published it. Another run under its id is refused."""
        record = self.output.finished()
        if record is None:
            return None
        before = {"command": record["command"], **record["settings"], **_by_source(record["inputs"])}
        # An edit reads no source. The inputs in its record are those of the run that it edited.
        sources = self.source_settings if self.job.sources else {}
        if changed := differences(before, {"command": command, **settings, **sources}):
            raise UserError(
                f"Run {record['run_id']} is published already, with other settings ({changed}). Give another --run-id."
            )
        return record

    @property
    def source_settings(self) -> dict[str, Any]:
        """How each source is read, as one flat mapping."""
        return _by_source({source.name: asdict(source) for source in self.job.sources})

    def read(self, delta_versions: Mapping[str, Any] | None = None) -> dict[str, int | None]:
        """Check the inputs, and return the version at which each Delta table is read."""
        with self.progress.step("checking"):
            for source in self.job.sources:
                self.inputs[source.name] = read_source(self.spark, source, (delta_versions or {}).get(source.name))
        return {name: one.record.get("delta_version") for name, one in self.inputs.items()}

    @contextmanager
    def placed(self) -> Iterator[Placement]:
        """The inputs' rows, on the engine that suits them."""
        frames = {name: one.frame for name, one in self.inputs.items()}
        with place(self.spark, frames, RunSettings.pick(self.job.values), self.work.child("staged")) as placement:
            yield placement


def _by_source(sources: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    flat = {f"{name} {key}": value for name, own in sources.items() for key, value in own.items()}
    return {"sources": sorted(sources), **flat}


def kinds_of(sources: Sequence[Source]) -> list[SourceKind]:
    """What a model keeps of its sources."""
    return [SourceKind(source.name, source.is_long) for source in sources]


@contextmanager
def open_context(job: Job, has_model: bool) -> Iterator[Context]:
    """Check the settings and OUTPUT, and get a session. `has_model` says whether the run saves a model."""
    settings, run, progress = OutputSettings.pick(job.values), RunSettings.pick(job.values), Progress()
    if not settings.out:
        raise UserError("--out is missing. Name a folder for the results.")
    paths = [source.path for source in job.sources]
    catalog = settings.out_tables is not None or any(map(needs_catalog, paths))
    delta = catalog or settings.format == "delta" or any(map(needs_delta, paths))
    with job_session(delta, catalog) as spark, Output(spark, settings, has_model) as output:
        root = open_folder(run.work_dir, spark) if run.work_dir else output.work_folder()
        # A made-up run id differs from attempt to attempt, so it cannot name the folder that they share.
        work = root.child("ddmafs-" + _work_name(settings, output, is_shared=run.work_dir is not None))
        try:
            with explained(" or ".join(paths)):
                yield Context(job, spark, output, work, progress)
        except UserError:
            # A mistyped retry must not cost an interrupted run its progress.
            if not has_checkpoint(work):
                work.delete()
            raise
        work.delete()


def _work_name(settings: OutputSettings, output: Output, is_shared: bool) -> str:
    """Tell apart runs with other ids and, in a --work-dir that several jobs may share, runs with other outputs."""
    owner = hashlib.sha256(output.folder.uri.encode()).hexdigest()[:8] + "-" if is_shared else ""
    return owner + (folder_name(settings.run_id) if settings.run_id else "run")
