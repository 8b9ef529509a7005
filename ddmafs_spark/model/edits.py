"""Changing a model's clusters without fitting again. Each function returns a new model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import Cluster, TopicModel

# A cluster as the user refers to it: its id, or its name.
Reference = int | str


def find(model: TopicModel, reference: Reference) -> int:
    """The index in `model.clusters` of the cluster with this id or, failing that, this name."""
    for known in [str(one.id) for one in model.clusters], [one.name for one in model.clusters]:
        if str(reference) in known:
            return known.index(str(reference))
    raise UserError(f"The model has no cluster {reference!r}. Give an id or a name from its clusters table.")


def rename(model: TopicModel, cluster: Reference, name: str | None) -> TopicModel:
    """Give a cluster a name, which becomes its label. An empty name brings back the label made of its words."""
    index, name = find(model, cluster), (name or "").strip() or None
    for other in model.clusters:
        if name and other.name == name and other is not model.clusters[index]:
            raise UserError(f"Cluster {other.id} is named {name!r} already. Choose another name, or merge the two.")
    return _with_cluster(model, index, replace(model.clusters[index], name=name))


def mute(model: TopicModel, cluster: Reference, muted: bool = True) -> TopicModel:
    """Leave a cluster's texts unassigned, or no longer. It still draws them, and so keeps them out of the others."""
    index = find(model, cluster)
    return _with_cluster(model, index, replace(model.clusters[index], muted=muted))


def merge(model: TopicModel, clusters: Sequence[Reference]) -> TopicModel:
    """Join clusters into the first, which keeps its id and whether it is muted. It takes the first name among them."""
    indices = list(dict.fromkeys(find(model, cluster) for cluster in clusters))
    if len(indices) < 2:
        raise UserError(f"A merge needs two or more different clusters, but was given {list(clusters)}.")
    name = next((model.clusters[index].name for index in indices if model.clusters[index].name), None)
    into = np.arange(len(model.clusters))
    into[indices] = indices[0]
    return joined(_with_cluster(model, indices[0], replace(model.clusters[indices[0]], name=name)), into)


def coarsen(model: TopicModel, n_themes: int) -> TopicModel:
    """Join clusters by the merge tree until `n_themes` are left beside the muted ones, which stay as they are.

    A theme has the id and the name of its largest named cluster, or else the id of its largest.
    """
    clusters, sizes = model.clusters, model.sizes.sum(axis=0)
    heads = [None if cluster.muted else index for index, cluster in enumerate(clusters)]
    left = sum(not cluster.muted for cluster in clusters)
    if not 1 <= n_themes <= left:
        raise UserError(
            f"The model has {left:,} clusters that are not muted, so it cannot be cut into {n_themes:,} themes. "
            "For more clusters, fit again with --n-clusters."
        )
    into = np.arange(len(clusters))
    for branches in model.tree[:, :2].astype(int):
        pair = [head for head in (heads[branch] for branch in branches) if head is not None]
        pair.sort(key=lambda index: (not clusters[index].name, -sizes[index]))
        heads.append(pair[0] if pair else None)
        if len(pair) == 2 and left > n_themes:
            into[into == pair[1]], left = pair[0], left - 1
    return joined(model, into)


def joined(model: TopicModel, into: np.ndarray) -> TopicModel:
    """Give each cluster's components to the cluster at the index `into` says. The components stay as they are."""
    kept, position = np.unique(into, return_inverse=True)
    fit = replace(model.fit, cluster_of=position[model.fit.cluster_of].astype(np.int32))
    clusters = tuple(model.clusters[index] for index in kept)
    return replace(model, clusters=clusters, fit=fit, saved_tree=None, saved_memory=model.memory)


def _with_cluster(model: TopicModel, index: int, cluster: Cluster) -> TopicModel:
    return replace(model, clusters=(*model.clusters[:index], cluster, *model.clusters[index + 1 :]))
