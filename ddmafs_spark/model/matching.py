"""Giving a new fit the ids, names and mutes of an earlier model, wherever their topics match."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from ddmafs_spark.core.update.evidence import selection
from ddmafs_spark.model.changes import Change, relabelled
from ddmafs_spark.model.topics import Cluster, TopicModel, grouped

# Topics at least this alike are the same. Less keeps more ids, and more often hands one to another topic.
SAME = 0.55
# A topic with no match is a part of one that is this alike. Less turns births and retirements into splits and merges.
RELATED = 0.33


def inherit(model: TopicModel, earlier: TopicModel) -> tuple[TopicModel, list[Change]]:
    """Renumber a new fit after an earlier model, and say what has changed."""
    likeness = _likeness(earlier, model)
    owners = [earlier.clusters[index] for index in earlier.fit.cluster_of]
    heirs = _heirs(model, owners, likeness)
    next_id, changes = earlier.memory.next_id, []
    for index in sorted(set(range(len(model.clusters))) - heirs.keys(), key=lambda index: model.clusters[index].id):
        heirs[index], next_id = replace(model.clusters[index], id=next_id), next_id + 1
        parent = owners[likeness[:, index].argmax()].id if likeness[:, index].max() >= RELATED else None
        changes.append(Change("birth" if parent is None else "split", heirs[index].id, parent))
    kept = {cluster.id for cluster in heirs.values()}
    for index, cluster in enumerate(earlier.clusters):
        if cluster.id not in kept:
            own = likeness[earlier.fit.cluster_of == index].max(axis=0)
            into = heirs[int(own.argmax())].id if own.max() >= RELATED else None
            changes.append(Change("retirement" if into is None else "merge", cluster.id, into))

    clusters, cluster_of = grouped([heirs[index] for index in model.fit.cluster_of])
    memory, fit = replace(model.memory, next_id=next_id), replace(model.fit, cluster_of=cluster_of)
    model = replace(model, clusters=clusters, fit=fit, saved_tree=None, saved_memory=memory)
    return model, [*changes, *relabelled(earlier, model)]


def _heirs(model: TopicModel, owners: list[Cluster], likeness: np.ndarray) -> dict[int, Cluster]:
    """The earlier cluster that each new one carries on, if any. A name that both have settles it.

    New clusters that match the components of one merged cluster are merged again, unless their number was asked for.
    """
    by_name = {owner.name: owner for owner in owners if owner.name}
    heirs = {index: by_name[one.name] for index, one in enumerate(model.clusters) if one.name in by_name}
    gains = np.where(likeness >= SAME, likeness, 0.0)
    for index, heir in heirs.items():
        gains[[owner != heir for owner in owners], index] = 0
        gains[np.argmax(np.where([owner == heir for owner in owners], likeness[:, index], -1)), index] = len(owners)
    pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    for component, index in sorted(pairs, key=lambda pair: (not model.clusters[pair[1]].name, -gains[pair])):
        owner, name = owners[component], model.clusters[index].name
        first = next((heir for heir in heirs.values() if heir.id == owner.id), None)
        may_join = first is None or not (name or model.settings.model.n_clusters)
        if gains[component, index] and index not in heirs and may_join:
            heirs[int(index)] = first or replace(owner, name=name or owner.name)
    return heirs


def _likeness(earlier: TopicModel, model: TopicModel) -> np.ndarray:
    """(earlier components, new clusters) the cosine of their marking words, against one background for both."""
    same_terms = earlier.settings.text.language == model.settings.text.language
    old, new = (one.vocabulary.terms if same_terms else one.vocabulary.words for one in (earlier, model))
    codes = pa.concat_arrays([old, new]).dictionary_encode().indices.to_numpy()
    tables = (
        selection(codes[: len(old)], codes.max() + 1).T @ _counts(earlier),
        selection(codes[len(old) :], codes.max() + 1).T
        @ _counts(model)
        @ selection(model.fit.cluster_of, len(model.clusters)),
    )
    background = np.mean([np.asarray(table.sum(axis=1)).ravel() / table.sum() for table in tables], axis=0)
    first, second = (_profiles(table, background) for table in tables)
    return (first.T @ second).toarray()


def _counts(model: TopicModel) -> sp.csr_matrix:
    return model.fit.evidence.pooled(np.ones(len(model.sources), bool))


def _profiles(counts: sp.spmatrix, background: np.ndarray) -> sp.csr_matrix:
    """Columns of length 1: each word's rate in a topic, times how far it stands above the background."""
    cells = sp.coo_matrix(counts)
    cells.eliminate_zeros()
    rates = cells.data / np.bincount(cells.col, cells.data)[cells.col]
    marks = rates * np.log1p(rates / background[cells.row])
    marks /= np.sqrt(np.bincount(cells.col, marks**2))[cells.col]
    return sp.csr_matrix((marks, (cells.row, cells.col)), cells.shape)
