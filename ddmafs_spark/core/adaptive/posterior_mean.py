"""Parameters that are posterior means: what the search scores by, where the exact sweeps start, and what they leave."""

import numpy as np

from ddmafs_spark.core.adaptive.lift_terms import LiftTerms
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.arithmetic import F32
from ddmafs_spark.core.lifts import log_normalisers
from ddmafs_spark.core.results import Parameters


def mean_parameters(
    tally: Tally, prior: Prior, alpha: float, gamma: np.ndarray | None = None, terms: LiftTerms | None = None
) -> Parameters:
    """The means that some counts imply. γ says which words place a long document, and by default all do.

    The lifts take every count all the same. A rare word has too few to earn its γ, and the short texts need them most.
    A caller that has their `terms` already may give them.
    """
    gamma = np.ones(len(prior.word_weights), bool) if gamma is None else gamma
    is_open, lifts = gamma | ~prior.is_long[:, None], (terms or LiftTerms.of(tally, prior)).lifts()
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
