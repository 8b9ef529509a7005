"""What a model remembers of the rows that it has counted, by finest topic. All of it is bounded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.tables import summed, with_columns
from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.periods import period_of, spanning_unit

TIME = pa.timestamp("us", "UTC")
VOLUME = pa.schema(
    {"topic": pa.int32(), "unit": pa.int32(), "period": pa.int64(), "rows": pa.int64(), "weak": pa.int64()}
)
TALLIES = pa.schema({"topic": pa.int32(), **dict.fromkeys(["rows", "weak", "unsure", "recent", "faded"], pa.float64())})
SPANS = pa.schema({"topic": pa.int32(), "first": TIME, "last": TIME})
EXAMPLES = pa.schema(
    {
        "topic": pa.int32(),
        **dict.fromkeys(["source", "id", "text", "terms"], pa.string()),
        "key": pa.int64(),
        "time": TIME,
        "rows": pa.int64(),
        "is_weak": pa.bool_(),
        "rank": pa.float64(),
        "period": pa.int64(),
    }
)


@dataclass(frozen=True)
class History:
    """`topic` is a finest topic's id, and may have several rows. A muted topic keeps all that it had.

    Attributes:
        volume: the short texts of each period, which is known by its first minute, and the weak fits among them.
        tallies: each topic's short texts, its weak fits, and those whose cluster had under a third of the probability.
            `recent` leaves weak fits and pinned rows out, and counts the latest batches most. `faded` is 1 while
            the topic stays below its usual share after it was told as fading.
        spans: the times of its first and last short text.
        examples: the texts to quote, masked. A lower `rank` is a better long document, a commoner weak fit, or a
            short text from a `period` further above the expected volume.
    """

    volume: pa.Table = field(default_factory=VOLUME.empty_table)
    tallies: pa.Table = field(default_factory=TALLIES.empty_table)
    spans: pa.Table = field(default_factory=SPANS.empty_table)
    examples: pa.Table = field(default_factory=EXAMPLES.empty_table)

    @classmethod
    def from_stored(cls, tables: Mapping[str, pa.Table]) -> "History":
        """Before format 3 a model has no examples, knows times only by their periods, and keeps weeks as days."""
        if "spans" in tables:
            return cls(*(tables[one.name] for one in fields(cls)))
        volume = tables["volume"]
        starts = pa.array(volume["period"].to_numpy() * 60_000_000, TIME)
        spans = pa.table([volume["topic"], starts, starts], schema=SPANS)
        if len(volume):
            minutes, rows = volume["period"].to_numpy(), volume["rows"].to_numpy()
            volume = in_unit(volume, spanning_unit(minutes, rows, volume["unit"][0].as_py()))
        tallies = tables["tallies"]
        return cls(volume, tallies.append_column("faded", pa.array(np.zeros(len(tallies)))), spans)

    def to_stored(self) -> dict[str, pa.Table]:
        """The tables, by their names."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @property
    def unit(self) -> int | None:
        """That of the volume, once there is any."""
        return self.volume["unit"][0].as_py() if len(self.volume) else None

    def tally(self, column: str, finest: np.ndarray) -> np.ndarray:
        """A column of `tallies` for the topics with these ids."""
        return topic_sums(self.tallies, column, finest).astype(float)

    def carried(self, gone: np.ndarray, heirs: np.ndarray) -> "History":
        """With the rows of some topics given to others."""
        return History(*(with_heirs(table, gone, heirs) for table in self.to_stored().values()))


def in_unit(volume: pa.Table, unit: int) -> pa.Table:
    """Counts with the columns of `VOLUME`, summed to one for each period of this unit and each topic, in that order."""
    periods, units = period_of(volume["period"].to_numpy(), unit), np.full(len(volume), unit)
    cells = with_columns(volume, unit=units, period=periods).select(VOLUME.names).cast(VOLUME)
    return summed(cells, "topic", "unit", "period").sort_by([("period", "ascending"), ("topic", "ascending")])


def topic_sums(table: pa.Table, column: str, finest: np.ndarray) -> np.ndarray:
    """(F,) sums of a column, for the topics with these ids."""
    at = positions(table["topic"].to_numpy(), finest)
    return np.bincount(at[at >= 0], table[column].to_numpy()[at >= 0], len(finest))


def with_heirs(table: pa.Table, gone: np.ndarray, heirs: np.ndarray) -> pa.Table:
    """The table with each of some ids in its column `topic` replaced by its heir."""
    ids = table["topic"].to_numpy()
    at = positions(ids, gone)
    return with_columns(table, topic=np.where(at < 0, ids, np.append(heirs, 0)[at]).astype(np.int32))
