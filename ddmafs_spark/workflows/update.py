"""`ddmafs update`: fold a batch into a saved model, and publish the next one."""

from functools import partial

from ddmafs_spark.config.job import Job
from ddmafs_spark.config.update import CHANGEABLE, UpdateSettings, settings_after
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.spark.memory import check_room
from ddmafs_spark.workflows.context import open_context
from ddmafs_spark.workflows.folding import fold_in
from ddmafs_spark.workflows.models import describe_changes, model_path, name_sources, open_model
from ddmafs_spark.workflows.results import Outcome, publish
from ddmafs_spark.workflows.training import Means


def update(job: Job) -> Outcome:
    """Update the model with the job's sources, and label them with the result."""
    path, own = model_path(job), UpdateSettings.pick(job.values)
    if not job.sources:
        raise UserError("--short is missing. Give the new texts: a path, a glob or a table's name.")
    with open_context(job, has_model=True) as context:
        model, run_id = open_model(path, context.spark)
        settings = settings_after(model.settings, job.values)
        name_sources(context, model, may_add=True)
        # Only these tell a retry from another run, since --model may hold a later model by now.
        given = {name: settings.flat()[name] for name in CHANGEABLE if name in job.values}
        given |= {"model": path, "half_life": own.half_life}
        if record := context.finished("update", given):
            return Outcome(record)
        context.read()
        with context.placed() as placement:
            with context.progress.step("tokenising"):
                tokenised = tokenise(placement.rows, model.tokeniser).persist("tokenised")
            means = Means(context.progress, placement.open_engine, partial(check_room, context.spark, placement.engine))
            has_pins = any(source.pin_col for source in job.sources)
            updated = fold_in(model, tokenised, context.kinds, settings, own.fading, means, has_pins)
            with context.progress.step("labelling"):
                labelled = Labeller.of(updated.model, context.kinds).label(tokenised).persist("labelled")
            more = {"engine": placement.engine, "model_run_id": run_id, "settings": given}
            tables = describe_changes(updated.changes, model, updated.model)
            return publish(context, "update", labelled, updated.model, updated.trace, more, tables)
