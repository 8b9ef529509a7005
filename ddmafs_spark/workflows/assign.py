"""`ddmafs assign`: label new texts with a saved model."""

from ddmafs_spark.config.fit import LabelSettings
from ddmafs_spark.config.job import Job
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.workflows.context import open_context
from ddmafs_spark.workflows.models import model_path, name_sources, open_model
from ddmafs_spark.workflows.results import Outcome, publish


def assign(job: Job) -> Outcome:
    """Label the job's sources, and publish the labels with a description of this batch."""
    path, min_score = model_path(job), LabelSettings.pick(job.values).min_score
    if not job.sources:
        raise UserError("--short is missing. Give the texts to label: a path, a glob or a table's name.")
    with open_context(job, has_model=False) as context:
        model, run_id = open_model(path, context.spark)
        name_sources(context, model, may_add=False)
        labeller = Labeller.of(model, context.kinds, min_score)
        settings = {"model": path, "min_score": labeller.min_score}
        if record := context.finished("assign", settings):
            return Outcome(record)
        context.read()
        with context.placed() as placement:
            with context.progress.step("labelling"):
                labelled = labeller.label_raw(placement.rows).persist("labelled")
            more = {"engine": placement.engine, "model_run_id": run_id, "settings": settings}
            return publish(context, "assign", labelled, model, None, more)
