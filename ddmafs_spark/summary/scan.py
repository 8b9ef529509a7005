"""The one pass over the labelled rows: exact counts, and a bounded choice of each finest topic's texts."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.config.summary import UNITS
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import columns_of, is_among, summed, with_columns
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.assignments import NO_TOPIC, finest_ids
from ddmafs_spark.model.periods import YEAR, coarsened, minutes_of
from ddmafs_spark.model.topic_history import TIME
from ddmafs_spark.model.topics import TopicModel

# More values of --by than this means a column of ids or texts, whose table could fill the driver's memory.
MOST_VALUES = 1_000

# The texts that reach the driver, shared among the topics. More gives steadier phrases and coherence, later.
SHORT_SAMPLE, LONG_SAMPLE = 40_000, 1_500
LEAST_SHORT, LEAST_LONG = 30, 5
WEAK_TEXTS = 3
# Below this, a text is twice as likely to belong elsewhere. Two or three sound topics that are alike stay above it.
UNSURE = 1 / 3
# Characters kept of a text: enough to recognise it by.
SHORT_EXCERPT, LONG_EXCERPT = 500, 300
_TERMS_EXCERPT = 3_000

# Spark's times reach further than Python's.
_EARLIEST, _LATEST = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31", "us")

_COUNT, _VOLUME, _PICK = range(3)
# One table carries all three kinds of result, because each further Spark stage costs about a second.
_SCHEMA = pa.schema(
    {
        "kind": pa.int32(),
        "topic": pa.int32(),
        **dict.fromkeys(["rows", "weak", "unsure", "pinned"], pa.int64()),
        **dict.fromkeys(["first", "last", "time"], TIME),
        "counted_before": pa.bool_(),
        "source": pa.string(),
        "status": pa.string(),
        "by": pa.string(),
        "unit": pa.int32(),
        "period": pa.int64(),
        "is_weak": pa.bool_(),
        "rank": pa.float64(),
        "key": pa.int64(),
        "id": pa.string(),
        "text": pa.string(),
        "terms": pa.string(),
    }
)


# That table for a piece of rows, as bytes in the first of them. Rows that are stored with it can leave their texts.
SUMMARY = pa.field("summary", pa.binary())


@dataclass(frozen=True)
class Scan:
    """What the pass found. `topic` is a finest topic's id, `rows` counts input rows, and `weak` the weak fits in them.

    Attributes:
        counts: source, status, topic, by, counted_before, rows, weak, pinned, and unsure: the rows with a probability
            under `UNSURE`.
        volume: source, topic, counted_before, unit, period, rows, weak, and the first and last time, of the short
            texts that have a topic and a time.
        picks: topic, source, is_weak, rank, key, id, text, terms, time, rows; distinct texts, in that order.
            Short texts are those with the lowest keys, a uniform sample. Long ones are those that score best.
    """

    counts: pa.Table
    volume: pa.Table
    picks: pa.Table

    @classmethod
    def empty(cls) -> "Scan":
        """That of no rows."""
        return cls(*[_SCHEMA.empty_table()] * 3)

    def fresh(self, sources: Collection[str]) -> "Scan":
        """With the counts and the volume of just the rows of these sources that no earlier run has counted."""
        counts, volume = (
            table.filter(is_among(table["source"], sources) & ~table["counted_before"].to_numpy())
            for table in (self.counts, self.volume)
        )
        return replace(self, counts=counts, volume=volume)


@dataclass(frozen=True)
class Scope:
    """What a scan must know of a model: its long sources, the texts to pick for a topic, and the volume's unit."""

    long_sources: tuple[str, ...]
    short: int
    long: int
    unit: int

    @classmethod
    def of(cls, model: TopicModel) -> "Scope":
        """Where the unit is still open, any will do."""
        n_topics, period = len(model.topics.finest), model.settings.summary.period
        unit = UNITS.index(period) if period else model.history.unit
        return cls(
            tuple(source.name for source in model.sources if source.is_long),
            max(SHORT_SAMPLE // n_topics, LEAST_SHORT),
            max(LONG_SAMPLE // n_topics, LEAST_LONG),
            YEAR if unit is None else unit,
        )

    def is_long(self, table: pa.Table) -> np.ndarray:
        """Which rows are of a long source."""
        return is_among(table["source"], self.long_sources)


def scan(labelled: Rows, scope: Scope) -> Scan:
    """Read the labelled rows once, or only their `SUMMARY`. The result does not depend on their order or partitions."""
    if SUMMARY.name in labelled.columns:
        rows, summarise = labelled.select(SUMMARY.name), partial(_unpacked)
    else:
        rows, summarise = labelled.select(*_read_of(labelled.columns)), partial(_summarise, scope)
    found = rows.aggregate(summarise, partial(_combine, scope), _SCHEMA, by=["kind", "topic"])
    picks = _of_kind(found, _PICK).sort_by(
        [(one, "ascending") for one in ("topic", "source", "is_weak", "rank", "key")]
    )
    return Scan(_few_values(_of_kind(found, _COUNT)), _volume(scope, _of_kind(found, _VOLUME)), picks.combine_chunks())


def summary_of(scope: Scope, piece: pa.Table) -> pa.Array:
    """The `SUMMARY` column of some labelled rows."""
    found = _summarise(scope, piece.select(_read_of(piece.column_names)))
    cell = found.combine_chunks().to_batches()[0].serialize().to_pybytes()
    return pa.concat_arrays([pa.array([cell]), pa.nulls(len(piece) - 1, pa.binary())])


def check_by(rows: Rows) -> None:
    """Refuse a column for --by that has too many values, before any long work is done."""
    if "by" in rows.columns:
        _few_values(rows.select("by").aggregate(_values, _values, pa.schema({"by": pa.string()}), by=["by"]))


def _read_of(columns: list[str]) -> list[str]:
    needed = "id", "source", "text", "terms", "key", "time", "topic_path", "weak_fit", "probability", "score", "status"
    return [*needed, *(name for name in ("by", "pin", "counted_before") if name in columns)]


def _unpacked(piece: pa.Table) -> pa.Table:
    cells = piece[SUMMARY.name].drop_null().to_pylist()
    return pa.Table.from_batches([pa.ipc.read_record_batch(cell, _SCHEMA) for cell in cells], _SCHEMA)


def _values(table: pa.Table) -> pa.Table:
    return _few_values(pa.table({"by": table["by"].cast(pa.string()).unique()}))


def _few_values(table: pa.Table) -> pa.Table:
    if pc.count_distinct(table["by"]).as_py() > MOST_VALUES:
        raise UserError(
            f"The column that --by names has over {MOST_VALUES:,} different values. "
            "Name a column of groups, such as a country or a month, and not of ids, times or texts."
        )
    return table


def _summarise(scope: Scope, piece: pa.Table) -> pa.Table:
    is_weak, no = piece["weak_fit"].fill_null(False).to_numpy(), np.zeros(len(piece), bool)
    is_pinned = piece["pin"].is_valid().to_numpy() if "pin" in piece.column_names else no
    piece = with_columns(
        piece.drop(["topic_path"]),
        topic=finest_ids(piece["topic_path"]),
        by=piece["by"].cast(pa.string()) if "by" in piece.column_names else pa.nulls(len(piece), pa.string()),
        time=pa.array(piece["time"].to_numpy().clip(_EARLIEST, _LATEST), TIME),
        rows=np.ones(len(piece), np.int64),
        weak=is_weak.astype(np.int64),
        unsure=(piece["probability"].to_numpy() < UNSURE).astype(np.int64),
        pinned=(is_pinned & ~is_weak).astype(np.int64),
        counted_before=piece["counted_before"] if "counted_before" in piece.column_names else no,
    )
    is_long, is_assigned = scope.is_long(piece), piece["topic"].to_numpy() != NO_TOPIC

    timed = piece.select(["source", "topic", "counted_before", "time", "rows", "weak"])
    timed = timed.filter(is_assigned & ~is_long).drop_null()
    times, minutes = timed["time"], minutes_of(timed["time"].to_numpy())
    timed = with_columns(timed, unit=np.zeros(len(timed), np.int32), period=minutes, first=times, last=times)

    rank = np.where(is_long, -np.nan_to_num(piece["score"].to_numpy()), 0.0)
    picks = _picks(scope, with_columns(piece, rank=rank, is_weak=is_weak & ~is_long).filter(is_assigned))
    excerpts = (_excerpt(picks["text"], size) for size in (LONG_EXCERPT, SHORT_EXCERPT))
    picks = with_columns(
        picks,
        text=pc.if_else(scope.is_long(picks), *excerpts),
        terms=pc.utf8_slice_codeunits(picks["terms"], 0, _TERMS_EXCERPT),
    )
    return _stacked(_counts(piece), _volume(scope, timed), picks)


def _counts(table: pa.Table) -> pa.Table:
    by = "source", "status", "topic", "by", "counted_before"
    return _few_values(summed(table.select([*by, "rows", "weak", "unsure", "pinned"]), *by))


def _excerpt(texts: pa.ChunkedArray, size: int) -> pa.ChunkedArray:
    cut = pc.binary_join_element_wise(pc.utf8_slice_codeunits(texts, 0, size - 1), "…", "")
    return pc.if_else(pc.greater(pc.utf8_length(texts), size), cut, texts)


def _combine(scope: Scope, table: pa.Table) -> pa.Table:
    counts = _counts(_of_kind(table, _COUNT))
    return _stacked(counts, _volume(scope, _of_kind(table, _VOLUME)), _picks(scope, _of_kind(table, _PICK)))


def _volume(scope: Scope, table: pa.Table) -> pa.Table:
    unit, periods = coarsened(table["period"].to_numpy(), pc.max(table["unit"]).as_py() or 0, scope.unit)
    table = with_columns(table, unit=np.full(len(table), unit, np.int32), period=periods)
    by = "source", "topic", "counted_before", "unit", "period"
    return summed(table.select([*by, "rows", "weak", "first", "last"]), *by, first="min", last="max")


def _picks(scope: Scope, table: pa.Table) -> pa.Table:
    """Keep the first distinct texts of each topic and source. Copies are counted, and the lowest id stands in."""
    sources = pc.index_in(table["source"], pc.unique(table["source"])).to_numpy().astype(np.int64)
    is_weak = table["is_weak"].to_numpy()
    groups, keys = ((2 * sources + is_weak) << 32) + table["topic"].to_numpy(), table["key"].to_numpy()
    order = np.lexsort((keys, table["rank"].to_numpy(), groups))
    opens_group = _is_new(groups[order])
    text_number = np.cumsum(opens_group | _is_new(keys[order]))
    place = text_number - np.maximum.accumulate(np.where(opens_group, text_number, 0))
    is_kept = place < np.select([is_weak, scope.is_long(table)], [WEAK_TEXTS, scope.long], scope.short)[order]

    kept = with_columns(table.take(order[is_kept]), number=text_number[is_kept])
    kept = kept.sort_by([("number", "ascending"), *((name, "ascending") for name in ("id", "text", "time"))])
    firsts = np.flatnonzero(_is_new(text_number[is_kept]))
    chosen = kept.select(["topic", "source", "is_weak", "rank", "key", "id", "text", "terms", "time"]).take(firsts)
    return with_columns(chosen, rows=np.add.reduceat(kept["rows"].to_numpy(), firsts))


def _is_new(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.ones(min(len(values), 1), bool), values[1:] != values[:-1]])


def _of_kind(table: pa.Table, kind: int) -> pa.Table:
    return table.filter(pc.equal(table["kind"], kind))


def _stacked(counts: pa.Table, volume: pa.Table, picks: pa.Table) -> pa.Table:
    def padded(table: pa.Table, kind: int) -> pa.Table:
        given = columns_of(table) | {"kind": np.full(len(table), kind)}
        return pa.table([given.get(one.name, pa.nulls(len(table), one.type)) for one in _SCHEMA], schema=_SCHEMA)

    return pa.concat_tables([padded(counts, _COUNT), padded(volume, _VOLUME), padded(picks, _PICK)])
