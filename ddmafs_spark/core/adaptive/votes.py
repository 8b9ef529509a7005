"""The search's sweep. Each document casts a few votes for clusters, and is scored with its own votes left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ddmafs_spark.core.adaptive.prior import SHARPNESS, Prior
from ddmafs_spark.core.adaptive.tally import Lifts, Tally
from ddmafs_spark.core.arithmetic import F32, log
from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.draws import uniform
from ddmafs_spark.core.jit import compiled, inlined, largest
from ddmafs_spark.core.kernel import score, weigh
from ddmafs_spark.core.threads import share_documents

# Votes for each document. More keep more of its doubt in the counts, and cost more to count.
VOTES = 4
# The share of documents that vote again in a sweep. If all did, two clusters could trade places for ever.
MOVING = 0.7
# The power of a long document's likelihood. Its words are far from independent, and at 1 it would never move.
LONG_SHARPNESS = 0.2
# How many documents a pinned one counts for. More gives the user's few labels more pull.
PIN_STRENGTH = 2.0


@dataclass(frozen=True)
class Documents:
    """The documents of all sources, as one set of CSR arrays. The fields are those of `Block`, with a source each."""

    indptr: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    sources: np.ndarray
    keys: np.ndarray
    pins: np.ndarray

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "Documents":
        """The blocks, end to end."""
        indptr = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]).cumsum().astype(np.int64)
        sources = np.repeat([block.source for block in blocks], [len(block) for block in blocks]).astype(np.int32)
        words, counts, keys, pins = (
            np.concatenate([getattr(block, name) for block in blocks]) for name in ("words", "counts", "keys", "pins")
        )
        return cls(indptr, words, counts.astype(F32), sources, keys, pins)

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Ballot:
    """What a sweep learned of each document that moved, with its own votes left out.

    Attributes:
        best: (D,) its likeliest cluster.
        score: (D,) its weighted log likelihood there, less that under the background.
        evidence: (D,) the same under an even mixture of all clusters.
    """

    best: np.ndarray
    score: np.ndarray
    evidence: np.ndarray


class Voters:
    """Documents, weighed under a prior. Votes are a (D, VOTES) int32 array of clusters, sorted in each row."""

    def __init__(self, documents: Documents, prior: Prior) -> None:
        self.documents, self.prior = documents, prior
        self.weighted = documents.counts * prior.word_weights[documents.words]
        self.lengths = np.add.reduceat(self.weighted, documents.indptr[:-1])
        self.strengths = np.where(documents.pins == FREE, prior.strengths[documents.sources], PIN_STRENGTH).astype(F32)

    def tally(self, votes: np.ndarray, n_clusters: int) -> Tally:
        """Count the words under the votes."""
        documents, (n_sources, n_words) = self.documents, self.prior.word_counts.shape
        tally = Tally(np.zeros((n_words, n_clusters), F32), *np.zeros((2, n_sources, n_clusters)))
        arrays = documents.indptr, documents.words, documents.counts, documents.sources, self.lengths, self.strengths
        _count(arrays, votes, tally.words, tally.tokens, tally.documents)
        return tally

    def sweep(self, votes: np.ndarray, tally: Tally, lifts: Lifts, salt: np.uint64, moving: float, out: Ballot) -> None:
        """Let a share of the documents vote again, in place."""
        documents, prior = self.documents, self.prior
        scoring = documents.indptr, documents.words, self.weighted, self.lengths, lifts.log_lift
        masses = prior.mass + tally.tokens.sum(axis=0)
        own = documents.counts, self.strengths, tally.words, prior.shape.astype(F32), masses.astype(F32)
        powers = np.where(prior.is_long, LONG_SHARPNESS, SHARPNESS)
        sources = documents.sources, lifts.log_normalisers.astype(F32), powers
        results = out.best, out.score, out.evidence
        work = partial(_sweep, scoring, own, sources, documents.keys, documents.pins, salt, moving, votes, results)
        share_documents(work, documents.indptr)


@inlined
def _run_end(votes: np.ndarray, d: int, first: int) -> int:
    end = first + 1
    while end < votes.shape[1] and votes[d, end] == votes[d, first]:
        end += 1
    return end


@compiled
def _count(
    arrays: tuple[np.ndarray, ...], votes: np.ndarray, table: np.ndarray, tokens: np.ndarray, sizes: np.ndarray
) -> None:
    indptr, words, counts, sources, lengths, strengths = arrays
    for d in range(len(votes)):
        first = 0
        while first < votes.shape[1]:
            k, end = np.uint32(votes[d, first]), _run_end(votes, d, first)
            share, first = F32((end - first) / votes.shape[1]), end
            sizes[sources[d], k] += share
            share *= strengths[d]
            tokens[sources[d], k] += share * lengths[d]
            for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
                table[np.uint32(words[i]), k] += share * counts[i]


@inlined
def _leave_out(
    scoring: tuple[np.ndarray, ...], own: tuple[np.ndarray, ...], votes: np.ndarray, d: int, scores: np.ndarray
) -> None:
    """Take document d's votes out of its scores, and charge for the room that its words would take in a cluster."""
    indptr, words, weighted, lengths, _ = scoring
    counts, strengths, table, shape, masses = own
    length, n_words = lengths[d], F32(indptr[d + 1] - indptr[d])
    crowding = length * length * (n_words - F32(1)) / (F32(2) * n_words)
    for j in range(len(scores)):
        scores[j] -= crowding / masses[j]
    first = 0
    while first < votes.shape[1]:
        k, end = np.uint32(votes[d, first]), _run_end(votes, d, first)
        share, first = F32((end - first) / votes.shape[1]) * strengths[d], end
        growth = masses[k] / max(masses[k] - share * length, F32(1e-6) * masses[k])
        change = length * log(growth) + crowding / masses[k] * (F32(1) - growth)
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            v = np.uint32(words[i])
            change += weighted[i] * log(
                (max(table[v, k] - share * counts[i], F32(0)) + shape[v]) / (table[v, k] + shape[v])
            )
        scores[k] += change


