"""The search's sweep. Each document casts a few votes for topics, and is scored with its own words left out.

A document's last votes are not stored anywhere. It cannot have given a topic more than the least count that any of its
words has there, so that much is left out of every topic that has all of its words. This keeps a sweep a pure function
of the broadcast, which any engine can run over any number of documents.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import numpy as np

from ddmafs_spark.core.adaptive.posterior_mean import mean_parameters
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.adaptive.tuning import TUNING
from ddmafs_spark.core.arithmetic import F32, log
from ddmafs_spark.core.counts import count, shape_of
from ddmafs_spark.core.data import FREE, UNIT, Block
from ddmafs_spark.core.draws import uniform
from ddmafs_spark.core.evidence import Evidence
from ddmafs_spark.core.jit import compiled, first_of, inlined, largest, prefetch
from ddmafs_spark.core.kernel import ONE, Weighted, cast, topic_scores, weigh, weighted
from ddmafs_spark.core.labels import likeliest
from ddmafs_spark.core.lifts import csr_arrays
from ddmafs_spark.core.results import Parameters

# Votes for each document. More keep more of its doubt in the counts, and cost more to count.
VOTES = 4
# Nats are summed as whole multiples of one over this, so that the order of a sum does not matter.
NAT = 1024
# A topic that scores this many nats below the best one would get no vote even with the document's words left in.
HOPELESS = 4.0
# Up to this many topics are quicker to look at one by one than all are in one pass.
FEW_TOPICS = 16


class LeaveOut(NamedTuple):
    """What it takes to leave a document out of a topic: a `Tally` and its prior, as the kernel reads them.

    The counts are CSR arrays. Those of frequent words are also in `dense`, at their `rows`; the others' rows are -1.
    """

    rows: np.ndarray
    dense: np.ndarray
    indptr: np.ndarray
    topics: np.ndarray
    counts: np.ndarray
    shape: np.ndarray
    masses: np.ndarray
    centres: np.ndarray
    centre_masses: np.ndarray


@dataclass(frozen=True)
class Ballot:
    """What a sweep of the search broadcasts.

    Attributes:
        means: the posterior means, with no power on the likelihood.
        strengths: (S,) what a document of each source has counted for.
        seeds: (V,) the topic that a short text with this word founds, or `FREE`. Empty if there are no births.
        above, parents: for a level below others, those, and each topic's parent in the last of them. A document then
            votes among the children of its topic there.
        sharpness: the power of a short text's likelihood.
    """

    means: Parameters
    leave_out: LeaveOut
    strengths: np.ndarray
    salt: np.uint64
    seeds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    above: Parameters | None = None
    parents: np.ndarray | None = None
    sharpness: float = field(default_factory=lambda: TUNING.sharpness)

    @classmethod
    def of(cls, tally: Tally, prior: Prior, salt: np.uint64, hears_sizes: bool = False) -> "Ballot":
        """Prepare a sweep against these counts. Unless it `hears_sizes`, all topics have equal weights."""
        means, n_sources = mean_parameters(tally, prior, 1.0), len(prior.is_long)
        means = replace(
            means,
            log_weights=hears_sizes * (means.log_weights + np.log(means.n_topics)) / TUNING.sharpness,
            word_weights=np.tile(prior.word_weights, (n_sources, 1)),
            log_background=np.empty((n_sources, 0), F32),
            precisions=np.full(n_sources, prior.precision / TUNING.sharpness),
        )
        masses = prior.beta * prior.mass + tally.tokens.sum(axis=0)
        sizes = (one.astype(F32) for one in (prior.beta * prior.shape, masses))
        centres = means.centres, (tally.n_vectors + prior.centre_prior).astype(F32)
        rows = np.maximum(means.lifts.rows - means.lifts.n_shared, -1).astype(np.int32)
        dense = tally.words[rows >= 0].toarray()
        leave_out = LeaveOut._make((rows, dense, *csr_arrays(tally.words)[1:], *sizes, *centres))
        return cls(means, leave_out, prior.strengths, salt)


@dataclass(frozen=True)
class Votes:
    """What a sweep of the search returns, all in integers. Scores are over the background, in units of `NAT`.

    Attributes:
        counts: each document counts `VOTES` times, and a pinned one twice that, to give the user's few labels pull.
        sizes: (K,) short texts whose likeliest topic this is.
        gains: (K,) the sum of their log likelihoods under an even mixture of all topics.
        scores: (S,) the sum of each source's log likelihoods in their likeliest topics.
        word_scores: (3, V) over the short texts that have a word: their number, weighted lengths and such scores.
    """

    counts: Evidence
    sizes: np.ndarray
    gains: np.ndarray
    scores: np.ndarray
    word_scores: np.ndarray

    def __add__(self, other: "Votes") -> "Votes":
        return Votes(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))


def vote(blocks: Iterable[Block], ballot: Ballot) -> Votes:
    """An engine's task: let every document vote, and count."""
    n_sources, n_words, n_components, n_dimensions = shape_of(ballot.means)
    n_after = max(n_components, ballot.seeds.max(initial=FREE) + 1)
    sizes, gains = np.zeros((2, n_after), np.int64)
    scores, word_scores = np.zeros(n_sources, np.int64), np.zeros((n_words, 3), np.int64)

    def pick(block: Block) -> np.ndarray:
        documents = weighted(block, ballot.means)
        votes, best, nats = _vote_on(block, documents, ballot)
        scores[block.source] += nats[:, 0].sum()
        if not ballot.means.is_long[block.source]:
            _describe(documents, best, nats, sizes, gains, word_scores)
            if len(ballot.seeds):
                _found(documents, ballot.seeds, votes)
        is_pinned = block.pins != FREE
        if not is_pinned.any():
            return votes
        return np.where(
            is_pinned[:, None], block.pins[:, None], np.pad(votes, ((0, 0), (0, VOTES)), constant_values=-1)
        )

    counts = count(blocks, pick, (n_sources, n_words, n_after, n_dimensions))
    return Votes(counts, sizes, gains, scores, word_scores.T)


