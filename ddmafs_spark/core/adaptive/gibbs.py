"""One exact Gibbs sweep: z, then u, then γ and the lifts, then ω, θ and the centres. The order is part of the proof."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tuning import TUNING
from ddmafs_spark.core.adaptive.word_draws import WordPrior, draw_words
from ddmafs_spark.core.counts import sweep
from ddmafs_spark.core.data import UNIT, Engine
from ddmafs_spark.core.evidence import Evidence
from ddmafs_spark.core.lifts import log_normalisers
from ddmafs_spark.core.results import Parameters


@dataclass(frozen=True)
class Fixed:
    """The values that exact sweeps take as given.

    Attributes:
        alpha: α.
        centre_precision: the precision of a centre's prior.
    """

    words: WordPrior
    alpha: float
    centre_precision: float

    @classmethod
    def of(cls, prior: Prior, alpha: float) -> "Fixed":
        """The prior is weighted as the counts are, so that the lifts have the posterior mean that the search used."""
        scale = TUNING.sharpness * prior.beta * prior.word_weights.astype(np.float64)
        words = WordPrior(scale * prior.shape, scale * prior.frequency * prior.mass, prior.backgrounds)
        return cls(words, alpha, prior.precision * prior.centre_prior)


@dataclass(frozen=True)
class Draw:
    """The chain's next state, the sweep's counts, and their weighted log likelihood over the background."""

    parameters: Parameters
    omega: float
    counts: Evidence
    log_likelihood: float


def gibbs_sweep(rng: np.random.Generator, engine: Engine, last: Parameters, omega: float, fixed: Fixed) -> Draw:
    """From one state of the chain to the next. Nothing that is given is changed."""
    # Broadcast the parameters, draw z in each partition, and sum the counts with treeReduce.
    counts = engine.run(sweep, (last, draws.salt(rng)))

    # Given u the words are independent: a Metropolis step on each γ, and then a draw of each lift.
    tokens = np.array([table.T @ row.astype(float) for table, row in zip(counts.words, last.word_weights, strict=True)])
    exposures = rng.standard_gamma(tokens) * np.exp(-last.log_normalisers)
    gamma, lifts, log_lift_total = draw_words(rng, last, counts, exposures, _logit(omega), fixed.words)

    # The conjugate draws that are left.
    if counts.documents[last.is_long].any():
        omega = rng.beta(1 + gamma.sum(), 1 + (~gamma).sum())
    sizes = fixed.alpha / last.n_components + counts.documents
    drawn = replace(
        last,
        lifts=lifts,
        is_discriminative=gamma,
        log_normalisers=log_normalisers(lifts, fixed.words.backgrounds, gamma | ~last.is_long[:, None]),
        log_weights=np.array([draws.log_dirichlet_vector(rng, row) for row in sizes]),
        centres=_draw_centres(rng, last, counts, fixed.centre_precision) if last.precisions.any() else last.centres,
    )
    return Draw(drawn, omega, counts, log_lift_total - (tokens * last.log_normalisers).sum())


def _draw_centres(rng: np.random.Generator, last: Parameters, counts: Evidence, prior_precision: float) -> np.ndarray:
    weighed = (last.precisions[:, None, None] * counts.vectors).sum(axis=0)
    sums, precisions = weighed[:, :-1] / UNIT, weighed[:, -1:] + prior_precision
    noise = rng.standard_normal(sums.shape) / np.sqrt(precisions)
    return (sums / precisions + noise).astype(np.float32)


def _logit(omega: float) -> float:
    return math.log(max(omega, 1e-300)) - math.log(max(1 - omega, 1e-300))
