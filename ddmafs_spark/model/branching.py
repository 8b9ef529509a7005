"""The tree of topics after an update: where the new topics go, their ids, and what has changed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ddmafs_spark.mixture.counts import selection
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.model.changes import Change
from ddmafs_spark.model.hierarchy import NOT_MOVED, TopicTree, distinct, numbered, positions
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.search.tree import TopicVectors, broader_levels, is_outgrown
from ddmafs_spark.search.update import Folded

_UNPLACED = -1


def grown_tree(model: TopicModel, folded: Folded, ids: Iterator[int]) -> tuple[TopicTree, np.ndarray, list[Change]]:
    """The next tree, each component's position among its finest topics, and the changes. `ids` gives unused ones."""
    if np.array_equal(folded.paths[-1], np.arange(len(model.fit.leaf_of))):
        return model.topics, model.fit.leaf_of, []
    before, vectors = model.topics, TopicVectors.of(folded.counts, folded.prior.word_weights)
    paths = _paths(model, folded, vectors, ids)
    leaf_of = distinct(paths[-1])[1]
    tree = _with_edits(before, paths[:, np.unique(leaf_of, return_index=True)[1]])
    clusters = dict(zip(folded.paths[0].tolist(), tree.cluster_ids[leaf_of].tolist(), strict=True))
    origins = {clusters[new]: clusters[old] for new, old in folded.origins.items() if {new, old} <= clusters.keys()}
    births, placed = _births(before, tree, origins), tree.paths
    if set(tree.cluster_ids) != set(before.cluster_ids):
        tree = _regrouped(tree, vectors.regrouped(leaf_of), ids)
    lost = np.setdiff1d([*before.cluster_ids, *np.intersect1d(before.paths, placed)], tree.paths)
    changes = [*(Change("retirement", id_) for id_ in lost.tolist()), *births]
    return tree, leaf_of, changes + [Change("regroup", id_) for id_ in np.setdiff1d(tree.paths, placed).tolist()]


def _paths(model: TopicModel, folded: Folded, vectors: TopicVectors, ids: Iterator[int]) -> np.ndarray:
    """(L, K) each component's topic at every depth. The scored levels are the tree's last."""
    scored, stored = folded.paths, model.topics.paths[:, model.fit.leaf_of]
    n_above, is_born = len(stored) - len(scored), scored[-1] >= stored.shape[1]
    paths = np.full((len(stored), len(is_born)), _UNPLACED, np.int32)
    paths[:, ~is_born] = stored[:, scored[-1, ~is_born]]
    edited = _edited(model)
    for k in np.argsort(-folded.batch_sizes, kind="stable"):
        if not is_born[k]:
            continue
        # Its kin are those that share the most scored topics with it, and then those of the topic that it split from.
        is_placed = paths[-1] != _UNPLACED
        n_shared = (scored == scored[:, [k]]).sum(axis=0) * is_placed
        is_origin = scored[0] == folded.origins.get(scored[0, k], -1)
        kin = np.lexsort((vectors.directions @ vectors.directions[k], is_origin, n_shared))[-1]
        depth = n_above + n_shared[kin]
        if not n_shared[kin] and is_origin[kin] and paths[n_above, kin] in edited:
            depth += 1
        if n_shared[kin] or is_origin[kin]:
            paths[:depth, k] = paths[:depth, kin]
        paths[depth:, k] = [next(ids) for _ in paths[depth:]]
    # Another subject never enters a cluster that the user has edited.
    closed = [*edited.intersection(model.topics.cluster_ids.tolist())]
    for depth in reversed(range(n_above)):
        _give_parents(paths, depth, closed, vectors, ids)
    return paths


def _edited(model: TopicModel) -> set[int]:
    """The topics that the user has named, muted or merged. A part that splits from one of them stays in it."""
    topics = model.topics
    merged = (*topics.finest[np.bincount(model.fit.leaf_of) > 1], *topics.cluster_ids[topics.moved_from != NOT_MOVED])
    return {*merged, *(id_ for id_, topic in topics.by_id.items() if topic.name or topic.muted)}


