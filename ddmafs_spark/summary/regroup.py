"""A run's tables after its model has been edited, worked out with no texts at hand."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.corpus.texts import INPUT
from ddmafs_spark.model.changes import successors
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.periods import UNITS
from ddmafs_spark.summary.tables import summarise
from ddmafs_spark.summary.volume import volume_table

Row = dict[str, Any]

_FROM_TEXTS = "top_phrases", "typical_texts", "best_documents"
_MICROSECONDS = 60_000_000


def regrouped(tables: Mapping[str, pa.Table], before: TopicModel, after: TopicModel) -> dict[str, pa.Table]:
    """The tables of `summarise` under the edited model. Other tables pass through.

    A merged cluster has its parts' rows and examples, and the coherence of the largest. A muted one loses its rows,
    and unmuting cannot bring them back.
    """
    muted = {cluster.id for cluster in after.clusters if cluster.muted}
    heirs = {old: None if new in muted else new for old, new in successors(before, after).items()}
    old = tables["clusters"].sort_by([("n_short", "descending"), ("cluster", "ascending")]).to_pylist()
    nothing = tokenise(LocalRows(INPUT.empty_table()), after.tokeniser)
    blank = summarise(Labeller.of(after, after.sources).label(nothing), after)
    rows = [
        _filled(row, [part for part in old if heirs[part["cluster"]] == row["cluster"]])
        for row in blank["clusters"].to_pylist()
    ]
    result = {
        **{name: table for name, table in tables.items() if name != "volume"},
        "clusters": pa.Table.from_pylist(rows, blank["clusters"].schema),
        "themes": _themes(blank["themes"], rows),
        "statuses": _statuses(tables["statuses"], [row for row in old if heirs[row["cluster"]] is None]),
    }
    return result | (_volume(tables["volume"], heirs) if "volume" in tables else {})


def _filled(blank: Row, parts: list[Row]) -> Row:
    """A cluster's row as the model alone gives it, with what the texts gave its parts."""
    sizes = _sizes(parts)
    row = {
        **blank,
        **{name: sum(part[name] for part in parts) for name in ("n_short", "n_long")},
        "sizes": [{**one, "rows": sizes[one["source"]]} for one in blank["sizes"]],
        "coherence": (parts or [blank])[0]["coherence"],
    }
    for name in _FROM_TEXTS:
        lists = [part[name] for part in parts]
        in_turn = [one for one in chain.from_iterable(zip_longest(*lists)) if one is not None]
        distinct = [one for at, one in enumerate(in_turn) if one not in in_turn[:at]]
        row[name] = distinct[: max(map(len, lists), default=0)]
    return row


def _sizes(rows: list[Row]) -> Counter[str]:
    return sum((Counter({one["source"]: one["rows"] for one in row["sizes"]}) for row in rows), Counter())


def _themes(blank: pa.Table, clusters: list[Row]) -> pa.Table:
    themes = blank.to_pylist()
    for row in clusters:
        for theme in {row["theme"], themes[row["theme"]]["parent"]} - {None}:
            themes[theme]["n_short"] += row["n_short"]
            themes[theme]["n_long"] += row["n_long"]
    return pa.Table.from_pylist(themes, blank.schema)


def _statuses(table: pa.Table, muted: list[Row]) -> pa.Table:
    counts = Counter({(row["source"], row["status"]): row["rows"] for row in table.to_pylist()})
    for source, rows in _sizes(muted).items():
        counts.update({(source, "ok"): -rows, (source, "muted"): rows})
    kept = [{"source": source, "status": status, "rows": rows} for (source, status), rows in sorted((+counts).items())]
    return pa.Table.from_pylist(kept, table.select(["source", "status", "rows"]).schema)


def _volume(table: pa.Table, heirs: Mapping[int, int | None]) -> dict[str, pa.Table]:
    minutes = table["period"].cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_numpy() // _MICROSECONDS
    counted = pa.table(
        {
            "cluster": pa.array([heirs[old] for old in table["cluster"].to_pylist()], pa.int32()),
            "unit": np.full(len(table), UNITS.index(table["unit"][0].as_py())),
            "period": minutes,
            "rows": table["n_short"],
        }
    ).filter(pc.field("cluster").is_valid())
    return {"volume": volume_table(counted)} if len(counted) else {}
