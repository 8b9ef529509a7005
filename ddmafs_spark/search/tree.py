"""The levels above the recommended one: groups of topics that are about the same things, by the whole corpus's counts.

A group's *cohesion* is the length of the sum of its documents' directions. Groups are chosen to lose as little of that
as they can, as in spherical k-means.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh

from ddmafs_spark.mixture.counts import Counts, selection
from ddmafs_spark.mixture.tuning import TUNING


@dataclass(frozen=True)
class TopicVectors:
    """Topics as points: (K, E) each one's direction times its number of documents, and (K,) that number."""

    sums: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, counts: Counts, word_weights: np.ndarray) -> "TopicVectors":
        """The roots of the weighted counts in their main directions, which tie related words together, and vectors."""
        words, n_topics = counts.pooled(np.ones(len(counts.words), bool)), counts.n_components
        roots = (sp.diags(word_weights.astype(np.float64)) @ words).sqrt()
        products = (roots.T @ roots).toarray()
        lengths = np.sqrt(np.maximum(products.diagonal(), 1e-9))
        main = max(n_topics - TUNING.directions, 0), n_topics - 1
        variances, axes = eigh(products / np.outer(lengths, lengths), subset_by_index=main)
        by_words, by_vectors = axes * np.sqrt(np.maximum(variances, 0)), counts.vectors[:, :, :-1].sum(axis=0)
        sizes = counts.documents.sum(axis=0) + 1.0
        return cls(_unit(np.hstack([_unit(by_words), _unit(by_vectors)])) * sizes[:, None], sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def directions(self) -> np.ndarray:
        """(K, E) unit rows."""
        return _unit(self.sums)

    @property
    def cohesion(self) -> float:
        """That of all these topics."""
        return float(np.linalg.norm(self.sums, axis=1).sum())

    def regrouped(self, into: np.ndarray) -> "TopicVectors":
        """Pool the topics, each into the one that `into` says."""
        members = selection(into, into.max() + 1).T
        return TopicVectors(members @ self.sums, members @ self.sizes)

    def least_likeness(self, parents: np.ndarray) -> float:
        """The cosine that all but a few topics have with their siblings. A negative parent stands for none."""
        groups = np.unique(parents, return_inverse=True)[1]
        likeness = (self.directions * _unit(self.regrouped(groups).sums[groups] - self.sums)).sum(axis=1)
        likeness = likeness[(parents >= 0) & (np.bincount(groups)[groups] > 1)]
        return float(np.quantile(likeness, TUNING.slight)) if len(likeness) else np.inf


def broader_levels(vectors: TopicVectors) -> np.ndarray:
    """(L, K) each topic's group at each level, from broad to fine."""
    rows, groups = list[np.ndarray](), np.arange(len(vectors))
    for size in reversed(_level_sizes(vectors)):
        groups = _grouped(vectors.regrouped(groups), size)[groups]
        rows.insert(0, groups)
    return np.array(rows, np.int32).reshape(len(rows), len(vectors))


def is_outgrown(vectors: TopicVectors, rows: np.ndarray) -> bool:
    """Whether such levels have come too close or too far apart, or new ones would keep clearly more cohesion."""
    sizes, slack = np.array([1, *(rows.max(axis=1) + 1), len(vectors)]), TUNING.slack
    steps = sizes[1:] / sizes[:-1]
    if (steps[1:] * slack < TUNING.least_spacing).any() or (steps > slack * _widest_steps(len(steps))).any():
        return True
    if not len(rows):
        return len(vectors) > slack * TUNING.most_spacing
    tops = np.zeros_like(rows[0]), rows[0], _grouped(vectors, sizes[1])
    undivided, old, new = (vectors.regrouped(row).cohesion for row in tops)
    return new - undivided > slack * (old - undivided)


def joined(products: np.ndarray, n_groups: int, penalties: np.ndarray | float = 0.0) -> np.ndarray:
    """(K,) each point's group, as the index of one point in it, once `joins` has left that many or has ended."""
    last = deque(islice(joins(products, penalties), max(len(products) - n_groups, 0)), maxlen=1)
    return last[0][0] if last else np.arange(len(products))


def joins(products: np.ndarray, penalties: np.ndarray | float = 0.0) -> Iterator[tuple[np.ndarray, float]]:
    """Join the pair of groups that loses the least cohesion, again and again: each point's group then, and the loss.

    Args:
        products: (K, K) inner products of the points.
        penalties: (K, K) what is added to a pair's loss. Groups pay the most of their members', and infinity bars them.
    """
    products, penalties = products.copy(), np.zeros(products.shape) + penalties
    np.fill_diagonal(penalties, np.inf)
    squares, groups = products.diagonal().copy(), np.arange(len(products))
    partners, cheapest, stale = np.zeros(len(groups), int), np.zeros(len(groups)), groups
    while True:
        for row in stale:
            together = np.sqrt(np.maximum(squares[row] + squares + 2 * products[row], 0))
            losses = penalties[row] + np.sqrt(squares[row]) + np.sqrt(squares) - together
            partners[row], cheapest[row] = losses.argmin(), losses.min()
        kept, gone, loss = cheapest.argmin(), partners[cheapest.argmin()], cheapest.min()
        if loss == np.inf:
            return
        squares[kept] = max(squares[kept] + squares[gone] + 2 * products[kept, gone], 0)
        products[kept] = products[:, kept] = products[kept] + products[gone]
        penalties[kept] = penalties[:, kept] = np.maximum(penalties[kept], penalties[gone])
        penalties[gone] = penalties[:, gone] = cheapest[gone] = np.inf
        groups = np.where(groups == gone, kept, groups)
        stale = np.flatnonzero(np.isin(partners, (kept, gone)) & (cheapest < np.inf))
        yield groups, float(loss)


def _level_sizes(vectors: TopicVectors) -> list[int]:
    """As few levels as leave no wide gap, from broad to fine, each where the next join would lose far more."""
    n_topics, least, most = len(vectors), TUNING.least_spacing, TUNING.most_spacing
    n_levels = max(math.ceil(math.log(n_topics / (TUNING.slack * most), most)), n_topics > most)
    # At k, the loss of the join that leaves k groups.
    losses = np.r_[0, [loss for _, loss in joins(vectors.sums @ vectors.sums.T)][::-1]].clip(1e-9)
    sizes = [1]
    for n_below, widest in zip(range(n_levels, 0, -1), _widest_steps(n_levels), strict=True):
        fewest = math.ceil(max(least * sizes[-1], least + 1, n_topics / most**n_below))
        allowed = np.arange(fewest, max(int(min(widest * sizes[-1], n_topics / least**n_below)), fewest) + 1)
        sizes.append(int(allowed[np.argmax(losses[allowed - 1] / losses[allowed])]))
    return sizes[1:]


def _widest_steps(n_levels: int) -> np.ndarray:
    """How many times the topics of the one above each level may have. The first has only the root above it."""
    return TUNING.most_spacing * np.where(np.arange(n_levels), 1, TUNING.least_spacing)


def _grouped(vectors: TopicVectors, n_groups: int) -> np.ndarray:
    """(K,) each topic's group: by joins, and then by moving single topics while that gains cohesion."""
    groups, has_moved = np.unique(joined(vectors.sums @ vectors.sums.T, n_groups), return_inverse=True)[1], True
    sums = vectors.regrouped(groups).sums
    while has_moved:
        has_moved = False
        for topic, own in enumerate(vectors.sums):
            sums[groups[topic]] -= own
            gains = np.linalg.norm(sums + own, axis=1) - np.linalg.norm(sums, axis=1)
            if gains.max() > gains[groups[topic]] + 1e-6:
                groups[topic], has_moved = gains.argmax(), True
            sums[groups[topic]] += own
    return groups


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
