"""The values that are plugged into the model: backgrounds, the prior on lifts, and the weights of words and vectors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ddmafs_spark.core.adaptive.tuning import TUNING
from ddmafs_spark.core.results import Fit


@dataclass(frozen=True)
class Prior:
    """All that stays fixed in an exact sweep. Derived arrays are scaled so that weighted frequencies sum to 1.

    Attributes:
        word_counts: (S, V) each source's count of each word.
        is_long: (S,) bool.
        word_weights: (V,) float32, w: how much a word tells of the topic. Its mean over short texts is 1.
        beta: β, the prior count of an average word in a component.
        trust: what a long document counts for, beside a short text.
        precision: τ, what a sentence vector counts for. At 0 vectors are ignored.
        centre_prior: n0, the prior on a topic's centre, as a number of vectors at the origin.
    """

    word_counts: np.ndarray
    is_long: np.ndarray
    word_weights: np.ndarray
    beta: float
    trust: float = 1.0
    precision: float = 0.0
    centre_prior: float = 1.0

    @classmethod
    def of(cls, word_counts: np.ndarray, is_long: np.ndarray) -> "Prior":
        """The prior before any topic is known, in which all words weigh the same."""
        return cls(word_counts, is_long, np.ones(word_counts.shape[1], np.float32), TUNING.first_beta)

    @classmethod
    def of_fit(cls, fit: Fit) -> "Prior":
        """The prior that goes with a fit's evidence, whichever method made it."""
        is_long = fit.parameters.is_long
        first = cls.of(fit.evidence.word_counts, is_long)
        learned: dict[str, Any] = {name: fit.hyperparameters.get(name, value) for name, value in first.learned.items()}
        return replace(
            first, word_weights=first.scaled(fit.parameters.levels[-1].word_weights[is_long.argmin()]), **learned
        )

    @property
    def learned(self) -> dict[str, float]:
        """The numbers that a fit keeps of its prior."""
        return {name: float(getattr(self, name)) for name in ("beta", "trust", "precision", "centre_prior")}

    def scaled(self, weights: np.ndarray) -> np.ndarray:
        """These weights of words, with a mean of 1 over the short texts."""
        in_short = self.word_counts[~self.is_long].sum(axis=0) + 1e-9
        return (weights / np.average(weights, weights=in_short)).astype(np.float32)

    @cached_property
    def strengths(self) -> np.ndarray:
        """(S,) what one document of each source counts for."""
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
        ratios = (self.word_counts + TUNING.ratio_prior) / (np.outer(totals, self._pooled) + TUNING.ratio_prior)
        return ratios / (ratios * self.frequency * self.word_weights).sum(axis=1, keepdims=True)

    @cached_property
    def bins(self) -> np.ndarray:
        """(V,) words that the sources use in like proportions share a bin. Empty cells then cost bins, not words."""
        steps = np.round(2 * np.log(self.ratios / self.ratios[0])).astype(np.int64)
        return np.unique((steps * 101 ** np.arange(len(steps))[:, None]).sum(axis=0), return_inverse=True)[1]

    @cached_property
    def bin_ratios(self) -> np.ndarray:
        """(S, bins) the mean ρ of each bin."""
        sums = np.array([np.bincount(self.bins, row) for row in self.backgrounds])
        return sums / np.bincount(self.bins, self.word_weights * self.frequency)

    @cached_property
    def backgrounds(self) -> np.ndarray:
        """(S, V) each source's weighted word frequencies, w · m · ρ."""
        return self.word_weights * self.frequency * self.ratios

    @cached_property
    def log_background(self) -> np.ndarray:
        """(S, V) float32, the log of each source's word frequencies."""
        backgrounds = self.frequency * self.ratios
        return np.log(backgrounds / backgrounds.sum(axis=1, keepdims=True)).astype(np.float32)

    @cached_property
    def shape(self) -> np.ndarray:
        """(V,) b over β. It follows the root of frequency: in proportion, rare words would have too little."""
        root = np.sqrt(self._pooled)
        return root / root.mean()

    @cached_property
    def mass(self) -> float:
        """B over β: the weighted sum of `shape`."""
        return float((self.shape * self.word_weights).sum())

    @cached_property
    def source_weights(self) -> np.ndarray:
        """(S, V) float32, what multiplies a count in the likelihood."""
        return (TUNING.sharpness * np.outer(self.strengths, self.word_weights)).astype(np.float32)

    @cached_property
    def _pooled(self) -> np.ndarray:
        seen = (self.strengths[:, None] * self.word_counts).sum(axis=0) + 0.5
        return seen / seen.sum()
