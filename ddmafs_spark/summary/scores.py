"""Clusters against the user's own classes, counted where the rows live."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import summed
from ddmafs_spark.errors import UserError
from ddmafs_spark.mixture.agreement import agreement, contingency
from ddmafs_spark.model.assignments import NO_TOPIC
from ddmafs_spark.model.labelling import Labeller

# More distinct labels than this means a column of ids, whose table could fill the driver's memory.
MOST_CLASSES = 10_000
_CELLS = pa.schema({"truth": pa.string(), "cluster": pa.int32(), "rows": pa.int64()})


def score(rows: Rows, labeller: Labeller) -> dict[str, Any]:
    """Label input rows whose `pin` holds their true class, and score the clusters against those classes.

    Rows with no class are left out. Those with no cluster count as one more cluster. The rows may have their terms
    and `direction` already.
    """
    cells = _checked(rows.aggregate(partial(_count, labeller), _add, _CELLS, by=["cluster"]))
    known = cells.filter(pc.not_equal(cells["truth"], ""))
    if not len(known):
        raise UserError("The column that --label-col names is empty in every row. Name the column of true classes.")
    classes, clusters, counts = (known[name].to_numpy() for name in _CELLS.names)
    table = contingency(classes, clusters, counts)
    return {
        "rows": int(counts.sum()),
        "rows_without_label": int(cells["rows"].to_numpy().sum() - counts.sum()),
        "rows_without_cluster": int(counts[clusters == NO_TOPIC].sum()),
        "classes": len(table),
        "clusters": len(np.setdiff1d(clusters, NO_TOPIC)),
        **asdict(agreement(table)),
    }


def _count(labeller: Labeller, piece: pa.Table) -> pa.Table:
    # The labeller must not see the classes: it would take them for pins.
    clusters = labeller.labelled(piece.drop_columns("pin"))["cluster"].fill_null(NO_TOPIC)
    return _add(pa.table([piece["pin"].fill_null(""), clusters, np.ones(len(piece), np.int64)], schema=_CELLS))


def _add(cells: pa.Table) -> pa.Table:
    return _checked(summed(cells, "truth", "cluster"))


def _checked(cells: pa.Table) -> pa.Table:
    if pc.count_distinct(cells["truth"]).as_py() > MOST_CLASSES:
        raise UserError(
            f"The column that --label-col names has over {MOST_CLASSES:,} different values. "
            "Name a column of classes, not of ids or texts."
        )
    return cells
