"""The one pass over the labelled rows: exact counts, and a bounded choice of each cluster's texts."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.summary.periods import coarsened

UNASSIGNED = -1

# The texts that reach the driver, shared among the clusters. More gives steadier phrases and coherence, later.
SHORT_SAMPLE, LONG_SAMPLE = 40_000, 1_500
LEAST_SHORT, LEAST_LONG = 30, 5
# Characters kept of a text: enough to recognise it by.
SHORT_EXCERPT, LONG_EXCERPT = 500, 300
_TERMS_EXCERPT = 3_000

_COUNT, _VOLUME, _PICK = range(3)
# One table carries all three kinds of result, because each further Spark stage costs about a second.
_SCHEMA = pa.schema(
    {
        "kind": pa.int32(),
        "cluster": pa.int32(),
        "rows": pa.int64(),
        "source": pa.string(),
        "status": pa.string(),
        "unit": pa.int32(),
        "period": pa.int64(),
        "rank": pa.float64(),
        "key": pa.int64(),
        "id": pa.string(),
        "text": pa.string(),
        "terms": pa.string(),
    }
)


@dataclass(frozen=True)
class Scan:
    """What the pass found. In each table, `rows` counts input rows.

    Attributes:
        counts: source, status, cluster, rows.
        volume: cluster, unit, period, rows, of the short texts that have a cluster and a time.
        picks: cluster, source, rank, id, text, terms, rows; distinct texts, in that order.
            Short texts are those with the lowest keys, a uniform sample. Long ones are those that score best.
    """

    counts: pa.Table
    volume: pa.Table
    picks: pa.Table


@dataclass(frozen=True)
class _Quota:
    long_sources: tuple[str, ...]
    short: int
    long: int

    def is_long(self, table: pa.Table) -> np.ndarray:
        return pc.is_in(table["source"], pa.array(self.long_sources, pa.string())).to_numpy()


def scan(labelled: Rows, long_sources: tuple[str, ...], n_clusters: int) -> Scan:
    """Read the labelled rows once. The result does not depend on their order or partitions."""
    quota = _Quota(
        long_sources, max(SHORT_SAMPLE // n_clusters, LEAST_SHORT), max(LONG_SAMPLE // n_clusters, LEAST_LONG)
    )
    needed = "id", "source", "text", "terms", "key", "time", "cluster", "score", "status"
    found = labelled.select(*needed).aggregate(
        partial(_summarise, quota), partial(_combine, quota), _SCHEMA, by=["kind", "cluster"]
    )
    picks = _of_kind(found, _PICK).sort_by([(name, "ascending") for name in ("cluster", "source", "rank", "key")])
    return Scan(_of_kind(found, _COUNT), _volume(_of_kind(found, _VOLUME)), picks.combine_chunks())


def summed(table: pa.Table, *by: str) -> pa.Table:
    """Add up `rows` within groups."""
    sums = table.group_by(list(by), use_threads=False).aggregate([("rows", "sum")])
    return sums.select(by).append_column("rows", sums["rows_sum"])


def _summarise(quota: _Quota, piece: pa.Table) -> pa.Table:
    piece = _with(piece, cluster=piece["cluster"].fill_null(UNASSIGNED), rows=np.ones(len(piece), np.int64))
    is_long, is_assigned = quota.is_long(piece), piece["cluster"].to_numpy() != UNASSIGNED

    timed = piece.select(["cluster", "time", "rows"]).filter(is_assigned & ~is_long).drop_null()
    minutes = timed["time"].to_numpy().astype("datetime64[m]").astype(np.int64)
    timed = _with(timed, unit=np.zeros(len(timed), np.int32), period=minutes)

    ranked = _with(piece, rank=np.where(is_long, -np.nan_to_num(piece["score"].to_numpy()), 0.0))
    picks = _picks(quota, ranked.filter(is_assigned))
    excerpts = (_excerpt(picks["text"], size) for size in (LONG_EXCERPT, SHORT_EXCERPT))
    picks = _with(
        picks,
        text=pc.if_else(quota.is_long(picks), *excerpts),
        terms=pc.utf8_slice_codeunits(picks["terms"], 0, _TERMS_EXCERPT),
    )
    return _stacked(summed(piece, "source", "status", "cluster"), _volume(timed), picks)


def _excerpt(texts: pa.ChunkedArray, size: int) -> pa.ChunkedArray:
    cut = pc.binary_join_element_wise(pc.utf8_slice_codeunits(texts, 0, size - 1), "…", "")
    return pc.if_else(pc.greater(pc.utf8_length(texts), size), cut, texts)


def _combine(quota: _Quota, table: pa.Table) -> pa.Table:
    counts = summed(_of_kind(table, _COUNT), "source", "status", "cluster")
    return _stacked(counts, _volume(_of_kind(table, _VOLUME)), _picks(quota, _of_kind(table, _PICK)))


def _volume(table: pa.Table) -> pa.Table:
    unit, periods = coarsened(table["period"].to_numpy(), pc.max(table["unit"]).as_py() or 0)
    return summed(_with(table, unit=np.full(len(table), unit, np.int32), period=periods), "cluster", "unit", "period")


def _picks(quota: _Quota, table: pa.Table) -> pa.Table:
    """Keep the first distinct texts of each cluster and source. Copies are counted, and the lowest id stands in."""
    sources = pc.index_in(table["source"], pc.unique(table["source"])).to_numpy().astype(np.int64)
    groups, keys = (sources << 32) + table["cluster"].to_numpy(), table["key"].to_numpy()
    order = np.lexsort((keys, table["rank"].to_numpy(), groups))
    opens_group = _is_new(groups[order])
    text_number = np.cumsum(opens_group | _is_new(keys[order]))
    place = text_number - np.maximum.accumulate(np.where(opens_group, text_number, 0))
    is_kept = place < np.where(quota.is_long(table)[order], quota.long, quota.short)

    kept = _with(table.take(order[is_kept]), number=text_number[is_kept])
    kept = kept.sort_by([("number", "ascending"), ("id", "ascending"), ("text", "ascending")])
    firsts = np.flatnonzero(_is_new(text_number[is_kept]))
    chosen = kept.select(["cluster", "source", "rank", "key", "id", "text", "terms"]).take(firsts)
    return _with(chosen, rows=np.add.reduceat(kept["rows"].to_numpy(), firsts))


def _is_new(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.ones(min(len(values), 1), bool), values[1:] != values[:-1]])


def _with(table: pa.Table, **columns: np.ndarray | pa.ChunkedArray) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def _of_kind(table: pa.Table, kind: int) -> pa.Table:
    return table.filter(pc.equal(table["kind"], kind))


def _stacked(counts: pa.Table, volume: pa.Table, picks: pa.Table) -> pa.Table:
    def padded(table: pa.Table, kind: int) -> pa.Table:
        missing = {field.name: pa.nulls(len(table), field.type) for field in _SCHEMA}
        missing = {name: nulls for name, nulls in missing.items() if name not in table.column_names}
        return _with(table, **missing | {"kind": np.full(len(table), kind)}).select(_SCHEMA.names).cast(_SCHEMA)

    return pa.concat_tables([padded(counts, _COUNT), padded(volume, _VOLUME), padded(picks, _PICK)])
