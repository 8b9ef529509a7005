"""Each topic's lasting record: adding a run's rows to it, and the columns that it gives."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.config.summary import UNITS, SummarySettings
from ddmafs_spark.corpus.tables import summed, with_columns
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.periods import nests
from ddmafs_spark.model.topic_history import SPANS, TALLIES, VOLUME, History, topic_sums
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.scan import Scan
from ddmafs_spark.summary.trends import Trends
from ddmafs_spark.summary.volume import by_period

# The most counts of a topic in a period that a model keeps, at 32 bytes each. The oldest periods give way.
MOST_VOLUME = 500_000


def unit_of(settings: SummarySettings, history: History) -> int | None:
    """The unit in which a batch is added to this history, unless that is still open."""
    if settings.period is None:
        return history.unit
    unit = UNITS.index(settings.period)
    if history.unit is not None and not nests(history.unit, unit):
        raise UserError(
            f"--period is {settings.period}, but the model has counted its texts by the {UNITS[history.unit]}, and "
            "cannot divide those counts. Leave it out, or fit again with --model."
        )
    return unit


def recorded(model: TopicModel, fresh: Scan, trends: Trends) -> History:
    """The model's history with the short texts that it has just counted, and without the topics that it has lost."""
    finest, earlier = model.topics.finest, model.history

    def joined(old: pa.Table, schema: pa.Schema) -> pa.Table:
        old = old.filter(np.isin(old["topic"].to_numpy(), finest))
        return pa.concat_tables([old, fresh.volume.select(schema.names).cast(schema)])

    totals = [
        earlier.tally(name, finest) + topic_sums(fresh.counts, name, finest) for name in ("rows", "weak", "unsure")
    ]
    return replace(
        earlier,
        volume=by_period(joined(earlier.volume, VOLUME), unit_of(model.settings.summary, earlier)),
        tallies=pa.table([finest, *totals, *trends.remembered()], schema=TALLIES),
        spans=_spans(joined(earlier.spans, SPANS)),
    )


def bounded(history: History) -> History:
    """The history to store."""
    periods = history.volume["period"]
    if len(periods) <= MOST_VOLUME:
        return history
    return replace(history, volume=history.volume.filter(pc.greater(periods, periods[-MOST_VOLUME - 1])))


def lasting_columns(model: TopicModel, group_of: np.ndarray) -> dict[str, pa.Array]:
    """The columns of the table "topics" that are of all time, for some groups of finest topics."""
    finest, history = model.topics.finest, model.history
    at = positions(history.spans["topic"].to_numpy(), finest)
    spans = _spans(with_columns(history.spans, topic=group_of[at]).filter(at >= 0))
    spans = spans.take(pc.index_in(np.arange(group_of.max() + 1, dtype=np.int32), spans["topic"]))
    n_total = np.bincount(group_of, history.tally("rows", finest)).round().astype(np.int64)
    return {"first_seen": spans["first"], "last_seen": spans["last"], "n_total": n_total}


def catch_alls(model: TopicModel, group_of: np.ndarray) -> np.ndarray:
    """Which groups of finest topics hold leftovers: most of their texts are weak fits, or most are unsure.

    A group of clusters is one only if all of them are, since a large catch-all says nothing of its neighbours.
    """
    tallies = [model.history.tally(name, model.topics.finest) for name in ("rows", "weak", "unsure")]

    def is_mostly_poor(groups: np.ndarray) -> np.ndarray:
        rows, weak, unsure = (np.bincount(groups, one) for one in tallies)
        return np.maximum(weak, unsure) > rows / 2

    cluster_of = model.cluster_of_finest
    is_whole = np.bincount(group_of)[group_of] >= np.bincount(cluster_of)[cluster_of]
    holds_ordinary = np.bincount(group_of, is_whole & ~is_mostly_poor(cluster_of)[cluster_of]) > 0
    return is_mostly_poor(group_of) & ~holds_ordinary


def _spans(table: pa.Table) -> pa.Table:
    return summed(table, "topic", first="min", last="max").cast(SPANS).sort_by("topic")
