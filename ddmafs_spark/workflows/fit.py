"""`ddmafs fit`: texts in; a model, its labels and its report out."""

from functools import partial

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.config.job import Job
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.batches import record_batch
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.matching import inherit
from ddmafs_spark.spark.memory import check_room
from ddmafs_spark.text.tokeniser import Tokeniser
from ddmafs_spark.workflows.checkpoints import Checkpoints
from ddmafs_spark.workflows.context import open_context
from ddmafs_spark.workflows.models import describe_changes, model_path, open_model
from ddmafs_spark.workflows.results import Outcome, publish
from ddmafs_spark.workflows.training import Means, train


def fit(job: Job) -> Outcome:
    """Fit a model to the job's sources, and publish it. With --model, topics that match keep that model's ids."""
    settings, path = FitSettings.pick(job.values), model_path(job) if "model" in job.values else None
    tokeniser = Tokeniser(settings.text)
    if all(source.is_long for source in job.sources):
        raise UserError("--short is missing. Give the short texts: a path, a glob or a table's name.")
    with open_context(job, has_model=True) as context:
        if record := context.finished("fit", {**settings.flat(), "model": path}):
            return Outcome(record)
        earlier, earlier_run = open_model(path, context.spark) if path else (None, None)
        every_seconds = RunSettings.pick(job.values).checkpoint_seconds
        checkpoints = Checkpoints(context.work, {**settings.flat(), **context.source_settings}, every_seconds)
        checkpoints.pin_versions(context.read(checkpoints.pinned_versions()))
        with context.placed() as placement:
            with context.progress.step("tokenising"):
                tokenised = tokenise(placement.rows, tokeniser).persist("tokenised")
            room = partial(check_room, context.spark, placement.engine)
            means = Means(context.progress, placement.open_engine, room, checkpoints)
            trained = train(tokenised, context.kinds, settings, means, any(one.pin_col for one in job.sources))
            model, tables = record_batch(trained.model, tokenised), {}
            more = {"engine": placement.engine, "resumed_at": checkpoints.resumed_at, "settings": {"model": path}}
            if earlier:
                model, changes = inherit(model, earlier)
                tables, more["model_run_id"] = describe_changes(changes, earlier, model), earlier_run
            with context.progress.step("labelling"):
                labelled = Labeller.of(model, context.kinds).label(tokenised).persist("labelled")
            return publish(context, "fit", labelled, model, trained.trace, more, tables)
