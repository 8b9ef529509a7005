"""Parameters that are posterior means: what the search scores by, where the exact sweeps start, and what they leave."""

import numpy as np

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.arithmetic import F32, log
from ddmafs_spark.core.jit import compiled
from ddmafs_spark.core.lifts import Lifts, csr_arrays, log_normalisers
from ddmafs_spark.core.results import Parameters

# A word that one in this many topics has gets a dense row, which is read several times faster a cell.
DENSE_FROM = 8


def mean_parameters(tally: Tally, prior: Prior, alpha: float, gamma: np.ndarray | None = None) -> Parameters:
    """The means that some counts imply. γ says which words place a long document, and by default all do.

    The lifts take every count all the same. A rare word has too few to earn its γ, and the short texts need them most.
    """
    gamma = np.ones(len(prior.word_weights), bool) if gamma is None else gamma
    is_open, lifts = gamma | ~prior.is_long[:, None], _mean_lifts(tally, prior)
    sizes = tally.documents + alpha / tally.documents.shape[1]
    return Parameters(
        lifts,
        prior.log_background,
        log_normalisers(lifts, prior.backgrounds, is_open),
        np.log(sizes / sizes.sum(axis=1, keepdims=True)),
        gamma,
        prior.is_long,
        prior.source_weights,
        (tally.vector_sums / (tally.n_vectors + prior.centre_prior)[:, None]).astype(F32),
        prior.precision * prior.strengths,
    )


def _mean_lifts(tally: Tally, prior: Prior) -> Lifts:
    """r = (N + b) / (m · (B + Σ_s ρ · T)), in which a word with no count takes the mean ρ of its bin."""
    n_topics, indptr, topics, counts = csr_arrays(tally.words)
    bin_ratios = prior.bin_ratios
    is_dense, n_shared = np.diff(indptr) * DENSE_FROM >= n_topics, bin_ratios.shape[1]
    lifts = Lifts(
        np.where(is_dense, n_shared + np.cumsum(is_dense) - 1, prior.bins).astype(np.int32),
        np.where(is_dense, 0, np.log(prior.shape / (prior.frequency * prior.mass))).astype(F32),
        np.empty((n_shared + np.count_nonzero(is_dense), n_topics), F32),
        n_shared,
        np.r_[0, np.cumsum(np.diff(indptr) * ~is_dense)].astype(np.int32),
        *(np.empty(np.diff(indptr)[~is_dense].sum(), kind) for kind in (np.int32, F32)),
    )
    mass = prior.beta * prior.mass
    lifts.dense[:n_shared] = -np.log1p((bin_ratios[:, :, None] * tally.tokens[:, None]).sum(axis=0) / mass)
    by_word = prior.beta * prior.shape, prior.frequency, prior.ratios.T
    arrays = (np.ascontiguousarray(one, F32) for one in (*by_word, tally.tokens))
    _fill(indptr, topics, counts, *arrays, F32(mass), lifts)
    return lifts


@compiled
def _fill(
    indptr: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    shape: np.ndarray,
    frequency: np.ndarray,
    ratios: np.ndarray,
    tokens: np.ndarray,
    mass: F32,
    lifts: Lifts,
) -> None:
    n_topics = tokens.shape[1]
    dense, above, below = lifts.dense, np.empty(n_topics, F32), np.empty(n_topics, F32)
    for v in range(len(shape)):
        row, first, n = lifts.rows[v], indptr[v], indptr[v + 1] - indptr[v]
        if row >= lifts.n_shared:
            for k in range(n_topics):
                above[k], below[k] = shape[v], mass
            for cell in range(first, first + n):
                above[np.uint32(topics[cell])] += counts[cell]
            for s in range(len(tokens)):
                for k in range(n_topics):
                    below[k] += ratios[v, s] * tokens[s, k]
            for k in range(n_topics):
                dense[row, k] = log(above[k] / (frequency[v] * below[k]))
            continue
        at = lifts.indptr[v]
        for j in range(n):
            own = np.uint32(topics[first + j])
            above[j], below[j] = counts[first + j] + shape[v], mass
            for s in range(len(tokens)):
                below[j] += ratios[v, s] * tokens[s, own]
        for j in range(n):
            above[j] = log(above[j] / (frequency[v] * below[j])) - lifts.offsets[v]
        for j in range(n):
            own = np.uint32(topics[first + j])
            lifts.topics[at + j], lifts.excess[at + j] = own, above[j] - dense[row, own]
