"""Which topics to join, and joining them.

Joining two topics loses some log marginal likelihood of their texts, and saves the nats that it took to say which of
the two each document was in. The first over the second is the pair's *merge cost*. It does not grow with the corpus,
as the posterior odds do, so that more texts on the same topics do not give more topics.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import betaln

from ddmafs_spark.kernels.arithmetic import F32
from ddmafs_spark.kernels.pairs import marking_words, shared_words
from ddmafs_spark.mixture.prior import Prior, WeightedCounts
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.novelty import are_new
from ddmafs_spark.search.sweep import Level, Search


class Bounds(NamedTuple):
    """Cheap merges stop once only `least` topics hold short texts, and dear ones go on until `most` are left."""

    least: int
    most: int


def merge_cheap(search: Search, level: Level, bounds: Bounds) -> Level:
    """Rounds of merges and sweeps, until one finds few pairs that cost less than the threshold."""
    while True:
        level = without_small(search, level, 1, bounds.least)
        # Where the topics explain little, every merge is cheap, and a fixed threshold would leave one topic.
        threshold = TUNING.merge_threshold * (1 if search.past else min(level.clarity, 1))
        merged = _merge_round(search, level, 2 * TUNING.round_share, threshold, bounds)
        if merged is level:
            return level
        n_merged, level = level.n_topics - merged.n_topics, search.sweeps(merged, 2)
        if n_merged < TUNING.slight * (level.n_topics - search.n_stored) and level.n_topics <= bounds.most:
            return level


def merge_path(search: Search, level: Level, n_last: int) -> list[Level]:
    """The levels on the way down to `n_last` topics with short texts, by the cheapest merges at any cost."""
    path = [level]
    while level.n_holding > n_last:
        # The last merges go a few at a time, so that the best come first.
        share = min(TUNING.round_share, (1 - n_last / level.n_topics) * TUNING.last_share)
        merged = _merge_round(search, level, share, np.inf, Bounds(n_last, level.n_topics))
        if merged is level:
            break
        level = search.sweeps(merged, TUNING.sweeps)
        if level.n_holding != path[-1].n_holding:
            path.append(level)
    return path


def without_small(search: Search, level: Level, least_size: int, least_topics: int = 0) -> Level:
    """Drop the smaller topics, unless too few would be left. Stored ones stay, and each parent's largest."""
    sizes = np.maximum(level.counts.documents.sum(axis=0), level.sizes)
    sizes[: search.n_stored] = np.inf
    is_kept, order = sizes >= least_size, np.argsort(-sizes, kind="stable")
    is_kept[order[np.unique(level.parents[order], return_index=True)[1]]] = True
    return level if is_kept.all() or is_kept.sum() < least_topics else level.take(np.flatnonzero(is_kept))


def _merge_round(search: Search, level: Level, share: float, threshold: float, bounds: Bounds) -> Level:
    """Join up to a share of the topics at once. If none joins, the level itself comes back."""
    into, n_left = np.arange(level.n_topics), level.n_topics
    holds_short = (level.sizes > 0) | (into < search.n_stored)
    merges = cheapest_first(*_priced_pairs(search, level), level.counts.documents.sum(axis=0), search.n_stored)
    for kept, gone, cost in islice(merges, max(1, int(share * level.n_topics))):
        if (cost < threshold and holds_short.sum() > bounds.least) or n_left > bounds.most:
            into[into == gone], n_left = kept, n_left - 1
            holds_short[kept], holds_short[gone] = holds_short[kept] | holds_short[gone], False
    return level.merged(into) if n_left < level.n_topics else level


def _priced_pairs(search: Search, level: Level) -> tuple[np.ndarray, np.ndarray]:
    """Each topic that has no past with its nearest siblings, and their merge costs."""
    merges = MergeCosts(search.weighed(level), level.prior)
    pairs = merges.near_pairs(np.arange(search.n_stored, level.n_topics), level.parents)
    costs = merges.costs(pairs)
    if level.prior.trust < 1:
        # Short texts that stand alone have a veto, so that articles do not join what they tell apart.
        alone = replace(level, prior=replace(level.prior, trust=0.0))
        theirs = MergeCosts(search.weighed(alone), alone.prior).costs(pairs)
        costs = np.where(theirs > 0, np.maximum(costs, theirs), costs)
    if search.past:
        # In an update, what is not new joins at any cost, the cheapest first, and what is never joins a stored topic.
        costs_if_new = np.where(pairs[1] < search.n_stored, np.inf, costs)
        costs = np.where(are_new(search, level, pairs), costs_if_new, costs * 1e-6)
    return pairs, costs