def _vote_on(block: Block, documents: Weighted, ballot: Ballot) -> tuple[np.ndarray, ...]:
    """Each document's sorted votes, its likeliest topic, and its score there and under the mixture."""
    means, source = ballot.means, block.source
    votes, best, nats = np.empty((len(block), VOTES), np.int32), block.pins.copy(), np.empty((len(block), 2), np.int64)
    power = TUNING.long_sharpness if means.is_long[source] else ballot.sharpness
    own = block.counts.astype(F32), block.vectors, F32(ballot.strengths[source]), F32(means.precisions[source])
    parent = likeliest(replace(block, pins=np.full_like(best, FREE)), ballot.above).component if ballot.above else None
    for first, scores in topic_scores(block, documents, means):
        if parent is not None:
            np.putmask(scores, parent[first : first + len(scores), None] != ballot.parents, -np.inf)
        _leave_out(documents, own, first, ballot.leave_out, F32(HOPELESS / power), scores)
        out = votes[first:], best[first:], nats[first:]
        _cast_votes(scores, power, block.keys[first:], ballot.salt, out)
    return votes, best, nats


@compiled
def _leave_out(documents: Weighted, own: tuple, first: int, tally: LeaveOut, margin: F32, scores: np.ndarray) -> None:
    """Take each document out of its scores, and charge for the room that its words would take in a topic."""
    indptr, words, weights, lengths = documents
    counts, vectors, strength, precision = own
    rows, dense, cells, topics, table, shape, masses, centres, centre_masses = tally
    crowded = F32(1) / masses
    most = np.diff(indptr[first : first + len(scores) + 1]).max() + 8
    held, priors, kept = np.ones(most, F32), np.ones(most, F32), np.ones(most, F32)
    bests = _charge_for_room(documents, first, crowded, scores)
    for at in range(len(scores)):
        d, ahead = first + at, min(at + 2, len(scores) - 1)
        for i in range(np.uint64(indptr[first + ahead]), np.uint64(indptr[first + ahead + 1])):
            v = np.uint32(words[i])
            if rows[v] >= 0:
                prefetch(dense, rows[v] * len(masses) + bests[ahead])
            else:
                prefetch(topics, cells[v])
                prefetch(table, cells[v])
        start, n, length = np.uint64(indptr[d]), np.uint64(indptr[d + 1] - indptr[d]), lengths[d]
        if n == 0:
            continue
        crowding = _crowding(length, n)
        rarest, fewest = np.uint32(0), len(masses) + 1
        for i in range(start, start + n):
            v = np.uint32(words[i])
            found = cells[v + np.uint32(1)] - cells[v]
            rarest, fewest = (v, found) if found < fewest else (rarest, fewest)
        # The likeliest topic goes first, since it sets the bar that spares most others.
        likeliest, bar = np.uint32(bests[at]), F32(-np.inf)
        for turn in range(-1, fewest):
            if turn == 0 and fewest > FEW_TOPICS and _n_above(scores[at], bar) == 1:
                break
            k = likeliest if turn < 0 else np.uint32(topics[np.uint32(cells[rarest] + turn)])
            if scores[at, k] <= bar or (turn >= 0 and k == likeliest):
                continue
            share = strength
            # The rarer words come last in a document, and are the likeliest to rule a topic out.
            for back in range(n):
                j = np.uint64(n - np.uint64(1) - np.uint64(back))
                v = np.uint32(words[start + j])
                if rows[v] >= 0:
                    held[j] = dense[np.uint32(rows[v]), k]
                else:
                    low, left = np.uint32(cells[v]), np.uint32(cells[v + np.uint32(1)] - cells[v])
                    while left > 1:
                        half = np.uint32(left >> np.uint32(1))
                        low = np.uint32(low + half * np.uint32(topics[np.uint32(low + half)] <= k))
                        left = np.uint32(left - half)
                    held[j] = table[low] if left and topics[low] == k else F32(0)
                if held[j] < share * counts[start + j]:
                    share = held[j] / counts[start + j]
                    if share <= 0:
                        break
                priors[j] = shape[v]
            if share > 0:
                for w in range(n):
                    kept[w] = max(held[w] - share * counts[start + w], F32(0))
                # A few more than are needed, so that one pass of vector instructions does a short text.
                for w in range((n + np.uint64(7)) & ~np.uint64(7)):
                    kept[w] = log((abs(kept[w]) + priors[w]) / (held[w] + priors[w]))
                growth = masses[k] / max(masses[k] - share * length, F32(1e-6) * masses[k])
                change = length * log(growth) + crowding * crowded[k] * (F32(1) - growth)
                for w in range(n):
                    change += weights[start + w] * kept[w]
                if precision > 0:
                    change += precision * _vector_change(vectors[d], centres[k], share, centre_masses[k])
                scores[at, k] += change
            bar = max(bar, scores[at, k] - margin)


