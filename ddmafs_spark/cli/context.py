"""A run that writes an OUTPUT: it takes the lease, opens its inputs, runs the pipeline, and publishes the result."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from ddmafs_spark.config.fit import AssignSettings
from ddmafs_spark.config.job import Job
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.summary import SummarySettings
from ddmafs_spark.config.update import CHANGEABLE, UpdateSettings, settings_after
from ddmafs_spark.encoder.sentences import SentenceEncoder
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.io.output import Output, require_same_input
from ddmafs_spark.io.output.layout import Layout
from ddmafs_spark.pipeline.assign import assign
from ddmafs_spark.pipeline.batch import Backend, Batch, Part, open_batch
from ddmafs_spark.pipeline.checkpoints import Checkpoints, differences
from ddmafs_spark.pipeline.edit import Edits, edit
from ddmafs_spark.pipeline.fit import fit
from ddmafs_spark.pipeline.name import captioned
from ddmafs_spark.pipeline.progress import Progress
from ddmafs_spark.pipeline.result import Result, open_result, publish
from ddmafs_spark.pipeline.runs import for_new_model, for_saved_model
from ddmafs_spark.pipeline.update import update
from ddmafs_spark.pipeline.work import folder_for, work_under

log = logging.getLogger(__name__)

# What a command has published, or only the record if an earlier attempt did the work.
Outcome = Result | Mapping[str, Any]


def run_fit(job: Job, backend: Backend, path: str | None) -> Outcome:
    """Fit a model to the job's sources. With an earlier model's `path`, topics that match keep that model's ids."""
    parts = [Part(source) for source in job.sources]
    settings, encoder = for_new_model(parts, job.values)
    given = {"model": path, "encoder": encoder and encoder.id.name}
    with _open_context(job, backend, has_model=True) as context:
        if record := context.finished("fit", {**settings.flat(), **given}, parts):
            return record
        earlier = open_result(path, backend, context.output) if path else None
        every_seconds = RunSettings.pick(job.values).checkpoint_seconds
        shaping = {**settings.flat(), **_source_settings(parts), "encoder": encoder and encoder.id.checksum}
        with context.batch(parts, encoder, Checkpoints(context.work, shaping, every_seconds)) as batch:
            return context.publish(fit(batch, settings, earlier), given)


def run_assign(job: Job, backend: Backend, min_score: float | None, own: AssignSettings) -> Outcome:
    """Label the job's sources with its model."""
    path = job.model_path
    with _open_context(job, backend, has_model=False) as context:
        saved = open_result(path, backend)
        summary = SummarySettings.pick({**asdict(saved.model.settings.summary), **job.values})
        saved = replace(saved, model=replace(saved.model, settings=replace(saved.model.settings, summary=summary)))
        parts, encoder = for_saved_model(saved, list(map(Part, job.sources)), job.values, may_add=False)
        given = {"model": path, "min_score": saved.model.settings.labels.min_score if min_score is None else min_score}
        given |= asdict(own) | asdict(summary)
        if record := context.finished("assign", given, parts):
            return record
        with context.batch(parts, encoder) as batch:
            return context.publish(assign(batch, saved, min_score, own.runners_up), given)


def run_update(job: Job, backend: Backend, own: UpdateSettings, rows: Any = None) -> Outcome:
    """Fold the job's sources into its model. `rows` are those of its only source, if the caller has them."""
    path = job.model_path
    with _open_context(job, backend, has_model=True) as context:
        earlier = open_result(path, backend, context.output)
        settings = settings_after(earlier.model.settings, job.values)
        parts, encoder = for_saved_model(earlier, [Part(one, rows) for one in job.sources], job.values, may_add=True)
        # Only these tell a retry from another run, since --model may hold a later model by now.
        given = {name: settings.flat()[name] for name in CHANGEABLE if name in job.values}
        given |= {"model": path, **asdict(own)}
        if record := context.finished("update", given, parts):
            return record
        with context.batch(parts, encoder) as batch:
            return context.publish(update(batch, earlier, settings, own), given)


