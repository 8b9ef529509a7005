"""The driver's half of an exact sweep: given z, draw u, then γ and r, then ω and θ. The order is part of the proof."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive.prior import SHARPNESS, Prior
from ddmafs_spark.core.adaptive.tally import weighted_totals
from ddmafs_spark.core.adaptive.weights import draw_log_weights
from ddmafs_spark.core.arithmetic import F32, exp, log
from ddmafs_spark.core.counts import Counts
from ddmafs_spark.core.jit import compiled
from ddmafs_spark.core.results import Parameters


@dataclass(frozen=True)
class Fixed:
    """The values that exact sweeps take as given.

    Attributes:
        shape, rate: (V,) of the Gamma prior on a word's lifts, b and c.
        backgrounds: (S, V) what each source's lifts multiply.
        weights: (2, V) what multiplies a count in short and in long sources.
        pulls: (S,) κ, how hard each long source's weights pull on those of the short ones.
        alpha: α.
    """

    shape: np.ndarray
    rate: np.ndarray
    backgrounds: np.ndarray
    weights: np.ndarray
    pulls: np.ndarray
    alpha: float

    @classmethod
    def of(cls, prior: Prior, pulls: np.ndarray, alpha: float) -> "Fixed":
        """The prior is weighted as the counts are, so that the lifts have the posterior mean that the search used."""
        scale = SHARPNESS * prior.word_weights.astype(np.float64)
        weights = prior.source_weights[[prior.is_long.argmin(), prior.is_long.argmax()]]
        rate = scale * prior.frequency * prior.mass
        return cls(scale * prior.shape, rate, prior.backgrounds, weights, pulls, alpha)


@dataclass(frozen=True)
class Draw:
    """The chain's next parameters and ω, and the weighted log likelihood of the counts over the background."""

    parameters: Parameters
    omega: float
    log_likelihood: float


def update(
    rng: np.random.Generator, scored: Parameters, omega: float, counts: Counts, fixed: Fixed, lift_sum: np.ndarray
) -> Draw:
    """Draw all that follows z, which was drawn under `scored`. The lifts are drawn into `scored`'s own table.

    The mean of each lift, given z, u and γ, is added to `lift_sum`.
    """
    is_long, gamma = scored.is_long, scored.is_discriminative.copy()
    short, long, tokens = _pooled(counts, scored)
    exposures = rng.standard_gamma(tokens) * np.exp(-scored.log_normalisers)
    word_priors = fixed.shape, fixed.rate, fixed.backgrounds, fixed.weights
    normalisers, log_lift_total = _update_words(
        rng, short, long, word_priors, exposures, is_long, _logit(omega), gamma, scored.log_lift, lift_sum
    )
    if len(long):
        omega = rng.beta(1 + gamma.sum(), 1 + (~gamma).sum())
    drawn = replace(
        scored,
        log_normalisers=np.log(normalisers),
        log_weights=draw_log_weights(rng, scored.log_weights, counts.documents, is_long, fixed.pulls, fixed.alpha),
        is_discriminative=gamma,
    )
    return Draw(drawn, omega, log_lift_total - (tokens * scored.log_normalisers).sum())


def _logit(omega: float) -> float:
    return math.log(max(omega, 1e-300)) - math.log(max(1 - omega, 1e-300))


def _pooled(counts: Counts, parameters: Parameters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The raw counts of the short and of the long sources (no rows if there are none), and (S, K) weighted tokens."""
    tables: dict[bool, np.ndarray] = {}
    tokens = np.zeros(counts.tokens.shape)
    for source in np.flatnonzero(counts.documents.any(axis=1)):
        table, is_long = counts.words[source].dense(), bool(parameters.is_long[source])
        tokens[source] = weighted_totals(table, parameters.word_weights[source])
        tables[is_long] = np.add(tables[is_long], table, out=table) if is_long in tables else table
    return tables[False], tables.get(True, tables[False][:0]), tokens


@compiled
def _log_odds(shapes: np.ndarray, rates: np.ndarray, long_counts: np.ndarray, long_exposures: np.ndarray) -> float:
    """The log likelihood of γ = 1 over γ = 0 for one word, with its lifts integrated out."""
    odds = 0.0
    for k in range(len(shapes)):
        shape = np.float64(shapes[k])
        odds += long_exposures[k] - shape * math.log1p(long_exposures[k] / rates[k])
        if long_counts[k] > 0:
            odds += math.lgamma(shape + long_counts[k]) - math.lgamma(shape)
            odds -= long_counts[k] * math.log(rates[k] + long_exposures[k])
    return odds


@compiled
def _divide_by_rates(
    shapes: np.ndarray, rates: np.ndarray, logs: np.ndarray, lifts: np.ndarray, sums: np.ndarray
) -> None:
    """Turn the logs of one word's standard Gamma draws into its lifts and their logs, and add their means to `sums`."""
    for k in range(len(shapes)):
        logs[k] -= log(rates[k])
        sums[k] += shapes[k] / F32(rates[k])
    for k in range(len(shapes)):
        lifts[k] = exp(logs[k])


@compiled
def _update_words(
    rng: np.random.Generator,
    short: np.ndarray,
    long: np.ndarray,
    word_priors: tuple[np.ndarray, ...],
    exposures: np.ndarray,
    is_long: np.ndarray,
    logit_omega: float,
    gamma: np.ndarray,
    log_lift: np.ndarray,
    lift_sum: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Given u the words are independent: for each, a Metropolis step on γ and then a draw of its lifts, in place."""
    prior_shape, prior_rate, backgrounds, weights = word_priors
    n_words, n_clusters = short.shape
    shapes, rates, lifts = np.empty(n_clusters, F32), np.empty(n_clusters), np.empty(n_clusters, F32)
    bits, log_lift_totals = np.empty((4, n_clusters), np.int32), np.zeros(n_clusters)
    long_counts, long_exposures = np.zeros(n_clusters), np.empty(n_clusters)
    normalisers = np.zeros(exposures.shape)
    for v in range(n_words):
        for k in range(n_clusters):
            counted = weights[0, v] * short[v, k]
            long_counts[k] = weights[1, v] * long[v, k] if len(long) else 0.0
            log_lift_totals[k] += (counted + gamma[v] * long_counts[k]) * log_lift[v, k]
            shapes[k], rates[k], long_exposures[k] = prior_shape[v] + counted, prior_rate[v], 0.0
        for s in range(len(is_long)):
            exposed = long_exposures if is_long[s] else rates
            for k in range(n_clusters):
                exposed[k] += backgrounds[s, v] * exposures[s, k]
        if len(long):
            odds = logit_omega + _log_odds(shapes, rates, long_counts, long_exposures)
            gamma[v] ^= math.log(1 - rng.random()) < (-odds if gamma[v] else odds)
            if gamma[v]:
                for k in range(n_clusters):
                    shapes[k] += long_counts[k]
                    rates[k] += long_exposures[k]
        draws.log_gammas(rng, shapes, bits, log_lift[v])
        _divide_by_rates(shapes, rates, log_lift[v], lifts, lift_sum[v])
        for s in range(len(is_long)):
            is_gated = is_long[s] and not gamma[v]
            for k in range(n_clusters):
                normalisers[s, k] += backgrounds[s, v] * (1.0 if is_gated else lifts[k])
    return normalisers, log_lift_totals.sum()