@compiled
def _charge_for_room(documents: Weighted, first: int, crowded: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Returns each document's best topic after that."""
    bests = np.empty(len(scores), np.int32)
    for at in range(len(scores)):
        d, row = first + at, scores[at]
        crowding = _crowding(documents.lengths[d], max(documents.indptr[d + 1] - documents.indptr[d], 1))
        for k in range(len(row)):
            row[k] -= crowding * crowded[k]
        bests[at] = first_of(row, largest(row))
    return bests


@inlined
def _crowding(length: F32, n_words: int) -> F32:
    return length * length * (F32(n_words) - F32(1)) / (F32(2) * F32(n_words))


@inlined
def _n_above(values: np.ndarray, bar: F32) -> np.int32:
    n = np.int32(0)
    for k in range(len(values)):
        n = np.int32(n + np.int32(values[k] > bar))
    return n


@compiled
def _vector_change(vector: np.ndarray, centre: np.ndarray, share: F32, mass: F32) -> F32:
    """What e · μ − |μ|² / 2 gains when a share of e is taken out of μ."""
    distance, bits = np.int32(0), np.int32(0)
    for e in range(len(vector)):
        # Whole numbers, so that the sums can be vectorised.
        gap = np.int32(np.int32(vector[e]) * np.int32(8) - np.int32(centre[e] * F32(8 * UNIT)))
        distance, bits = np.int32(distance + gap * gap), np.int32(bits | vector[e])
    growth = mass / max(mass - share, F32(0.5) * mass)
    return F32(distance) * F32(0.5 / (8 * UNIT) ** 2) * (F32(1) - growth * growth) if bits else F32(0)


@compiled
def _cast_votes(
    scores: np.ndarray, power: float, keys: np.ndarray, salt: np.uint64, out: tuple[np.ndarray, ...]
) -> None:
    """Place the votes at even steps through the cumulative weights, which leaves less noise than separate draws."""
    votes, best, nats = out
    n_components = scores.shape[1]
    weights = np.empty(n_components, np.int32)
    for d in range(len(scores)):
        row = scores[d]
        top, total = largest(row), weigh(row, 1 / power, weights)
        best[d] = first_of(row, top) if best[d] == FREE else best[d]
        nats[d, 0], nats[d, 1] = NAT * top, NAT * (top + log(total / ONE / n_components) / power)
        cast(weights, np.int64(uniform(keys[d], salt) * (total // VOTES)), total // VOTES, votes[d])


@compiled
def _describe(
    documents: Weighted, best: np.ndarray, nats: np.ndarray, sizes: np.ndarray, gains: np.ndarray, by_word: np.ndarray
) -> None:
    for d in range(len(best)):
        sizes[best[d]] += 1
        gains[best[d]] += nats[d, 1]
        length = np.int64(NAT * documents.lengths[d])
        for i in range(documents.indptr[d], documents.indptr[d + 1]):
            v = np.uint32(documents.words[i])
            by_word[v, 0] += 1
            by_word[v, 1] += length
            by_word[v, 2] += nats[d, 0]


@compiled
def _found(documents: Weighted, seeds: np.ndarray, votes: np.ndarray) -> None:
    """Give all votes of a text that has seed words to the first of their topics."""
    for d in range(len(votes)):
        topic = FREE
        for i in range(documents.indptr[d], documents.indptr[d + 1]):
            seeded = seeds[documents.words[i]]
            topic = seeded if seeded != FREE and (topic == FREE or seeded < topic) else topic
        if topic != FREE:
            votes[d] = topic
