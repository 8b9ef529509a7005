"""The search for clusters in a sample: start with too many, and join them while they are cheap to join."""

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import entr

from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive.merging import PRICE_LIMIT, Pricer, cheap_pairs
from ddmafs_spark.core.adaptive.prior import SHARPNESS, Prior
from ddmafs_spark.core.adaptive.tally import LEAST_BETA, Lifts, Tally, learn_beta, learn_word_weights
from ddmafs_spark.core.adaptive.votes import MOVING, VOTES, Ballot, Documents, Voters
from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.loop import trace_row
from ddmafs_spark.core.results import TraceRow

# Sweeps before the first merge, and those of them in which all words weigh the same. Fewer leave topics mixed.
FIRST_SWEEPS, UNWEIGHTED_SWEEPS = 20, 8
# Sweeps in which the parts of a split cluster can drift apart.
SPLIT_SWEEPS = 12
# The share of the clusters that one round may remove, among many clusters and among few. Less is slower and safer.
ROUND_SHARES, MANY_CLUSTERS = (0.25, 0.15), 60
# The share of the way to a number asked for that one round may go. Less lets the best merges come first.
APPROACH = 0.25
# The short texts' clarity without the long documents, and the trust that goes with it. Texts that stand alone gain
# little from articles, and lose small topics to them.
CLARITY_ALONE, TRUST = (1.0, 1.5), (1.0, 0.1)

Snapshot = tuple[np.ndarray, int, Voters, Ballot]


