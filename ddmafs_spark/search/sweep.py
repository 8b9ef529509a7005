"""The search's sweep. Each document casts a few votes for topics, and is scored with its own words left out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr

from ddmafs_spark.kernels import draws
from ddmafs_spark.kernels.arithmetic import F32
from ddmafs_spark.kernels.leave_out import LeaveOut, leave_out, spread_counts
from ddmafs_spark.kernels.scoring import FREE, Weighted
from ddmafs_spark.kernels.votes import NAT, VOTES, add_up_scores, cast_votes, move_founders
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block, Engine
from ddmafs_spark.mixture.labels import likeliest
from ddmafs_spark.mixture.loop import TraceRow, trace_row
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.partition import count, shape_of, topic_scores, weighted
from ddmafs_spark.mixture.posterior import LiftTerms, learn_prior, log_shares, mean_parameters
from ddmafs_spark.mixture.prior import Prior, WeightedCounts
from ddmafs_spark.mixture.tuning import TUNING


@dataclass(frozen=True)
class Level:
    """K topics side by side, and how well they explained the short texts in the sweep that gave these counts.

    Attributes:
        counts: in documents.
        parents: (K,) int32, each topic's parent in the level above, or 0 if there is none.
        sizes: (K,) short texts whose likeliest topic this is.
        gain: a short text's mean log likelihood over the background, with its own words left out.
    """

    counts: Counts
    prior: Prior
    parents: np.ndarray
    sizes: np.ndarray
    gain: float = 0.0

    @classmethod
    def of(cls, counts: Counts, prior: Prior) -> "Level":
        """A first level that has not been swept yet."""
        return cls(counts, prior, np.zeros(counts.n_components, np.int32), np.zeros(counts.n_components))

    @property
    def n_topics(self) -> int:
        """All topics, also those that hold no short text."""
        return self.counts.n_components

    @property
    def n_holding(self) -> int:
        """How many topics hold a short text."""
        return int(np.count_nonzero(self.sizes))

    @property
    def entropy(self) -> float:
        """The nats that it takes to name a short text's topic."""
        return float(entr(self.sizes / max(self.sizes.sum(), 1)).sum())

    @property
    def clarity(self) -> float:
        """The gain for each nat of entropy. Shuffled words give less than 1, and plain topics 2 or more."""
        return self.gain / self.entropy if self.entropy else 0.0

    @property
    def net_gain(self) -> float:
        """The gain beyond the entropy."""
        return self.gain - self.entropy

    def means(self, alpha: float = 1.0, gamma: np.ndarray | None = None) -> Parameters:
        """The posterior means."""
        return mean_parameters(WeightedCounts.of(self.counts, self.prior), self.prior, alpha, gamma)

    def take(self, topics: np.ndarray) -> "Level":
        """These topics alone, in this order."""
        return replace(self, counts=self.counts.take(topics), parents=self.parents[topics], sizes=self.sizes[topics])

    def merged(self, into: np.ndarray) -> "Level":
        """Pool each topic into the one that `into` says, and number those that are left from 0."""
        kept, position = np.unique(into, return_inverse=True)
        counts, sizes = self.counts.regrouped(position, len(kept)), np.bincount(position, self.sizes)
        return replace(self, counts=counts, parents=self.parents[kept], sizes=sizes)


