"""The clusters' weights, θ. Each source has its own, and those of the short sources lean on those of the long."""

import math

import numpy as np
from scipy.special import gammaln

from ddmafs_spark.core import draws
from ddmafs_spark.core.jit import compiled


def learn_pulls(documents: np.ndarray, is_long: np.ndarray, alpha: float) -> np.ndarray:
    """(S,) κ: each long source's number of documents, scaled down as far as short and long sizes differ."""
    scales, short = 0.5 ** np.arange(24), documents[~is_long, None]
    shapes = alpha / documents.shape[1] + np.outer(scales, documents[is_long].sum(axis=0))
    masses = shapes.sum(axis=1)
    fits = (
        (gammaln(shapes + short) - gammaln(shapes)).sum(axis=2) + gammaln(masses) - gammaln(masses + short.sum(axis=2))
    )
    return scales[fits.sum(axis=0).argmax()] * documents.sum(axis=1) * is_long


def mean_log_weights(documents: np.ndarray, is_long: np.ndarray, alpha: float) -> np.ndarray:
    """About the log of θ's posterior mean, from (S, K) numbers of documents."""
    pulls = learn_pulls(documents, is_long, alpha) / np.maximum(documents.sum(axis=1), 1e-9)
    sizes = alpha / documents.shape[1] + documents + np.outer(~is_long, (pulls[:, None] * documents).sum(axis=0))
    return np.log(sizes / sizes.sum(axis=1, keepdims=True))


def draw_log_weights(
    rng: np.random.Generator,
    log_weights: np.ndarray,
    documents: np.ndarray,
    is_long: np.ndarray,
    kappa: np.ndarray,
    alpha: float,
) -> np.ndarray:
    """Draw log θ. A long source's is Dirichlet(α/K), and a short one's Dirichlet(α/K + Σ κ·θ of the long ones)."""
    base, kappa = alpha / documents.shape[1], kappa[is_long, None]
    pulls = kappa * np.exp(log_weights[is_long])
    shapes = base + documents
    for sizes in documents[~is_long] if kappa.any() else ():
        shapes[is_long] += _count_tables(rng, sizes, pulls, base)
    drawn = np.empty(documents.shape)
    for source in np.flatnonzero(is_long):
        drawn[source] = draws.log_dirichlet_vector(rng, shapes[source])
    for source in np.flatnonzero(~is_long):
        drawn[source] = draws.log_dirichlet_vector(rng, shapes[source] + (kappa * np.exp(drawn[is_long])).sum(axis=0))
    return drawn


@compiled
def _count_tables(rng: np.random.Generator, sizes: np.ndarray, pulls: np.ndarray, base: float) -> np.ndarray:
    """How many of each cluster's short texts came by way of each long source's weights, t.

    Text i does so with chance pull / (base + pull + i). The chance only falls, so a geometric skip under its present
    value, thinned, finds the next such text without a visit to each of a billion.
    """
    tables = np.zeros(pulls.shape)
    for k in range(len(sizes)):
        pull, i = pulls[:, k].sum(), 0.0
        while i < sizes[k] and pull > 0:
            bound = min(pull / (base + pull + i), 1 - 1e-15)
            i += np.floor(math.log(1 - rng.random()) / math.log1p(-bound))
            left = rng.random() * bound * (base + pull + i)
            for source in range(len(pulls) if i < sizes[k] else 0):
                left -= pulls[source, k]
                if left < 0:
                    tables[source, k] += 1
                    break
            i += 1
    return tables
