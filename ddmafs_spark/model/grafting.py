"""Making each category a branch of the tree, after a search that knew nothing of them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.mixture.counts import Counts, selection
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.labels import label
from ddmafs_spark.mixture.parameters import Parameters, renumbered
from ddmafs_spark.mixture.partition import count, shape_of
from ddmafs_spark.model import edits
from ddmafs_spark.model.categories import PINS, Definition
from ddmafs_spark.model.closeness import vector_sums
from ddmafs_spark.model.hierarchy import NOT_MOVED
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.points import Points
from ddmafs_spark.model.sorting import counts_of
from ddmafs_spark.model.topics import TopicModel, number_clusters

# A category's part of a topic is a topic itself if it has this many texts, and this share of either's.
LEAST_TEXTS, LEAST_SHARE = 6, 0.1
# A level is kept if it has this many times the topics of the one above, and as many times fewer than the one below.
SPACING = 1.5
# In an update, the cosine at which a category takes a cluster, and the least share of its usual one with a topic.
CLAIM, CLAIM_SHARE = 0.2, 0.75


@dataclass(frozen=True)
class Parts:
    """The next components. Each is a category's part of a present one. The texts with none count as the last category.

    Attributes:
        parameters: those of the present components, by which a text chooses among the parts of its category.
    """

    categories: np.ndarray
    components: np.ndarray
    parameters: Parameters
    temperature: np.ndarray

    @classmethod
    def of(cls, model: TopicModel, sizes: sp.csr_matrix) -> "Parts":
        """From the (C + 1, K) texts of each category in each component. Every category has a part, if an empty one."""
        sizes = sizes.toarray()
        least = LEAST_SHARE * np.minimum(sizes.sum(axis=1, keepdims=True), sizes.sum(axis=0))
        is_kept = sizes >= np.maximum(least, LEAST_TEXTS)
        is_kept[sizes.argmax(axis=0), np.arange(sizes.shape[1])] |= sizes.any(axis=0)
        is_kept[np.arange(len(sizes)), sizes.argmax(axis=1)] = True
        categories, components = np.nonzero(is_kept)
        return cls(categories, components, model.fit.parameters.take(components), model.fit.temperature)


def count_parts(blocks: Iterable[Block], parts: Parts) -> Counts:
    """An engine's task: count documents that are pinned to categories, each under the likeliest part of its own."""

    def pick(block: Block) -> np.ndarray:
        return label(block, parts.parameters, parts.categories, parts.temperature).component

    return count(blocks, pick, shape_of(parts.parameters))


def grafted(model: TopicModel, parts: Parts, counts: Counts, names: Sequence[str]) -> TopicModel:
    """A new fit whose clusters are the categories, and beside them what is left of the clusters that it had."""
    sizes = counts.documents.sum(axis=0)
    is_first = np.r_[True, np.diff(parts.categories) > 0] & (parts.categories < len(names))
    is_empty = np.bincount(parts.categories, sizes)[parts.categories] == 0
    used = np.flatnonzero((sizes > 0) | (is_first & is_empty))
    categories, counts, sizes = parts.categories[used], counts.take(used), sizes[used]
    paths, depth = model.topics.paths[:, model.fit.leaf_of[parts.components[used]]], model.topics.depth
    clusters = np.where(categories < len(names), categories, len(names) + paths[depth])
    clusters = np.unique(clusters, return_inverse=True)[1]
    # A cluster goes under the broad topics of its largest part.
    by_size = np.argsort(-sizes, kind="stable")
    largest = by_size[np.unique(clusters[by_size], return_index=True)[1]]
    above = _spaced(paths[:depth, largest[clusters]][::-1], len(largest), 1)[::-1]
    below = renumbered(clusters * (paths.max() + 1) + paths[depth:].astype(np.int64))
    between = _spaced(below[:-1], len(largest), len(used))
    rows = renumbered(np.array([*above, clusters, *between, *([below[-1]] if len(used) > len(largest) else [])]))
    firsts = np.unique(rows[-1], return_index=True)[1]
    # The search has tilted its parameters to fill an asked number of clusters, so they stay unless a topic was divided.
    keeps_own = model.settings.model.n_clusters and len(np.unique(parts.components[used])) == len(used)
    parameters = parts.parameters.take(used) if keeps_own else model.parameters_for(counts)
    fit = replace(model.fit, parameters=parameters, counts=counts, leaf_of=rows[-1])
    fit = replace(fit, broader=rows[:-1, firsts], level=len(above))
    topics = number_clusters(fit)
    ids = topics.cluster_ids[rows[-1, largest[: len(names)]]].tolist()
    memory = replace(model, topics=topics, fit=fit, saved_memory=None).memory
    topics = replace(topics, names=dict(zip(ids, names, strict=True)))
    return replace(model, topics=topics, fit=fit, saved_memory=replace(memory, batches=model.memory.batches))


def _spaced(rows: np.ndarray, first: int, last: int) -> list[np.ndarray]:
    """Those of some levels that stand well apart from one another, and from the sizes at either end."""
    kept: list[np.ndarray] = []
    for row in rows:
        size = len(np.unique(row))
        if min(abs(np.log(size / first)), abs(np.log(size / last))) >= np.log(SPACING):
            kept, first = [*kept, row], size
    return kept