@dataclass(frozen=True)
class SweepInput:
    """What a sweep of the search broadcasts.

    Attributes:
        means: the posterior means, with no power on the likelihood.
        terms: those of their lifts. They travel alone, and the lifts are made again where they arrive.
        masses, centre_masses: (K,) float32, what a topic's words and its vectors weigh, with the prior's.
        strengths: (S,) what a document of each source has counted for.
        above: the levels above this one. A document votes among the children of its topic there.
        seeds: (V,) the topic that a short text with this word founds, or `FREE`. Empty if there are no births.
        scores_words: whether the sweep returns `word_scores`, by which seed words are chosen.
    """

    means: Parameters
    terms: LiftTerms
    masses: np.ndarray
    centre_masses: np.ndarray
    strengths: np.ndarray
    salt: np.uint64
    above: Parameters | None = None
    seeds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    scores_words: bool = False

    def __getstate__(self) -> dict[str, Any]:
        state = {one.name: getattr(self, one.name) for one in fields(self)}
        return state | {"means": vars(self.means) | {"lifts": None}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, means=Parameters(**state["means"] | {"lifts": state["terms"].lifts()}))

    @cached_property
    def leave_out(self) -> LeaveOut:
        """The counts as the kernel reads them."""
        lifts, terms = self.means.lifts, self.terms
        rows, dense = lifts.rows - np.int32(lifts.n_shared), np.zeros_like(lifts.dense[lifts.n_shared :])
        counts, holders = np.empty_like(lifts.excess), (terms.indptr, terms.topics)
        spread_counts(*holders, terms.counts, rows, dense, counts)
        cells = lifts.indptr, lifts.topics, counts
        return LeaveOut(rows, dense, holders, *cells, terms.shape, self.masses, self.means.centres, self.centre_masses)


@dataclass(frozen=True)
class SweepStats:
    """What a sweep of the search returns, all in integers. Scores are over the background, in units of `NAT`.

    Attributes:
        counts: each document counts `VOTES` times.
        sizes: (K,) short texts whose likeliest topic this is.
        gains: (K,) the sum of their log likelihoods under an even mixture of all topics.
        scores: (S,) the sum of each source's log likelihoods in their likeliest topics.
        word_scores: (3, V) over the short texts that have a word: their number, weighted lengths and such scores.
    """

    counts: Counts
    sizes: np.ndarray
    gains: np.ndarray
    scores: np.ndarray
    word_scores: np.ndarray

    def __add__(self, other: "SweepStats") -> "SweepStats":
        return SweepStats(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))

    def level(self, prior: Prior, parents: np.ndarray) -> Level:
        """The level that the sweep leaves."""
        gain = float(self.gains.sum() / NAT / max(self.sizes.sum(), 1))
        return Level(self.counts.times(1 / VOTES, np.float32), prior, parents, self.sizes, gain)


