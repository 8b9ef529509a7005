"""Assign: label texts with a model, which stays as it is."""

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.describe import describe_labels
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.pipeline.vectors import for_assign


def assign(batch: Batch, saved: Result, min_score: float | None = None, runners_up: int = 0) -> Result:
    """Label a batch, and describe it. Without `min_score`, the model's own holds."""
    labeller = Labeller.of(saved.model, batch.kinds, min_score, runners_up)
    return describe_labels(batch, with_labels(batch, saved.model, labeller), saved)


def with_labels(batch: Batch, model: TopicModel, labeller: Labeller) -> Rows:
    """The batch's rows with their labels. That is one pass, unless an encoder must first find the distinct texts."""
    rows = for_assign(batch, model, labeller.sources) if batch.encoder else None
    with batch.runtime.progress.step("labelling"):
        return (labeller.label(rows) if rows else labeller.label_raw(batch.rows)).persist("labelled")


def labelled(batch: Batch, rows: Rows, model: TopicModel) -> Rows:
    """The batch's tokenised rows with their labels, as `assign` would give them."""
    with batch.runtime.progress.step("labelling"):
        return Labeller.of(model, batch.kinds).label(rows).persist("labelled")
