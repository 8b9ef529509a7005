"""Searching a sample of a batch for the topics that a fit does not have yet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ddmafs_spark.core.adaptive.merging import PRICE_LIMIT, Pricer
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.search import Search
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.results import Evidence
from ddmafs_spark.core.update import evidence
from ddmafs_spark.core.update.splits import are_apart, forebears

# The batch alone starts in three times the root of its documents, up to this. More finds rarer topics, and is slower.
TRIAL_CLUSTERS = 200
# Sweeps between two rounds of merges, in which the documents of a bad merge can leave.
ROUND_SWEEPS = 3
# The fewest documents that found a cluster. Fewer let a handful of near copies found one.
LEAST_FOUNDERS = 6
# A topic is novel if it made up less than this share of any earlier cluster. More lets a broad model grow finer.
NOVEL_SHARE = 0.02


def trial_clusters(sample: Sequence[Block], is_long: np.ndarray, rng: np.random.Generator) -> Search:
    """Cluster the sample alone, finely, over its own words.

    Beside the known clusters a new topic would never form: its texts would leave the random start for the nearest one.
    """
    words = np.unique(np.concatenate([block.words for block in sample]))
    own = [
        replace(block, words=np.searchsorted(words, block.words).astype(np.int32), pins=np.full_like(block.pins, FREE))
        for block in sample
    ]
    counts = np.array([np.bincount(block.words, block.counts, len(words)) for block in own])
    has_short = counts[~is_long].any()
    search = Search(own, Prior.of(counts, is_long if has_short else np.zeros_like(is_long)), rng)
    n_clusters = min(TRIAL_CLUSTERS, int(np.ceil(3 * np.sqrt(len(search.documents)))))
    search.assign(search.random_clusters(n_clusters), n_clusters)
    search.settle()
    return search


class Folding(Search):
    """A search in which the first clusters start with the counts of earlier texts, and keep their index."""

    def __init__(self, blocks: Sequence[Block], prior: Prior, rng: np.random.Generator, known: Evidence) -> None:
        self.known, self.n_known = known, known.documents.shape[1]
        self._weighed: tuple[Prior, Tally] | None = None
        super().__init__(blocks, prior, rng, self.n_known)

    def count(self, n_clusters: int) -> Tally:
        """The votes, on top of the earlier counts."""
        tally, known = super().count(n_clusters), self._known_tally()
        tally.words[:, : self.n_known] += known.words
        tally.tokens[:, : self.n_known] += known.tokens
        tally.documents[:, : self.n_known] += known.documents
        return tally

    def batch_sizes(self) -> np.ndarray:
        """The sample's documents in each cluster."""
        return np.bincount(self.votes.ravel(), minlength=self.n_clusters) / self.votes.shape[1]

    def dissolve(self, price: float) -> None:
        """Merge away the trial clusters that are small, or cheaper than `price` to join to another."""
        while True:
            for done in range(ROUND_SWEEPS):
                self.sweep(learn=done == 1)
            if self.n_clusters == self.n_known:
                return
            kept, position = np.unique(self._merges(price), return_inverse=True)
            if len(kept) == self.n_clusters:
                return
            self.assign(position[self.votes], len(kept))

    def _known_tally(self) -> Tally:
        if self._weighed is None or self._weighed[0] is not self.prior:
            self._weighed = self.prior, evidence.tally(self.known, self.prior)
        return self._weighed[1]

    def _merges(self, price: float) -> np.ndarray:
        """Where each cluster goes in this round. One that has taken in a sizeable other is priced again first."""
        into, sizes = np.arange(self.n_clusters), self.batch_sizes()
        trials, is_large = np.arange(self.n_known, self.n_clusters), sizes >= LEAST_FOUNDERS
        prices = self._relative_prices(trials, price)
        prices[:, trials[sizes[trials] < 1]] = np.inf
        partners, best = prices.argmin(axis=1), prices.min(axis=1)
        # Small ones wait until nothing is cheap, since the pieces of a new topic may yet join.
        is_going = best < 1 if (best < 1).any() else ~is_large[trials]
        has_grown, is_full = np.zeros((2, len(into)), bool)
        for row in np.argsort(best, kind="stable"):
            trial, partner = trials[row], partners[row]
            is_open = into[partner] == partner and not (is_large[trial] and is_full[partner])
            if is_going[row] and is_open and not has_grown[trial]:
                into[trial], has_grown[partner] = partner, True
                is_full[partner] |= is_large[trial]
        return into

    def _relative_prices(self, trials: np.ndarray, price: float) -> np.ndarray:
        """What it costs to join each trial cluster to every other, over the most that it may cost."""
        alone = super().count(self.n_clusters)
        prices, theirs = (Pricer(tally, self.prior).prices(trials) for tally in (self.tally, alone))
        # An earlier cluster that holds two topics is cheap for either to join. The batch's own texts tell them apart.
        prices = np.where(theirs > 0, np.maximum(prices, theirs), prices)
        prices[:, : self.n_known][are_apart(self._known_tally(), alone, trials, self.prior)] = np.inf
        limits = np.full(prices.shape, price)
        # However broad the earlier clusters are, a topic that they have never seen is no part of them.
        is_novel = forebears(self._known_tally(), alone, trials)[1] < NOVEL_SHARE
        limits[is_novel, : self.n_known] = min(price, PRICE_LIMIT)
        return prices / limits