@dataclass(frozen=True)
class Search:
    """Where topics are searched for. Each step of the search takes one of these and a level, and returns a level.

    Attributes:
        watch: sees a row for each sweep.
        past: in an update, the stored counts of the first topics, which keep their index. A level's are the batch's.
        above: the levels that the topics lie inside.
        fineness: what the learned β is divided by. A smaller β lets smaller topics live.
        is_bold: whether births try to part a topic by its main word. Among many texts such a part lives on though it
            is nothing new, so a choice of level must follow.
    """

    engine: Engine
    rng: np.random.Generator
    watch: Callable[[TraceRow], None] = lambda row: None
    past: Counts | None = None
    above: Parameters | None = None
    fineness: float = 1.0
    is_bold: bool = False

    @property
    def n_stored(self) -> int:
        """The topics that have a past."""
        return self.past.n_components if self.past else 0

    def weighed(self, level: Level) -> WeightedCounts:
        """The counts that documents are scored against."""
        counts = self.past.widened(level.n_topics) + level.counts if self.past else level.counts
        return WeightedCounts.of(counts, level.prior)

    def sweeps(self, level: Level, n_sweeps: int, hears_sizes: bool = False) -> Level:
        """Rounds of EM. The last but one also fits the prior, as does every third before it.

        EM creeps the same way for many rounds, so each goes on from a little further along the step before it. The last
        does not, since that would flatter its gain.
        """
        earlier = None
        for left in range(n_sweeps, 0, -1):
            ahead = level.counts.beyond(earlier, TUNING.momentum) if earlier and left > 1 else level.counts
            earlier, level = level.counts, replace(level, counts=ahead)
            counts, prior = self.weighed(level), level.prior
            given = self.m_step(level, counts, hears_sizes)
            if left % TUNING.sweeps == 2:
                prior = learn_prior(counts, given.means, prior, self.fineness)
            # The driver's memory is at its peak while the votes come in.
            del counts
            level = self.e_step(given).level(prior, level.parents)
        return level

    def m_step(self, level: Level, counts: WeightedCounts | None = None, hears_sizes: bool = False) -> SweepInput:
        """The parameters that a level's counts imply. Unless it `hears_sizes`, all topics have equal weights.

        In an update the sizes are the batch's, so that a topic which is silent today draws none of its vague texts.
        """
        counts, prior = counts or self.weighed(level), level.prior
        terms, n_sources = LiftTerms.of(counts, prior), len(prior.is_long)
        means = mean_parameters(counts, prior, 1.0, terms=terms)
        means = replace(
            means,
            log_weights=hears_sizes * (log_shares(level.counts.documents, 1.0) + np.log(means.n_topics)),
            word_weights=np.tile(prior.word_weights, (n_sources, 1)),
            log_background=np.empty((n_sources, 0), F32),
            precisions=np.full(n_sources, prior.precision / TUNING.sharpness),
            parents=level.parents,
        )
        masses = (prior.beta * prior.mass + counts.tokens.sum(axis=0)).astype(F32)
        centre_masses = (counts.n_vectors + prior.centre_prior).astype(F32)
        return SweepInput(means, terms, masses, centre_masses, prior.strengths, draws.salt(self.rng), self.above)

    def e_step(self, given: SweepInput) -> SweepStats:
        """Broadcast the parameters, let every document vote in its partition, and sum the votes with treeReduce."""
        stats, means = self.engine.run(vote, given), given.means
        log_likelihood = TUNING.sharpness * (given.strengths * stats.scores).sum() / NAT
        documents = np.round(stats.counts.documents / VOTES)
        self.watch(trace_row("search", log_likelihood, documents, means.is_long, means.is_discriminative))
        return stats


def vote(blocks: Iterable[Block], given: SweepInput) -> SweepStats:
    """An engine's task: let every document vote, and count."""
    n_sources, n_words, n_components, n_dimensions = shape_of(given.means)
    n_after = max(n_components, given.seeds.max(initial=FREE) + 1)
    sizes, gains = np.zeros((2, n_after), np.int64)
    scores, word_scores = np.zeros(n_sources, np.int64), np.zeros((n_words * given.scores_words, 3), np.int64)

    def pick(block: Block) -> np.ndarray:
        documents = weighted(block, given.means)
        votes, best, nats = _vote_on(block, documents, given)
        scores[block.source] += nats[:, 0].sum()
        if not given.means.is_long[block.source]:
            add_up_scores(documents, best, nats, sizes, gains, word_scores)
            if len(given.seeds):
                move_founders(documents, given.seeds, votes)
        return votes

    counts = count(blocks, pick, (n_sources, n_words, n_after, n_dimensions), given.means.lifts)
    return SweepStats(counts, sizes, gains, scores, word_scores.T)


def _vote_on(block: Block, documents: Weighted, given: SweepInput) -> tuple[np.ndarray, ...]:
    """Each document's sorted votes, its likeliest topic, and its score there and under the mixture."""
    means, source, size = given.means, block.source, len(block)
    votes, best, nats = np.empty((size, VOTES), np.int32), np.full(size, FREE, np.int32), np.empty((size, 2), np.int64)
    power = TUNING.long_sharpness if means.is_long[source] else TUNING.sharpness
    own = block.counts, block.vectors, F32(given.strengths[source]), F32(means.precisions[source])
    parents = likeliest(block, given.above) if given.above else None
    for first, scores in topic_scores(block, documents, means, parents=parents):
        leave_out(documents, own, first, given.leave_out, F32(TUNING.margin / power), scores)
        cast_votes(scores, power, block.keys[first:], given.salt, (votes[first:], best[first:], nats[first:]))
    return votes, best, nats
