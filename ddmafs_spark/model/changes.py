"""The record of what a run did to a model's clusters."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddmafs_spark.model.topics import TopicModel

_SCHEMA = pa.schema({"change": pa.string(), "cluster": pa.int32(), "label": pa.string(), "other": pa.int32()})


class Change(NamedTuple):
    """One event in the life of a cluster.

    Attributes:
        change: birth, split, merge, retirement, rename, mute or unmute.
        cluster: its id.
        other: the id of the cluster that it split from, or merged into.
    """

    change: str
    cluster: int
    other: int | None = None


def successors(before: TopicModel, after: TopicModel) -> dict[int, int]:
    """Each cluster's id after some edits, which leave the components as they are."""
    old, new = (np.array([one.id for one in model.clusters])[model.fit.cluster_of] for model in (before, after))
    return dict(zip(old.tolist(), new.tolist(), strict=True))


def edited(before: TopicModel, after: TopicModel) -> list[Change]:
    """What some edits have changed."""
    merges = [Change("merge", old, new) for old, new in sorted(successors(before, after).items()) if old != new]
    return [*merges, *relabelled(before, after)]


def relabelled(before: TopicModel, after: TopicModel) -> Iterable[Change]:
    """The renames, mutes and unmutes among the clusters that both models have."""
    earlier = {cluster.id: cluster for cluster in before.clusters}
    for cluster in after.clusters:
        was = earlier.get(cluster.id, cluster)
        if cluster.name != was.name:
            yield Change("rename", cluster.id)
        if cluster.muted != was.muted:
            yield Change("mute" if cluster.muted else "unmute", cluster.id)


def changes_table(changes: Iterable[Change], labels: Mapping[int, str]) -> pa.Table:
    """The table that users get. `labels` has each cluster's label now, or its last if it is gone."""
    return pa.Table.from_pylist([{**one._asdict(), "label": labels[one.cluster]} for one in changes], _SCHEMA)
