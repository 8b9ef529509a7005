"""What the commands that start from a saved model share."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import SparkSession

from ddmafs_spark.config.job import Job
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import open_run
from ddmafs_spark.model.changes import Change, changes_table
from ddmafs_spark.model.sources import known_as
from ddmafs_spark.model.store import from_files
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.tables import cluster_labels
from ddmafs_spark.workflows.context import Context

log = logging.getLogger(__name__)


def model_path(job: Job) -> str:
    """The job's --model."""
    path = job.values.get("model")
    if not isinstance(path, str) or not path:
        raise UserError("--model is missing. Give the --out of an earlier fit or update.")
    return path


def open_model(path: str, spark: SparkSession | None) -> tuple[TopicModel, str]:
    """The model in an OUTPUT, and the id of the run that saved it."""
    run = open_run(path, spark)
    return from_files(run.read), run.record["run_id"]


def name_sources(context: Context, model: TopicModel, may_add: bool) -> None:
    """Give the job's sources the names by which the model knows them."""
    pairs = zip(context.job.sources, known_as(model, context.kinds, may_add), strict=True)
    context.job = replace(context.job, sources=tuple(replace(source, name=kind.name) for source, kind in pairs))


def describe_changes(changes: Sequence[Change], before: TopicModel, after: TopicModel) -> dict[str, pa.Table]:
    """Log the changes, and make their table."""
    kinds = Counter(change.change for change in changes)
    log.info("Changes to the clusters: %s", ", ".join(f"{n} {kind}(s)" for kind, n in kinds.items()) or "none")
    labels = {
        cluster.id: label
        for model in ((before, after) if changes else ())
        for cluster, label in zip(model.clusters, cluster_labels(model), strict=True)
    }
    return {"changes": changes_table(changes, labels)}
