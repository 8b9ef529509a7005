"""Assign: label texts with a model, which stays as it is."""

from dataclasses import replace
from functools import partial

from ddmafs_spark.corpus.links import ADDRESSES, addresses_of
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
    return describe_labels(batch, for_assign(batch, saved.model, labeller.sources), labeller, saved)


def with_labels(batch: Batch, model: TopicModel, labeller: Labeller) -> Rows:
    """The rows of a batch that no reader has prepared, with their terms and labels."""
    if labeller.links:
        batch = replace(batch, rows=batch.rows.extend(partial(addresses_of, labeller.long_sources), ADDRESSES))
    return labeller.label(for_assign(batch, model, labeller.sources))
