"""The values that are plugged into the model: backgrounds, the prior on lifts, and the weights of words."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ddmafs_spark.core.results import Fit

# Counts added to both sides of a source's ratio. More trusts the pooled frequency for longer.
RATIO_PRIOR = 3.0
# The power of the likelihood. Above 1, a text's words count for more than the sizes of the clusters.
SHARPNESS = 1.5
# The prior count of an average word before any is learned.
FIRST_BETA = 0.15
# Prior counts follow frequency to this power. At 1 they would leave rare words too little, and at 0 common ones.
SHAPE_POWER = 0.5


@dataclass(frozen=True)
class Prior:
    """All that stays fixed in an exact sweep. Derived arrays are scaled so that weighted frequencies sum to 1.

    Attributes:
        word_counts: (S, V) each source's count of each word.
        is_long: (S,) bool.
        word_weights: (V,) float32, w: how much a word tells of the cluster. Its mean over short texts is 1.
        beta: β, the prior count of an average word in a cluster.
        trust: what a word of a long document counts for, beside one of a short text.
    """

    word_counts: np.ndarray
    is_long: np.ndarray
    word_weights: np.ndarray
    beta: float
    trust: float = 1.0

    @classmethod
    def of(cls, word_counts: np.ndarray, is_long: np.ndarray) -> "Prior":
        """The prior before any cluster is known, in which all words weigh the same."""
        return cls(word_counts, is_long, np.ones(word_counts.shape[1], np.float32), FIRST_BETA)

    @classmethod
    def of_fit(cls, fit: Fit) -> "Prior":
        """The prior that goes with a fit's evidence, whichever method made it."""
        is_long, learned = fit.parameters.is_long, fit.hyperparameters
        word_counts = np.array([np.asarray(table.sum(axis=1)).ravel() for table in fit.evidence.words])
        weights = fit.parameters.word_weights[is_long.argmin()]
        first = cls(word_counts, is_long, weights, learned.get("beta", FIRST_BETA), learned.get("trust", 1.0))
        return replace(first, word_weights=first.scaled(weights))

    def scaled(self, weights: np.ndarray) -> np.ndarray:
        """These weights of words, with a mean of 1 over the short texts."""
        in_short = self.word_counts[~self.is_long].sum(axis=0) + 1e-9
        return (weights / np.average(weights, weights=in_short)).astype(np.float32)

    @cached_property
    def strengths(self) -> np.ndarray:
        """(S,) what one word of each source counts for."""
        return np.where(self.is_long, self.trust, 1.0)

    @cached_property
    def frequency(self) -> np.ndarray:
        """(V,) m, pooled over the sources."""
        return self._pooled / (self._pooled * self.word_weights).sum()

    @cached_property
    def ratios(self) -> np.ndarray:
        """(S, V) ρ, how much more than the others each source uses a word."""
        totals = self.word_counts.sum(axis=1)
        if np.count_nonzero(totals) < 2:
            return np.ones(self.word_counts.shape)
        ratios = (self.word_counts + RATIO_PRIOR) / (np.outer(totals, self._pooled) + RATIO_PRIOR)
        return ratios / (ratios * self.frequency * self.word_weights).sum(axis=1, keepdims=True)

    @cached_property
    def backgrounds(self) -> np.ndarray:
        """(S, V) each source's weighted word frequencies, w · m · ρ."""
        return self.word_weights * self.frequency * self.ratios

    @cached_property
    def shape(self) -> np.ndarray:
        """(V,) b, the prior count of each word in a cluster."""
        root = self._pooled**SHAPE_POWER
        return self.beta * root / root.mean()

    @cached_property
    def mass(self) -> float:
        """B, the weighted sum of the prior counts."""
        return float((self.shape * self.word_weights).sum())

    @cached_property
    def source_weights(self) -> np.ndarray:
        """(S, V) float32, what multiplies a count in the likelihood."""
        return (SHARPNESS * np.outer(self.strengths, self.word_weights)).astype(np.float32)

    @cached_property
    def _pooled(self) -> np.ndarray:
        seen = (self.strengths[:, None] * self.word_counts).sum(axis=0) + 0.5
        return seen / seen.sum()
