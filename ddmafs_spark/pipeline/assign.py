"""Assign: label texts with a model, which stays as it is."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.describe import describe_labels
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.pipeline.vectors import for_assign
from ddmafs_spark.summary.scan import SUMMARY, summary_of, with_columns
from ddmafs_spark.summary.tables import scope


def assign(batch: Batch, saved: Result, min_score: float | None = None, runners_up: int = 0) -> Result:
    """Label a batch, and describe it. Without `min_score`, the model's own holds."""
    labeller = Labeller.of(saved.model, batch.kinds, min_score, runners_up)
    rows = _prepared(batch, saved.model, labeller)
    return describe_labels(batch, stored_labels(batch, rows, saved.model, labeller), saved)


def with_labels(batch: Batch, model: TopicModel, labeller: Labeller) -> Rows:
    """The batch's rows with their terms and labels."""
    rows = _prepared(batch, model, labeller)
    return labeller.label(rows) if "terms" in rows.columns else labeller.label_raw(rows)


def stored_labels(batch: Batch, rows: Rows, model: TopicModel, labeller: Labeller | None = None) -> Rows:
    """Label input rows or tokenised ones, and store only what a run writes and the `SUMMARY` that describes them."""
    labeller = labeller or Labeller.of(model, batch.kinds)
    compute, added = partial(_summed_up, labeller, partial(summary_of, *scope(model))), labeller.schema.append(SUMMARY)
    unused = [name for name in rows.columns if name not in ("id", "source", "kept", "by")]
    with batch.runtime.progress.step("labelling"):
        return rows.extend(compute, added, drop=unused).persist("labelled")


def _prepared(batch: Batch, model: TopicModel, labeller: Labeller) -> Rows:
    """Input rows are labelled in one pass, unless an encoder must first find the distinct texts."""
    return for_assign(batch, model, labeller.sources) if batch.encoder else batch.rows


def _summed_up(labeller: Labeller, summarise: Callable[[pa.Table], pa.Array], piece: pa.Table) -> pa.Table:
    labels = labeller.labels_of(piece) if "terms" in piece.column_names else labeller.raw_labels_of(piece)
    rows = with_columns(piece, **dict(zip(labels.column_names, labels.columns, strict=True)))
    return labels.append_column(SUMMARY, summarise(rows))
