"""Short texts by topic and period, with spikes marked."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import betainc

from ddmafs_spark.config.summary import UNITS
from ddmafs_spark.corpus.tables import with_columns
from ddmafs_spark.model.hierarchy import TopicTree, positions
from ddmafs_spark.model.periods import precision, spanning_unit
from ddmafs_spark.model.topic_history import TIME, in_unit

# A spike is at least this many times what was expected. Lower marks gentler rises, and more ordinary unevenness.
SPIKE_RATIO = 3
# The chance that steady Poisson traffic has a spike in a given period. It must not depend on how many periods follow.
_FALSE_ALARM = 1e-6
# The earlier periods that set a topic's usual level. Those in which no topic has a text are passed over.
_PAST = 14


def by_period(counted: pa.Table, unit: int | None) -> pa.Table:
    """One count for each topic and period. With no unit, it is chosen to suit the times."""
    if unit is None and len(counted):
        minutes = counted["period"].to_numpy()
        least = max(pc.max(counted["unit"]).as_py(), precision(minutes))
        unit = spanning_unit(minutes, counted["rows"].to_numpy(), least)
    return in_unit(counted, unit or 0)


def volume_tables(counted: pa.Table, topics: TopicTree) -> dict[str, pa.Table]:
    """The tables "volume" and "topic_volume", from counts by finest topic in one unit, if there are any."""
    finest = positions(counted["topic"].to_numpy(), topics.finest)
    is_shown = (finest >= 0) & ~topics.is_muted[finest]
    if not is_shown.any():
        return {}
    of_clusters = with_columns(counted, topic=topics.cluster_ids[finest]).filter(is_shown)
    return {"volume": volume_table(of_clusters), "topic_volume": volume_table(counted.filter(is_shown), "topic")}


def volume_table(counted: pa.Table, key: str = "cluster") -> pa.Table:
    """Turn counts, of which there is at least one, into the table that users get.

    Weak fits make no spike: a flood of strays would otherwise be told as news of the topic that they least miss.
    """
    unit = counted["unit"][0].as_py()
    cells = in_unit(counted, unit)
    expected, is_spike = expectation(cells)
    columns = {
        key: cells["topic"],
        "period": pa.array(cells["period"].to_numpy() * 60_000_000, TIME),
        "unit": pa.repeat(UNITS[unit], len(cells)),
        "n_short": cells["rows"],
        "expected": expected,
        "spike": is_spike,
        "n_weak": cells["weak"],
    }
    return pa.table(columns).sort_by([(key, "ascending"), ("period", "ascending")])


def expectation(cells: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """For one count of each topic and period: the texts that earlier periods lead one to expect, and if it is a spike.

    The highest of three counts. The topic's mean allows for a lull in the others. That mean, scaled by how busy the
    others are, allows for the rhythm of days and weeks. The period before makes a lasting rise one spike.
    """
    seen, period = (
        (cells["rows"].to_numpy() - cells["weak"].to_numpy()),
        np.unique(cells["period"], return_inverse=True)[1],
    )
    place = (cells["topic"].to_numpy().astype(np.int64) << 32) + period
    past, previous = _sum_before(place, seen, _PAST), _sum_before(place, seen, 1)
    totals = np.bincount(period, seen)
    others_past = _sum_before(np.arange(len(totals)), totals, _PAST)[period] - past

    def scale_beside(others_count: np.ndarray) -> np.ndarray:
        others = np.bincount(period, others_count)[period] - others_count
        return np.maximum(others / (others_past + 1), 1 / period.clip(1, _PAST))

    # A large story says nothing of how busy the rest would have been, so rising topics count at their usual level.
    scale = scale_beside(seen)
    scale = scale_beside(np.where(seen > SPIKE_RATIO * (past + 1) * scale, past * scale, seen))
    expected = np.where(period > 0, np.maximum(past * scale, previous), seen)
    is_spike = (seen >= SPIKE_RATIO * expected) & (seen > 0)
    is_spike[is_spike] = chance_of_so_many(seen[is_spike], past[is_spike], scale[is_spike]) < _FALSE_ALARM
    return expected, is_spike


def chance_of_so_many(count: np.ndarray, other: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """The chance of at least `count`, of two Poisson counts with that sum whose means stand as `ratio` to 1."""
    return betainc(count + 1e-9, other + 1, ratio / (1 + ratio))


def _sum_before(places: np.ndarray, values: np.ndarray, reach: int) -> np.ndarray:
    """For each of some distinct places, the sum of the values at the `reach` places before it."""
    order = np.argsort(places)
    ordered, running, sums = places[order], np.r_[0, np.cumsum(values[order])], np.empty(len(places))
    sums[order] = running[:-1] - running[np.searchsorted(ordered, ordered - reach)]
    return sums
