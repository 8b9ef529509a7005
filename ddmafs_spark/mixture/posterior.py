"""What some counts imply: the posterior means of the parameters, and the prior that fits them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.kernels.arithmetic import F32
from ddmafs_spark.kernels.lifts import Lifts, fill_lifts, log_normalisers, word_information
from ddmafs_spark.kernels.scoring import UNIT
from ddmafs_spark.kernels.sparse import csr_arrays
from ddmafs_spark.mixture.counts import narrow
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.prior import Prior, WeightedCounts
from ddmafs_spark.mixture.tuning import TUNING

# A word that one in this many topics has gets a dense row, which is read several times faster a cell.
DENSE_FROM = 8


@dataclass(frozen=True)
class LiftTerms:
    """r = (N + b) / (m · (B + Σ_s ρ · T)), in which a word with no count takes the mean ρ of its bin.

    What takes NumPy's logarithms is worked out once, since those may differ between the processors of a cluster.

    Attributes:
        indptr, topics, counts: N, as `csr_arrays` gives it.
        shape, frequency, ratios, tokens, mass: b, m, (V, S) ρ, T and B, in float32.
        rows, offsets, shared: those of the `Lifts`, and their shared rows.
    """

    indptr: np.ndarray
    topics: np.ndarray
    counts: np.ndarray
    shape: np.ndarray
    frequency: np.ndarray
    ratios: np.ndarray
    tokens: np.ndarray
    mass: F32
    rows: np.ndarray
    offsets: np.ndarray
    shared: np.ndarray

    @classmethod
    def of(cls, counts: WeightedCounts, prior: Prior) -> "LiftTerms":
        """Those of some counts."""
        n_topics, indptr, topics, cells = csr_arrays(counts.words)
        is_dense, bin_ratios, mass = np.diff(indptr) * DENSE_FROM >= n_topics, prior.bin_ratios, prior.beta * prior.mass
        terms = prior.beta * prior.shape, prior.frequency, prior.ratios.T, counts.tokens
        shape, frequency, ratios, tokens = (np.ascontiguousarray(one, F32) for one in terms)
        rows = np.where(is_dense, bin_ratios.shape[1] + np.cumsum(is_dense) - 1, prior.bins).astype(np.int32)
        offsets = np.where(is_dense, 0, np.log(prior.shape / (prior.frequency * prior.mass))).astype(F32)
        shared = -np.log1p((bin_ratios[:, :, None] * counts.tokens[:, None]).sum(axis=0) / mass).astype(F32)
        return cls(indptr, topics, cells, shape, frequency, ratios, tokens, F32(mass), rows, offsets, shared)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"topics": narrow(self.topics)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, topics=state["topics"].astype(np.int32))

    def lifts(self) -> Lifts:
        """The same on every machine, to the last bit."""
        (n_shared, n_topics), is_shared = self.shared.shape, self.rows < len(self.shared)
        indptr = np.r_[0, np.cumsum(np.diff(self.indptr) * is_shared)].astype(np.int32)
        dense = np.empty((n_shared + np.count_nonzero(~is_shared), n_topics), F32)
        dense[:n_shared] = self.shared
        cells = indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], F32)
        lifts = Lifts(self.rows, self.offsets, dense, n_shared, *cells)
        by_word = self.shape, self.frequency, self.ratios
        fill_lifts(self.indptr, self.topics, self.counts, *by_word, self.tokens, self.mass, lifts)
        return lifts


def mean_parameters(
    counts: WeightedCounts, prior: Prior, alpha: float, gamma: np.ndarray | None = None, terms: LiftTerms | None = None
) -> Parameters:
    """The means that some counts imply. γ says which words place a long document, and by default all do.

    The lifts take every count all the same. A rare word has too few to earn its γ, and the short texts need them most.
    A caller that has their `terms` already may give them.
    """
    gamma = np.ones(len(prior.word_weights), bool) if gamma is None else gamma
    is_open, lifts = gamma | ~prior.is_long[:, None], (terms or LiftTerms.of(counts, prior)).lifts()
    return Parameters(
        lifts,
        prior.log_background,
        log_normalisers(lifts, prior.backgrounds, is_open),
        log_shares(counts.documents, alpha),
        gamma,
        prior.is_long,
        prior.source_weights,
        (counts.vector_sums / (counts.n_vectors + prior.centre_prior)[:, None]).astype(F32),
        prior.precision * prior.strengths,
    )


def log_shares(documents: np.ndarray, alpha: float) -> np.ndarray:
    """(S, K) the log of θ's mean, from each source's documents in each topic."""
    sizes = documents + alpha / documents.shape[1]
    return np.log(sizes / sizes.sum(axis=1, keepdims=True))


def temperatures(is_long: np.ndarray) -> np.ndarray:
    """(S,) what each source's scores are divided by to give probabilities."""
    return np.where(is_long, TUNING.long_temperature, TUNING.temperature)


