"""Assign: label texts with a model, which stays as it is."""

from dataclasses import replace
from functools import partial

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.describe import describe_labels
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.pipeline.vectors import in_space
from ddmafs_spark.text.tokeniser import Tokeniser


def assign(batch: Batch, saved: Result, min_score: float | None = None, runners_up: int = 0) -> Result:
    """Label a batch, and describe it. Without `min_score`, the model's own holds."""
    labeller = Labeller.of(saved.model, batch.kinds, min_score, runners_up)
    model, label = saved.model, partial(labeller.label_raw, batch.rows)
    if batch.has_vectors:
        found = in_space(batch, tokenised(batch, model.tokeniser), model.space, model.sources, may_grow=False)
        batch, label = replace(batch, warnings=[*batch.warnings, *found.warnings]), partial(labeller.label, found.rows)
    with batch.runtime.progress.step("labelling"):
        rows = label().persist("labelled")
    return describe_labels(batch, rows, saved)


def tokenised(batch: Batch, tokeniser: Tokeniser) -> Rows:
    """The batch's rows with their terms, stored for the passes of a fit or an update."""
    with batch.runtime.progress.step("tokenising"):
        return tokenise(batch.rows, tokeniser).persist("tokenised")


def labelled(batch: Batch, rows: Rows, model: TopicModel) -> Rows:
    """The batch's tokenised rows with their labels, as `assign` would give them."""
    with batch.runtime.progress.step("labelling"):
        return Labeller.of(model, batch.kinds).label(rows).persist("labelled")
