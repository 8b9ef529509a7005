"""What a sweep is given, and what a fit leaves behind."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True)
class Parameters:
    """All that is needed to score a document; what each sweep broadcasts.

    In source s and component k, word v has probability

        φ[s, k, v] = exp(log_background[s, v] + gate[s, v] · log_lift[v, k] − log_normalisers[s, k])

    where the gate is 1 in short sources and γ in long ones. The background is the paper's φ0.

    Attributes:
        log_lift: (V, K) float32, word-major.
        log_background: (S, V) float32.
        log_normalisers: (S, K) float64.
        log_weights: (S, K) float64, log θ. Minus infinity closes a component to a source.
        is_discriminative: (V,) bool, γ.
        is_long: (S,) bool.
        word_weights: (S, V) float32. A document is scored as if each of its counts were multiplied by this.
    """

    log_lift: np.ndarray
    log_background: np.ndarray
    log_normalisers: np.ndarray
    log_weights: np.ndarray
    is_discriminative: np.ndarray
    is_long: np.ndarray
    word_weights: np.ndarray

    @property
    def n_components(self) -> int:
        """K."""
        return self.log_lift.shape[1]

    def take(self, components: np.ndarray) -> "Parameters":
        """These components alone, in this order."""
        return replace(
            self,
            log_lift=self.log_lift.take(components, axis=1),
            log_normalisers=self.log_normalisers.take(components, axis=1),
            log_weights=self.log_weights.take(components, axis=1),
        )


@dataclass(frozen=True)
class Evidence:
    """The counts behind a fit, from which it can be described and updated.

    Attributes:
        words: for each source, (V, K) sparse counts of each word, before any weights.
        tokens, documents: (S, K) totals of each source.
    """

    words: tuple[sp.csr_matrix, ...]
    tokens: np.ndarray
    documents: np.ndarray

    def take(self, components: np.ndarray) -> "Evidence":
        """These components alone, in this order."""
        words = tuple(table[:, components] for table in self.words)
        return Evidence(words, self.tokens[:, components], self.documents[:, components])

    def pooled(self, sources: np.ndarray) -> sp.csr_matrix:
        """The (V, K) word counts of the sources that an (S,) mask selects."""
        return sum((self.words[s] for s in np.flatnonzero(sources)), sp.csr_matrix(self.words[0].shape, dtype=np.int32))


@dataclass(frozen=True)
class TraceRow:
    """One iteration. `phase` is search, burn-in or sample; the `_large` counts leave out the tiny clusters."""

    iteration: int
    phase: str
    log_likelihood: float
    k: int
    k_short: int
    k_long: int
    k_short_large: int
    k_long_large: int
    n_discriminative: int
    seconds: float = 0.0


@dataclass(frozen=True)
class Fit:
    """The outcome of a method.

    A cluster is one component of the mixture, or several. A document goes to the cluster whose components hold
    the most probability.

    Attributes:
        parameters: averages over the sampling phase. Each source's background sums to 1.
        cluster_of: (K,) int32, each component's cluster, from 0 to C - 1. Named clusters keep their index.
        evidence: the counts of each component.
        gamma_mean: (V,) the mean of γ.
        temperature: (S,) scores are divided by this before they become probabilities.
        hyperparameters: learned values, by name.
        warnings: plain sentences for the user.
        broader: (L - 1, C) int32, each cluster's topic at the levels above the clusters, from broad to fine. Each row
            numbers its topics from 0, and each topic lies wholly in one topic of the row before.
        level: the level that the method recommends, counted from 0. The clusters themselves are level L - 1.
    """

    parameters: Parameters
    cluster_of: np.ndarray
    evidence: Evidence
    gamma_mean: np.ndarray
    temperature: np.ndarray
    hyperparameters: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    broader: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.int32))
    level: int = 0

    @property
    def paths(self) -> np.ndarray:
        """(L, C) int32, each cluster's topic at every level. The last row is 0 to C - 1."""
        return np.vstack([*self.broader, np.arange(self.cluster_of.max() + 1)]).astype(np.int32)