def learn_prior(counts: WeightedCounts, means: Parameters, prior: Prior, fineness: float = 1.0) -> Prior:
    """From one level's counts and their posterior means. β is divided by `fineness`, which lets smaller topics live."""
    prior = replace(
        prior, word_weights=_word_weights(counts, means, prior), beta=fitting_beta(counts, prior) / fineness
    )
    return learn_vectors(counts, prior) if counts.vector_sums.size else prior


def fitting_beta(counts: WeightedCounts, prior: Prior) -> float:
    """The β at which the prior weighs a set share of the mean topic."""
    least = min(TUNING.least_beta, TUNING.most_smoothing * _concentration(counts, prior) / prior.mass)
    return float(np.clip(TUNING.prior_share * counts.tokens.sum(axis=0).mean() / prior.mass, least, 1))


def learn_vectors(counts: WeightedCounts, prior: Prior) -> Prior:
    """Set τ and n0 from how far the topics' centres lie apart, beyond what chance gives.

    That spread is the prior variance of a centre. Vectors that have nothing to do with the topics leave none, so their
    centres shrink to the origin and they count for nothing.
    """
    if not (counts.n_vectors > 1).any():
        return prior
    products, n_pairs = _pairs_within(counts.vector_sums, counts.n_vectors)
    spread = float(np.clip(max(products / n_pairs, prior.least_spread), 1e-4, 0.9))
    precision = prior.precision or min(counts.vector_sums.shape[1], TUNING.vector_dimensions)
    return replace(prior, precision=precision, centre_prior=(1 - spread) / spread)


def spread_by_words(texts: Sequence[Block], n_words: int) -> float:
    """How alike the vectors of texts that share a word are. Those of a topic are at least that.

    Tiny topics cannot show it themselves, since a text's votes are spread over several. With next to no pairs it is ½.
    """
    if not texts[0].vectors.shape[1]:
        return 0.0
    has_word = sp.vstack([block.matrix(n_words) > 0 for block in texts]).T.astype(np.float64)
    vectors = np.vstack([block.vectors for block in texts])
    products, n_pairs = _pairs_within(has_word @ vectors / UNIT, has_word @ vectors.any(axis=1))
    return (products + TUNING.few_texts / 2) / (n_pairs + TUNING.few_texts)


def _pairs_within(sums: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """The sum of the cosines of two vectors of one group, and their number. A group weighs as much as its size."""
    sums, sizes = sums[sizes > 1], sizes[sizes > 1]
    return float(((np.square(sums).sum(axis=1) - sizes) / sizes).sum()), float((sizes - 1).sum())


def _concentration(counts: WeightedCounts, prior: Prior) -> float:
    """The prior's mass M at which topics of these sizes would have as many different words as they do.

    A topic of T words then has about M · log(1 + T / M). A topic that keeps to a few words gives a small mass.
    """
    different = (counts.words.minimum(1).T @ prior.word_weights.astype(np.float64)).sum()
    masses = np.geomspace(1, 10**6, 121)
    expected = masses * np.log1p(counts.tokens.sum(axis=0) / masses[:, None]).sum(axis=1)
    return float(masses[min(np.searchsorted(expected, different), len(masses) - 1)])


def _word_weights(counts: WeightedCounts, means: Parameters, prior: Prior) -> np.ndarray:
    """Weigh each word by the root of what it tells of a document's topic, beyond what the document's source tells.

    Without that condition, the words that mark a source would weigh most, and the topics would become the sources.
    """
    shares = (counts.tokens + 1e-6) / (counts.tokens + 1e-6).sum(axis=1, keepdims=True)
    information = word_information(means.lifts, shares.astype(F32), means.log_normalisers.astype(F32))
    use = prior.strengths[:, None] * prior.word_counts + 1e-9
    return prior.scaled(np.sqrt(np.maximum((use * information).sum(axis=0) / use.sum(axis=0), 1e-6)))
