"""Parameters that are posterior means: where the exact sweeps start, and what they leave."""

import numpy as np

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Lifts, Tally, weighted_totals
from ddmafs_spark.core.adaptive.weights import mean_log_weights
from ddmafs_spark.core.results import Parameters


def from_tally(tally: Tally, prior: Prior, alpha: float) -> Parameters:
    """The means that some counts imply, with every γ at 1."""
    lifts, log_weights = Lifts.of(tally, prior), mean_log_weights(tally.documents, prior.is_long, alpha)
    return _parameters(lifts, log_weights, np.ones(len(tally.words), bool), prior)


def from_lifts(lift: np.ndarray, log_weights: np.ndarray, gamma: np.ndarray, prior: Prior) -> Parameters:
    """Normalise a (V, K) table of lifts, which then becomes its own log."""
    gated = prior.backgrounds * (gamma | ~prior.is_long[:, None])
    normalisers = np.array([weighted_totals(lift, background) for background in gated.astype(np.float32)])
    normalisers += (prior.backgrounds - gated).sum(axis=1, keepdims=True)
    return _parameters(Lifts(np.log(lift, out=lift), np.log(normalisers)), log_weights, gamma, prior)


def _parameters(lifts: Lifts, log_weights: np.ndarray, gamma: np.ndarray, prior: Prior) -> Parameters:
    backgrounds = prior.frequency * prior.ratios
    log_background = np.log(backgrounds / backgrounds.sum(axis=1, keepdims=True)).astype(np.float32)
    return Parameters(
        lifts.log_lift, log_background, lifts.log_normalisers, log_weights, gamma, prior.is_long, prior.source_weights
    )