def adopted(model: TopicModel, names: Collection[str]) -> TopicModel:
    """If one of these names was given by renaming, it becomes a category, and so do the other named clusters."""
    used = set(names).intersection(model.topics.names.values()).difference(model.categories.definitions)
    if not used:
        return model
    has_none = model.category_of_finest.is_null().to_numpy(zero_copy_only=False)
    used |= {name for id_ in model.topics.cluster_ids[has_none].tolist() if (name := model.topics.by_id[id_].name)}
    return replace(model, categories=model.categories.added(dict.fromkeys(used, Definition()), PINS.empty_table()))


def with_claims(model: TopicModel, prototypes: Points, weights: np.ndarray, first_born: int) -> TopicModel:
    """After an update, give categories the unnamed clusters that fit them, by `prototypes` in the order of their names.

    A category that has no topic yet may take any such cluster, and the others only those from the id `first_born` on.
    """
    topics, names, counts = model.topics, list(model.categories.definitions), model.fit.counts
    words, vectors = model.word_counts.T, vector_sums(model.fit)
    members = model.members[[list(topics.by_id).index(one.id) for one in model.clusters]]
    cosines = Points.of(members @ words, weights, members @ vectors) @ prototypes
    is_large = counts.documents.sum(axis=0) >= LEAST_TEXTS
    owners = model.category_of_finest.take(model.fit.leaf_of).to_numpy(zero_copy_only=False)[is_large]
    usual = [
        np.median(own[owners == name]) if name in owners else own.max(initial=0)
        for name, own in zip(names, (Points.of(words, weights, vectors) @ prototypes)[is_large].T, strict=True)
    ]
    is_named = np.isin(topics.paths, list(topics.names)) & (np.arange(len(topics.paths))[:, None] >= topics.depth)
    is_taken = is_named.any(axis=0) | topics.is_muted | model.category_of_finest.is_valid().to_numpy(False)
    ids, hosts = np.array([one.id for one in model.clusters]), {one.name: one.id for one in model.clusters}
    is_free = (
        ~np.isin(ids, topics.cluster_ids[is_taken]) & (cosines >= np.maximum(CLAIM, CLAIM_SHARE * np.array(usual))).T
    )
    is_free &= cosines.argmax(axis=1) == np.arange(len(names))[:, None]
    for name, is_own, own in zip(names, is_free, cosines.T, strict=True):
        claimed = ids[is_own][np.argsort(-own[is_own], kind="stable")].tolist()
        if name in topics.names.values():
            claimed = [hosts[name], *(id_ for id_ in claimed if id_ >= first_born)] if name in hosts else []
        elif claimed:
            model = edits.rename(model, claimed[0], name)
        model = edits.merge(model, claimed) if len(claimed) > 1 else model
    return model


def with_branches(model: TopicModel, names: Sequence[str]) -> TopicModel:
    """The model with a new cluster for each of these names, which has one empty component."""
    topics, memory, n_new = model.topics, model.memory, len(names)
    ids = memory.next_id + np.arange(n_new * len(topics.paths), dtype=np.int32).reshape(-1, n_new)
    topics = replace(
        topics,
        paths=np.hstack([topics.paths, np.roll(ids, topics.depth, axis=0)]),
        cluster_depths=np.r_[topics.cluster_depths, [topics.depth] * n_new],
        names={**topics.names, **dict(zip(ids[0].tolist(), names, strict=True))},
        is_muted=np.r_[topics.is_muted, [False] * n_new],
        moved_from=np.r_[topics.moved_from, [NOT_MOVED] * n_new],
    )
    counts = model.fit.counts.widened(model.fit.counts.n_components + n_new)
    leaf_of = np.r_[model.fit.leaf_of, len(model.topics.finest) + np.arange(n_new)]
    freshness = np.pad(memory.component_freshness, (0, n_new))
    memory = replace(memory, next_id=int(ids.max()) + 1, component_freshness=freshness)
    fit = replace(model.fit, parameters=model.parameters_for(counts), counts=counts)
    return replace(model, fit=fit, saved_memory=memory).with_topics(topics, leaf_of)


def corrected(model: TopicModel, pins: pa.Table) -> TopicModel:
    """Move the counts of some pinned texts from the components that the search gave them to those of their names."""
    labeller, fit = Labeller.of(model, model.sources), model.fit
    texts, owners = labeller.encoded(pins), labeller.categories.take(fit.leaf_of).to_numpy(zero_copy_only=False)
    was, now = labeller.components(texts), labeller.place(pins).component
    if not (moves := owners[was] != owners[now]).any():
        return model
    gained, lost = (selection(np.where(moves, one, -1), len(owners)) for one in (now, was))
    counts = (fit.counts + counts_of(texts, gained - lost, len(model.sources))).faded(1)
    is_left = counts.documents > 0
    counts = replace(counts, documents=counts.documents * is_left, vectors=counts.vectors * is_left[:, :, None])
    levels = []
    for row, level in zip(fit.parameters.paths, fit.parameters.levels, strict=True):
        prior = replace(model.prior, word_weights=model.prior.scaled(level.word_weights[level.is_long.argmin()]))
        means = model.parameters_for(counts.regrouped(row, level.n_topics), prior)
        levels.append(replace(means, parents=level.parents))
    return replace(model, fit=replace(fit, parameters=Parameters.stacked(levels), counts=counts))