class MergeCosts:
    """The costs of joining pairs of one level's topics. Pairs are (2, n) arrays.

    A topic is born from the best of all words, so chance alone gives it about the log of their number in nats. That is
    taken off each loss.
    """

    def __init__(self, counts: WeightedCounts, prior: Prior) -> None:
        self.counts, self.prior, self.columns = counts, prior, counts.words.tocsc()
        binned = sp.csr_matrix((prior.word_weights, (prior.bins, np.arange(len(prior.bins)))))
        # Under the model's flatter prior each topic must first learn the background, which would favour any merge.
        self._shape = prior.beta * prior.mass * prior.frequency
        self._shapes, self._binned = (binned @ self._shape)[:, None], (binned @ counts.words).toarray().astype(float)
        exposures = (prior.bin_ratios[:, :, None] * counts.tokens[:, None]).sum(axis=0)
        self._exposures = exposures / (prior.beta * prior.mass)

    def near_pairs(self, rows: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Each of these topics with those of its siblings that are most like it."""
        n_topics = self.columns.shape[1]
        n = min(TUNING.neighbours, n_topics - 1)
        likeness = self._likeness(rows) if n < n_topics - 1 else np.zeros((len(rows), n_topics), F32)
        likeness[parents[rows, None] != parents] = likeness[np.arange(len(rows)), rows] = -np.inf
        nearest = np.argpartition(-likeness, max(n - 1, 0), axis=1)[:, :n]
        is_allowed = np.take_along_axis(likeness, nearest, axis=1) > -np.inf
        return np.array([np.repeat(rows, n), nearest.ravel()])[:, is_allowed.ravel()]

    def costs(self, pairs: np.ndarray) -> np.ndarray:
        """The merge cost of each pair."""
        loss = self._losses(pairs) - np.log(len(self.prior.frequency))
        # Merges that gain go in the order of their gains, so that the halves of a topic join before strays do.
        return np.where(loss < 0, loss, loss / self._savings(*pairs))

    def _losses(self, pairs: np.ndarray) -> np.ndarray:
        """The log marginal likelihood that is lost by joining each pair."""
        n_topics, columns = self.columns.shape[1], self.columns
        distinct, back = np.unique(pairs.min(axis=0) * n_topics + pairs.max(axis=0), return_inverse=True)
        a, b = np.divmod(distinct, n_topics)
        counts, exposures = self._binned, self._exposures
        alone = self._exposure_cost(counts, exposures)
        loss = self._exposure_cost(counts[:, a] + counts[:, b], exposures[:, a] + exposures[:, b]) - alone[a] - alone[b]
        cells = columns.indptr, columns.indices, columns.data
        loss -= shared_words(*cells, self._shape.astype(F32), self.prior.word_weights, a, b)
        return (loss + self._vector_losses(a, b) if self.prior.precision else loss)[back]

    def _vector_losses(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """What the Gaussian term loses, beyond the noise of one more centre."""
        sums, sizes, prior = self.counts.vector_sums, self.counts.n_vectors, self.prior

        def fit(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
            return (np.square(sums).sum(axis=1) - sizes) / (sizes + prior.centre_prior)

        alone = fit(sums, sizes)
        loss = alone[a] + alone[b] - fit(sums[a] + sums[b], sizes[a] + sizes[b])
        return TUNING.vector_merge * prior.precision / TUNING.sharpness / 2 * loss

    def _savings(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sizes = (self.prior.strengths[:, None] * self.counts.documents).sum(axis=0)
        tokens = self.counts.tokens.sum(axis=0) / TUNING.passage_words
        # Without this bound, a topic of very long documents would swallow one that only short texts have.
        most = TUNING.most_stretch * np.maximum(tokens / (sizes + 1e-9), 1)
        passages = np.clip((tokens[a] + tokens[b]) / (sizes[a] + sizes[b] + 1e-9), 1, np.minimum(most[a], most[b]))
        return (1 - betaln(sizes[a] + 1, sizes[b] + 1)) * passages

    def _exposure_cost(self, counts: np.ndarray, exposures: np.ndarray) -> np.ndarray:
        return ((self._shapes + counts) * np.log1p(exposures)).sum(axis=0)

    def _likeness(self, rows: np.ndarray) -> np.ndarray:
        """(rows, K) the cosine of the topics' marking words, plus that of their centres."""
        columns, prior = self.columns, self.prior
        marks = sp.csr_matrix(
            marking_words(columns.indptr, columns.indices, columns.data, prior.frequency, prior.word_weights),
            columns.shape[::-1],
        )
        likeness = (marks[rows] @ marks.T).toarray()
        if prior.precision:
            sums = self.counts.vector_sums
            # Whole numbers, so that BLAS gives the same sums on any number of threads.
            centres = np.rint(1024 * sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)).astype(F32)
            likeness += centres[rows] @ centres.T / F32(1024**2)
        return likeness


def cheapest_first(
    pairs: np.ndarray, costs: np.ndarray, sizes: np.ndarray, n_stored: int = 0
) -> Iterator[tuple[int, int, float]]:
    """Pairs that can all join at once: the one kept, the one gone, and the cost. A stored topic is always kept.

    Each topic's cheapest partner comes first. The others follow, or topics that all want the same partner would take a
    round each.
    """
    order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < np.inf)]
    is_cheapest = np.zeros(len(order), bool)
    is_cheapest[np.unique(pairs[0, order], return_index=True)[1]] = True
    order = np.r_[order[is_cheapest], order[~is_cheapest]]
    is_changed = np.zeros(len(sizes), bool)
    for pair, cost in zip(pairs.T[order].tolist(), costs[order].tolist(), strict=True):
        if not is_changed[pair[0]] and not is_changed[pair[1]]:
            kept, gone = sorted(pair, key=lambda one: (one >= n_stored, -sizes[one], one))
            # A topic that takes in a slight one keeps its costs, and may take in another.
            is_changed[kept], is_changed[gone] = sizes[gone] > TUNING.slight * sizes[kept] and kept >= n_stored, True
            yield kept, gone, cost