def _give_parents(paths: np.ndarray, depth: int, closed: list[int], vectors: TopicVectors, ids: Iterator[int]) -> None:
    """A topic goes under the parent that it is most like, if it fits there as others fit theirs, or under a new one."""
    child_of = distinct(paths[depth + 1])[1]
    children, firsts = vectors.regrouped(child_of), np.unique(child_of, return_index=True)[1]
    is_closed = np.isin(paths[: depth + 1, firsts], closed).any(axis=0)
    least = children.least_likeness(paths[depth, firsts])
    for child in np.argsort(-children.sizes, kind="stable"):
        if paths[depth, firsts[child]] != _UNPLACED:
            continue
        parent_of = distinct(paths[depth, firsts])[1]
        likeness = children.regrouped(parent_of).directions @ children.directions[child]
        likeness[parent_of[is_closed | (paths[depth, firsts] == _UNPLACED)]] = -np.inf
        if likeness.max() > least:
            sibling = firsts[np.argmax(parent_of == likeness.argmax())]
            paths[: depth + 1, child_of == child] = paths[: depth + 1, [sibling]]
        else:
            paths[depth, child_of == child] = next(ids)


def _with_edits(before: TopicTree, paths: np.ndarray) -> TopicTree:
    """A finest topic's cluster is the one on its path, or else its first new topic at the clusters' level or below."""
    is_deep = np.arange(len(paths))[:, None] >= before.depth
    is_cluster = np.isin(paths, before.cluster_ids) | (is_deep & ~np.isin(paths, before.paths))
    cluster_depths, were = is_cluster.argmax(axis=0), positions(paths[-1], before.finest)
    muted = [id_ for id_, topic in before.by_id.items() if topic.muted]
    tree = replace(
        before,
        paths=paths,
        cluster_depths=cluster_depths,
        is_muted=np.isin(paths[-1], muted) | np.isin(paths[cluster_depths, np.arange(len(were))], muted),
        moved_from=np.append(before.moved_from, NOT_MOVED)[were],
    )
    return tree.take(np.arange(len(were)))


def _births(before: TopicTree, tree: TopicTree, origins: dict[int, int]) -> list[Change]:
    """The new clusters, of which some split from their `origins`, and the new finest topics within earlier ones."""
    clusters, is_in_old = tree.cluster_ids, np.isin(tree.cluster_ids, before.cluster_ids)
    is_subtopic = is_in_old & ~np.isin(tree.finest, before.finest)
    subtopics = sorted(zip(tree.finest[is_subtopic].tolist(), clusters[is_subtopic].tolist(), strict=True))
    new = np.unique(clusters[~is_in_old]).tolist()
    births = [Change("split", id_, origins[id_]) if id_ in origins else Change("birth", id_) for id_ in new]
    return births + [Change("subtopic", *pair) for pair in subtopics]


def _regrouped(tree: TopicTree, vectors: TopicVectors, ids: Iterator[int]) -> TopicTree:
    """Make the levels above the clusters and the named topics anew, if the corpus has outgrown them."""
    top = min([int(tree.cluster_depths.min()), *(tree.by_id[id_].level - 1 for id_ in tree.names)])
    group_of = distinct(tree.paths[top])[1]
    groups, old = vectors.regrouped(group_of), tree.paths[:top, np.unique(group_of, return_index=True)[1]]
    if not is_outgrown(groups, numbered(old)):
        return tree
    new = _inherited_ids(broader_levels(groups), old, groups.sizes, ids)
    shift, paths = len(new) - top, np.vstack([new[:, group_of], tree.paths[top:]])
    return replace(tree, paths=paths, depth=max(tree.depth + shift, 0), cluster_depths=tree.cluster_depths + shift)


def _inherited_ids(new: np.ndarray, old: np.ndarray, sizes: np.ndarray, ids: Iterator[int]) -> np.ndarray:
    """Ids for new levels. A topic keeps an old one's if the two have most of their documents in common."""
    old_ids, named = np.unique(old), np.empty_like(new)
    members = (old[:, :, None] == old_ids).any(axis=0) * sizes[:, None]
    is_free = np.ones(len(old_ids), bool)
    for depth, row in enumerate(new):
        shared = selection(row, row.max() + 1).T @ members
        overlaps = shared / (np.bincount(row, sizes)[:, None] + members.sum(axis=0) - shared)
        for group, own in enumerate(overlaps):
            matches = np.flatnonzero(is_free & (own > 1 / TUNING.slack))[:1]
            named[depth, row == group] = old_ids[matches[0]] if len(matches) else next(ids)
            is_free[matches] = False
    return named
