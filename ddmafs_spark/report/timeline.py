"""The table "volume", as series to draw and spikes to list."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ddmafs_spark.summary.periods import UNITS, timeline

# Spark's times reach further than Python's.
_NAMEABLE = np.datetime64("0001-01-01T00:00"), np.datetime64("9999-12-31T00:00")
_FORMATS = {
    "minute": "{0.day} {0:%b %Y, %H:%M}",
    "hour": "{0.day} {0:%b %Y, %H:%M}",
    "day": "{0.day} {0:%b %Y}",
    "week": "the week of {0.day} {0:%b %Y}",
    "month": "{0:%B %Y}",
    "year": "{0:%Y}",
}


@dataclass(frozen=True)
class Spike:
    """The period in which a cluster stood furthest above what was expected."""

    cluster: int
    at: int
    when: str
    n_short: int
    expected: float


@dataclass(frozen=True)
class Timeline:
    """Counts on one unbroken axis.

    Attributes:
        periods: the start of each, in ISO form.
        counts: for each cluster, its short texts in each period.
        spiking: for each cluster that has spikes, their positions in `periods`.
        spikes: one for each such cluster, the largest first.
        n_stray: texts whose dates lie too far from the rest to be drawn.
    """

    unit: str
    periods: list[str]
    counts: dict[int, list[int]]
    spiking: dict[int, list[int]]
    spikes: list[Spike]
    n_stray: int

    @classmethod
    def of(cls, volume: pa.Table) -> "Timeline":
        """Lay the table's rows out along the periods that hold the bulk of the texts."""
        volume, unit = volume.sort_by([("cluster", "ascending"), ("period", "ascending")]), volume["unit"][0].as_py()
        minutes = volume["period"].to_numpy().astype("datetime64[m]").astype(np.int64)
        rows = volume["n_short"].to_numpy()
        axis = timeline(minutes, rows, UNITS.index(unit))
        is_drawn = (axis[0] <= minutes) & (minutes <= axis[-1])
        drawn = volume.append_column("at", pa.array(np.searchsorted(axis, minutes))).filter(is_drawn)

        ids, cluster = np.unique(drawn["cluster"].to_numpy(), return_inverse=True)
        counts = np.zeros((len(ids), len(axis)), np.int64)
        counts[cluster, drawn["at"].to_numpy()] = rows[is_drawn]
        starts = axis.astype("datetime64[m]")
        spiking, spikes = _spikes(drawn, [_FORMATS[unit].format(start) for start in starts.clip(*_NAMEABLE).tolist()])
        series = dict(zip(ids.tolist(), counts.tolist(), strict=True))
        return cls(unit, starts.astype(str).tolist(), series, spiking, spikes, int(rows[~is_drawn].sum()))


def _spikes(drawn: pa.Table, names: list[str]) -> tuple[dict[int, list[int]], list[Spike]]:
    rows = drawn.filter(drawn["spike"]).select(["cluster", "at", "n_short", "expected"]).to_pylist()
    spiking: dict[int, list[int]] = {}
    largest: dict[int, Spike] = {}
    for row in sorted(rows, key=lambda row: row["expected"] - row["n_short"]):
        spiking.setdefault(row["cluster"], []).append(row["at"])
        largest.setdefault(
            row["cluster"], Spike(row["cluster"], row["at"], names[row["at"]], row["n_short"], row["expected"])
        )
    return spiking, list(largest.values())
