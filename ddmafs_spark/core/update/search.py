"""Searching a batch for the topics that a fit does not have yet."""

from dataclasses import dataclass, field, replace

import numpy as np

from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.adaptive.tuning import TUNING
from ddmafs_spark.core.evidence import Evidence
from ddmafs_spark.core.search.births import first_topics, seed_words
from ddmafs_spark.core.search.merge_costs import MergeCosts, cheapest_first
from ddmafs_spark.core.search.moves import Level, Search
from ddmafs_spark.core.update.splits import are_apart, forebears


@dataclass
class Folding(Search):
    """A search in which the first topics also hold the counts of earlier texts. A level's counts are the batch's.

    Attributes:
        known: the earlier counts. Their topics keep their index.
        limit: the merge cost that a new topic must exceed to live.
    """

    known: Evidence = field(kw_only=True)
    limit: float = field(kw_only=True)

    def tally(self, level: Level) -> Tally:
        return Tally.of(self.known.widened(level.n_topics) + level.counts, level.prior)

    def search(self, level: Level, n_texts: int) -> Level:
        """From a level with no counts, rounds of births and merges until one finds few new topics."""
        while True:
            n_born, tally = level.n_topics - self.n_named, self.tally(level)
            votes = self.poll(self.ballot(tally, level.prior, scores_words=True))
            sizes = self.known.widened(level.n_topics).documents.sum(axis=0) + votes.sizes
            seeds = seed_words(votes, sizes, level.prior.is_long, first_topics(n_texts), self.rng)
            level = self.sweep(level, seeds=seeds)
            if not n_born:
                # Counted in an earlier topic, the first texts of a new one would draw the rest there.
                every = np.arange(level.n_topics)
                born = level.counts.regrouped(np.where(every < self.n_named, -1, every), len(every))
                level = replace(level, counts=born)
            level = self._dissolved(self.sweeps(level, TUNING.birth_sweeps))
            if level.n_topics - self.n_named <= TUNING.growing * n_born:
                return level

    def _dissolved(self, level: Level) -> Level:
        """Merge away the born topics that are cheap to join to another, and then drop the small ones."""
        while level.n_topics > self.n_named:
            sizes, into = level.counts.documents.sum(axis=0), np.arange(level.n_topics)
            for kept, gone, cost in self._merges(level, sizes >= 1):
                into[into == gone] = kept if cost < 1 else gone
            # Small ones wait until nothing is cheap, since the pieces of a new topic may yet join.
            least = 1 if (into != np.arange(len(into))).any() else TUNING.least_founders
            level = level.merged(into)
            stays = (level.counts.documents.sum(axis=0) >= least) | (np.arange(level.n_topics) < self.n_named)
            if stays.sum() == len(into):
                break
            level = self.sweeps(level.take(np.flatnonzero(stays)), 2)
        return level

    def _merges(self, level: Level, is_used: np.ndarray) -> list[tuple[int, int, float]]:
        """The born topics with their cheapest partners, each cost over the most that it may be."""
        prior, tally, batch = level.prior, self.tally(level), Tally.of(level.counts, level.prior)
        is_known, earlier = np.arange(level.n_topics) < self.n_named, Tally.of(self.known, prior)
        merges, born = MergeCosts(tally, prior), np.flatnonzero(is_used & ~is_known)
        pairs = merges.near_pairs(born)
        pairs = pairs[:, (is_used | is_known)[pairs[1]]]
        costs, theirs = merges.costs(pairs), MergeCosts(batch, prior).costs(pairs)
        # An earlier topic that holds two is cheap for either to join. The batch's own texts tell them apart.
        costs, to_known = np.where(theirs > 0, np.maximum(costs, theirs), costs), is_known[pairs[1]]
        costs[np.flatnonzero(to_known)[are_apart(earlier, batch, pairs[:, to_known], prior)]] = np.inf
        # However broad the earlier topics are, one that they have never seen is no part of them.
        is_novel = np.isin(pairs[0], born[forebears(earlier, batch, born)[1] < TUNING.novel_share]) & to_known
        limits = np.where(is_novel, min(self.limit, TUNING.merge_limit), self.limit)
        return list(cheapest_first(pairs, costs / limits, tally.documents.sum(axis=0), self.n_named))
