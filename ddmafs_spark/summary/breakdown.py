"""Each cluster's rows for each value of a column of the user's."""

import pyarrow as pa

from ddmafs_spark.corpus.tables import summed, with_columns
from ddmafs_spark.model.hierarchy import TopicTree, positions
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.scan import Scope


def by_finest(counts: pa.Table, model: TopicModel) -> pa.Table:
    """A scan's counts, as rows of topic, value and the counts that users get."""
    is_long, rows = Scope.of(model).is_long(counts), counts["rows"].to_numpy()
    sizes = {"n_short": rows * ~is_long, "n_long": rows * is_long, "n_weak": counts["weak"].to_numpy() * ~is_long}
    return pa.table({"topic": counts["topic"], "value": counts["by"], **sizes})


def breakdown_tables(counts: pa.Table, topics: TopicTree) -> dict[str, pa.Table]:
    """The table "breakdown", and with several levels "topic_breakdown", from which an edit can make it again."""
    finest = positions(counts["topic"].to_numpy(), topics.finest)
    counts = with_columns(counts, cluster=topics.cluster_ids[finest]).filter(finest >= 0)
    tables = {"breakdown": _summed(counts, "cluster")}
    return tables | ({"topic_breakdown": _summed(counts, "topic")} if len(topics.paths) > 1 else {})


def _summed(counts: pa.Table, key: str) -> pa.Table:
    sums = summed(counts.select([key, "value", "n_short", "n_long", "n_weak"]), key, "value")
    return sums.sort_by([(key, "ascending"), ("value", "ascending")])