def run_edit(
    job: Job, backend: Backend, asked: Edits, first: Callable[[Result], Result] = lambda saved: saved, **own: Any
) -> Outcome:
    """Edit the job's model. Its run's tables and assignments go along, so that editing in place loses nothing.

    `first` changes the run before the edits do, with the settings `own`.
    """
    path = job.model_path
    with _open_context(job, backend, has_model=True) as context:
        given, spark = {"model": path, **asdict(asked), **own}, backend.spark
        if record := context.finished("edit", given, []):
            return record
        saved = open_result(path, backend)
        _check_same_format(Layout.of(saved.record), OutputSettings.pick(job.values))
        if spark is not None:
            context.output.require_shared()
        return context.publish(edit(first(saved), asked, spark and spark.version), given)


def run_name(job: Job, backend: Backend, llm: str, url: str | None) -> Outcome:
    """Name the topics of the job's model with a language model."""

    def with_captions(saved: Result) -> Result:
        # With another --out than --model, that is where the last run's work is.
        earlier = saved
        with suppress(UserError):
            earlier = open_result(job.values["out"], backend)
        return captioned(saved, llm, url, earlier.model.wording.captions)

    return run_edit(job, backend, Edits(), with_captions, llm=llm)


def _check_same_format(layout: Layout, output: OutputSettings) -> None:
    # The session may have Delta and a catalog only if the output asks for them.
    if (layout.schema and not output.out_tables) or (layout.format == "delta" and output.format != "delta"):
        flags = f"--format {layout.format}" + (f" --out-tables {layout.schema}" if layout.schema else "")
        raise UserError(f"The model's tables were written with {flags}. Give edit the same.")


@dataclass(frozen=True)
class Context:
    """A run under way.

    Attributes:
        work: this run's own folder for checkpoints, encoded texts and staged data.
    """

    job: Job
    backend: Backend
    output: Output
    work: Folder

    def finished(self, command: str, settings: Mapping[str, Any], parts: Sequence[Part]) -> Mapping[str, Any] | None:
        """The record of this run, if an earlier attempt published it. Another run under its id is refused."""
        record = self.output.finished()
        if record is None:
            return None
        before = {"command": record["command"], **record["settings"], **_by_source(record["inputs"])}
        # An edit reads no source. The inputs in its record are those of the run that it edited.
        if changed := differences(
            before, {"command": command, **settings, **(_source_settings(parts) if parts else {})}
        ):
            raise UserError(
                f"Run {record['run_id']} is published already, with other settings ({changed}). Give another --run-id."
            )
        require_same_input(record, {part.source.name: self.backend.read(part).record for part in parts})
        return record

    @contextmanager
    def batch(
        self, parts: Sequence[Part], encoder: SentenceEncoder | None, checkpoints: Checkpoints | None = None
    ) -> Iterator[Batch]:
        """The inputs' rows, on the engine that suits them."""
        run = RunSettings.pick(self.job.values)
        with open_batch(self.backend, parts, run, work_under(self.work, checkpoints), encoder) as batch:
            if batch.runtime.engine != "driver":
                self.output.require_shared()
            yield batch

    def publish(self, result: Result, settings: Mapping[str, Any]) -> Result:
        """Write OUTPUT. `settings` are the command's own, for the record."""
        for warning in result.record["warnings"] if self.job.sources else ():
            log.warning("%s", warning)
        with Progress().step("writing"):
            return publish(result, self.output, {**asdict(OutputSettings.pick(self.job.values)), **settings})


def _source_settings(parts: Sequence[Part]) -> dict[str, Any]:
    """How the user asked for each source to be read, as one flat mapping."""
    return _by_source({part.source.name: part.source.described(recalled=False) for part in parts})


def _by_source(sources: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    flat = {f"{name} {key}": value for name, own in sources.items() for key, value in own.items()}
    return {"sources": sorted(sources), **flat}


@contextmanager
def _open_context(job: Job, backend: Backend, has_model: bool) -> Iterator[Context]:
    """Check OUTPUT, and shut other runs out of it. `has_model` says whether the run saves a model."""
    settings, run = OutputSettings.pick(job.values), RunSettings.pick(job.values)
    with (
        Output(backend.spark, settings, has_model) as output,
        folder_for(output, settings.run_id, run, backend.spark) as work,
        backend.explained(" or ".join(source.path for source in job.sources)),
    ):
        yield Context(job, backend, output, work)