class Search:
    """Soft clusters of some documents, and the moves that improve them. Clusters below `n_named` keep their index.

    Attributes:
        tally: the counts of the present votes.
        least_beta, fineness: the least β that is learned, and what it is then divided by. A smaller β lets smaller
            clusters live.
        trace: a row for each sweep.
    """

    def __init__(
        self, blocks: Sequence[Block], prior: Prior, rng: np.random.Generator, n_named: int = 0, learns: bool = True
    ) -> None:
        self.documents, self.rng, self.n_named, self.learns = Documents.of(blocks), rng, n_named, learns
        self.voters = Voters(self.documents, prior)
        self.is_short = ~prior.is_long[self.documents.sources]
        self.ballot = Ballot(np.zeros(len(self.documents), np.int32), *np.zeros((2, len(self.documents))))
        self.trace: list[TraceRow] = []
        self.least_beta, self.fineness = LEAST_BETA, 1.0
        self._clock = time.perf_counter()

    @property
    def prior(self) -> Prior:
        """The prior, with what has been learned of it."""
        return self.voters.prior

    @property
    def n_clusters(self) -> int:
        """All clusters, also those that hold no short text."""
        return self.tally.words.shape[1]

    def short_clusters(self) -> np.ndarray:
        """The cluster of each short text's middle vote."""
        return self.votes[self.is_short, (VOTES - 1) // 2]

    def short_sizes(self) -> np.ndarray:
        """How many short texts have their middle vote in each cluster."""
        return np.bincount(self.short_clusters(), minlength=self.n_clusters)

    def gain(self) -> float:
        """A short text's mean log likelihood under the clusters, over the background, with its own words left out."""
        return float(self.ballot.evidence[self.is_short].sum() / max(self.is_short.sum(), 1))

    def entropy(self) -> float:
        """The nats that it takes to name a short text's cluster."""
        return float(entr(self.short_sizes() / max(self.is_short.sum(), 1)).sum())

    def clarity(self) -> float:
        """The gain for each nat of entropy. Shuffled words give less than 1, and plain topics 2 or more."""
        entropy = self.entropy()
        return self.gain() / entropy if entropy else 0.0

    def n_holding(self) -> int:
        """How many clusters hold a short text."""
        return int(np.count_nonzero(self.short_sizes()))

    def assign(self, votes: np.ndarray, n_clusters: int) -> None:
        """Set the votes, from (D, VOTES) clusters or (D, 1). Pins overrule them."""
        pins = self.documents.pins[:, None]
        votes = np.broadcast_to(np.where(pins == FREE, votes, pins), (len(pins), VOTES))
        self.votes = np.ascontiguousarray(np.sort(votes, axis=1), np.int32)
        self.tally = self.count(n_clusters)

    def count(self, n_clusters: int) -> Tally:
        """Count the present votes. A subclass may add the evidence of documents that are not here."""
        return self.voters.tally(self.votes, n_clusters)

    def random_clusters(self, n_clusters: int) -> np.ndarray:
        """(D, 1) clusters, each drawn from the document's key."""
        return (draws.uniforms(self.documents.keys, draws.salt(self.rng)) * n_clusters).astype(np.int32)[:, None]

    def sweep(self, moving: float = MOVING, learn: bool = False) -> None:
        """Let documents vote again. With `learn`, also fit the prior to the clusters that they voted on."""
        lifts = Lifts.of(self.tally, self.prior)
        self.voters.sweep(self.votes, self.tally, lifts, draws.salt(self.rng), moving, self.ballot)
        if learn and self.learns:
            weights = learn_word_weights(self.tally, lifts, self.prior)
            beta = learn_beta(self.tally, self.prior, self.least_beta) / self.fineness
            self.voters = Voters(self.documents, replace(self.prior, word_weights=weights, beta=beta))
        del lifts  # It is as large as the tally, of which there are about to be two.
        self.tally = self.count(self.n_clusters)
        self._record()

    def settle(self) -> None:
        """Sweep from a random start until clusters have formed."""
        for done in range(FIRST_SWEEPS):
            self.sweep(learn=done >= UNWEIGHTED_SWEEPS and done % 3 == 0)
            if done == UNWEIGHTED_SWEEPS + 2 and self.learns and not self.is_short.all():
                self._learn_trust()

    def split(self) -> None:
        """Deal each cluster's documents out between two, and let them settle."""
        self.assign(self.votes + self.n_clusters * self.random_clusters(2), 2 * self.n_clusters)
        for done in range(SPLIT_SWEEPS):
            self.sweep(learn=done % 4 == 3)

    def coarsen(self, target: int | None = None, limit: float = np.inf) -> None:
        """Merge while it is cheap, or until `target` clusters hold short texts; and on, to at most `limit` in all."""
        while self.merge_round(target, limit):
            pass

    def merge_round(self, target: int | None, limit: float = np.inf) -> bool:
        """One round of `coarsen`, and the sweeps after it. False if nothing was merged."""
        into = self._plan_merges(target, limit)
        kept, renumbered = np.unique(into, return_inverse=True)
        if len(kept) == len(into):
            return False
        self.assign(renumbered[self.votes], len(kept))
        self.sweep()
        self.sweep(learn=True)
        self.sweep(moving=1.0)
        return True

    def snapshot(self) -> Snapshot:
        """What `restore` needs to come back here."""
        return self.votes.copy(), self.n_clusters, self.voters, copy.deepcopy(self.ballot)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot. The trace and the random numbers go on."""
        votes, n_clusters, self.voters, self.ballot = snapshot
        self.assign(votes, n_clusters)

    def _learn_trust(self) -> None:
        prior = self.prior
        self._adopt(replace(prior, trust=0.0))
        lifts = Lifts.of(self.tally, self.prior)
        self.voters.sweep(self.votes.copy(), self.tally, lifts, draws.salt(self.rng), 1.0, self.ballot)
        self._adopt(replace(prior, trust=float(np.interp(self.clarity(), CLARITY_ALONE, TRUST))))

    def _adopt(self, prior: Prior) -> None:
        self.voters = Voters(self.documents, prior)
        self.tally = self.count(self.n_clusters)

    def _plan_merges(self, target: int | None, limit: float) -> np.ndarray:
        """The cluster that each becomes part of in this round."""
        into, left, holds_short = np.arange(self.n_clusters), self.n_clusters, self.short_sizes() > 0
        # Where the clusters explain little, every merge is cheap, and a fixed limit would leave one cluster.
        dearest = PRICE_LIMIT * min(self.clarity(), 1)
        most = left * ROUND_SHARES[left <= MANY_CLUSTERS]
        if target is not None:
            most = min(most, (left - target) * APPROACH)
        pairs = cheap_pairs(self._prices(), self.tally.documents.sum(axis=0), self.n_named)
        for kept, gone, price in islice(pairs, max(1, int(most))):
            is_wanted = price < dearest if target is None else holds_short.sum() > target
            if not is_wanted and left <= limit:
                break
            into[into == gone], left = kept, left - 1
            holds_short[kept], holds_short[gone] = holds_short[kept] | holds_short[gone], False
        return into

    def _prices(self) -> np.ndarray:
        prices = Pricer(self.tally, self.prior).prices()
        if self.prior.trust < 1:
            # Short texts that stand alone have a veto, so that articles do not join what they tell apart.
            alone = Voters(self.documents, replace(self.prior, trust=0.0))
            theirs = Pricer(alone.tally(self.votes, self.n_clusters), alone.prior).prices()
            prices = np.where(theirs > 0, np.maximum(prices, theirs), prices)
        return prices

    def _record(self) -> None:
        prior, now = self.prior, time.perf_counter()
        log_likelihood = SHARPNESS * (prior.strengths[self.documents.sources] * self.ballot.score).sum()
        every_word = np.ones(len(prior.word_weights), bool)
        row = trace_row(0, "search", log_likelihood, self.tally.documents.round(), prior.is_long, every_word)
        self.trace.append(replace(row, seconds=now - self._clock))
        self._clock = now
