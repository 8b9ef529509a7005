import numpy as np
import pytest
from scipy.special import betaln, gammaln

from ddmafs_spark.core.adaptive.merging import Pricer, cheap_pairs
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from tests.core.adaptive.corpora import draw


def halves_of_topics():
    """Clusters 0 and 2 are one topic, and 1 and 3 another."""
    matrix, members = draw(np.arange(400) % 2, 2), np.eye(4)[np.arange(400) % 4]
    prior = Prior.of(np.asarray(matrix.sum(axis=0)), np.array([False]))
    return Tally.of([matrix.T @ members], members.sum(axis=0)[None], prior), prior


def test_a_price_is_the_lost_marginal_likelihood_over_the_nats_saved():
    tally, prior = halves_of_topics()
    shape = prior.mass * prior.frequency

    def log_marginal(counts):
        return (gammaln(shape + counts) - gammaln(shape) - (shape + counts) * np.log1p(counts.sum() / prior.mass)).sum()

    def loss(i, j):
        one, other = tally.words[:, i].astype(float), tally.words[:, j].astype(float)
        return log_marginal(one) + log_marginal(other) - log_marginal(one + other)

    prices = Pricer(tally, prior).prices()
    assert prices[0, 1] == pytest.approx(loss(0, 1) / (1 - betaln(101, 101)), rel=0.01)
    assert prices[0, 2] == pytest.approx(loss(0, 2), rel=0.01)
    assert prices[0, 2] < 0 < 1 < prices[0, 1]


def test_one_row_agrees_with_the_whole_table():
    pricer = Pricer(*halves_of_topics())
    assert pricer.prices(np.array([2]))[0] == pytest.approx(pricer.prices()[2], rel=1e-4)


def test_named_clusters_take_others_in_but_never_each_other():
    prices = np.array([[np.inf, -9, 1], [-9, np.inf, 2], [1, 2, np.inf]])
    assert list(cheap_pairs(prices, np.array([5.0, 5, 50]), n_named=2)) == [(0, 2, 1.0)]