@compiled
def _cast(weights: np.ndarray, total: int, offset: float, votes: np.ndarray, d: int) -> None:
    """Place the votes at even steps through the cumulative weights, which leaves less noise than separate draws."""
    step = total // votes.shape[1]
    left, cast = np.int64(offset * step), 0
    for k in range(len(weights)):
        left -= weights[k]
        while left < 0:
            votes[d, cast] = k
            cast += 1
            if cast == votes.shape[1]:
                return
            left += step


@compiled
def _sweep(
    scoring: tuple[np.ndarray, ...],
    own: tuple[np.ndarray, ...],
    by_source: tuple[np.ndarray, ...],
    keys: np.ndarray,
    pins: np.ndarray,
    salt: np.uint64,
    moving: float,
    votes: np.ndarray,
    results: tuple[np.ndarray, ...],
    first: int,
    last: int,
) -> None:
    (sources, log_normalisers, powers), (best, best_score, evidence) = by_source, results
    n_clusters = log_normalisers.shape[1]
    scores, weights, flat = np.empty(n_clusters, F32), np.empty(n_clusters, np.int32), np.zeros(n_clusters, F32)
    for d in range(first, last):
        draw = uniform(keys[d], salt) / moving
        if draw >= 1:
            continue
        score(
            (scoring[0], scoring[1], scoring[2], scoring[3], scoring[4], flat, log_normalisers[sources[d]]), d, scores
        )
        _leave_out(scoring, own, votes, d, scores)
        power, top, k = powers[sources[d]], largest(scores), 0
        total = weigh(scores, 1 / power, weights)
        while k < n_clusters - 1 and scores[k] < top:
            k += 1
        best[d], best_score[d] = k if pins[d] == FREE else pins[d], top
        evidence[d] = top + log(total / weights[k] / n_clusters) / power
        if pins[d] == FREE:
            _cast(weights, total, draw, votes, d)
