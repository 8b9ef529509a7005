import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import gammaln

from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive import exact
from ddmafs_spark.core.counts import sweep, tally
from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.kernel import sample_components
from ddmafs_spark.core.packed import PackedCounts
from ddmafs_spark.core.results import Parameters

V, K = 3, 2
IS_LONG, LENGTHS, N_DOCUMENTS = np.array([False, False, True, True]), [2, 1, 5, 3], [3, 2, 2, 1]
FIXED = exact.Fixed(
    shape=np.array([0.7, 1.5, 2.5]),
    rate=np.array([1.0, 0.8, 3.0]),
    backgrounds=np.array([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6], [0.2, 0.5, 0.3], [0.4, 0.2, 0.4]]),
    weights=np.ones((2, V), np.float32),
    pulls=np.array([0, 0, 4.0, 1.5]),
    alpha=2.0,
)


def unnormalised(log_lift, gamma, backgrounds, is_long):
    return backgrounds[:, :, None] * np.exp(log_lift * (gamma | ~is_long[:, None])[:, :, None])


def from_prior(rng):
    omega = rng.random()
    gamma = rng.random(V) < omega
    log_lift = np.log(rng.gamma(FIXED.shape[:, None], 1 / FIXED.rate[:, None], (V, K))).astype(np.float32)
    long = rng.dirichlet(np.full(K, FIXED.alpha / K), 2)
    short = rng.dirichlet(FIXED.alpha / K + FIXED.pulls[IS_LONG] @ long, 2)
    normalisers = np.log(unnormalised(log_lift, gamma, FIXED.backgrounds, IS_LONG).sum(axis=1))
    tables = log_lift, np.log(FIXED.backgrounds), normalisers, np.log(np.vstack([short, long]))
    return Parameters(*tables, gamma, IS_LONG, np.ones((4, V), np.float32)), omega


def phi_of(parameters):
    phi = unnormalised(parameters.log_lift, parameters.is_discriminative, FIXED.backgrounds, IS_LONG)
    return phi / phi.sum(axis=1, keepdims=True)


def dense_block(rows, source):
    size = len(rows)
    cells = np.arange(size + 1) * V, np.tile(np.arange(V, dtype=np.int32), size), np.ravel(rows).astype(np.int32)
    keys = np.arange(size, dtype=np.uint64) + np.uint64(10 * source)
    return Block(
        source, *cells, keys, np.ones(size, np.int32), np.full(size, FREE, np.int32), np.empty((size, 0), np.int8)
    )


def documents_from(rng, parameters):
    phi, first_weight = phi_of(parameters), np.exp(parameters.log_weights[:, 0])
    clusters = [(rng.random(n) > first_weight[s]).astype(int) for s, n in enumerate(N_DOCUMENTS)]
    return [dense_block(rng.multinomial(LENGTHS[s], phi[s].T[z]), s) for s, z in enumerate(clusters)]


def statistics(parameters, omega, blocks):
    """Moments of the parameters, and how well they explain the documents."""
    theta, gamma, log_lift = np.exp(parameters.log_weights), parameters.is_discriminative, parameters.log_lift
    log_phi = np.log(phi_of(parameters))
    fits = [np.log(np.exp(b.counts.reshape(-1, V) @ log_phi[b.source]) @ theta[b.source]).sum() for b in blocks]
    pairs = (theta[:, None, 0] - 0.5) * (theta[:, 0] - 0.5)
    contrast = np.abs(log_lift[:, 0] - log_lift[:, 1])
    return np.r_[omega, omega * gamma.sum(), gamma, log_lift.sum(axis=1), contrast * gamma, pairs.ravel(), fits]


@pytest.fixture(scope="module")
def forward():
    rng = np.random.default_rng(0)
    drawn = (from_prior(rng) for _ in range(8000))
    return np.array([statistics(*one, documents_from(rng, one[0])) for one in drawn])


def largest_z_score(forward, n_sweeps, spoil=lambda counts: counts):
    """Geweke's test: sweeps that alternate with fresh documents must keep the joint distribution."""
    rng = np.random.default_rng(1)
    (parameters, omega), rows = from_prior(rng), []
    for _ in range(n_sweeps):
        blocks = documents_from(rng, parameters)
        counts = spoil(sweep(blocks, (parameters, draws.salt(rng))))
        draw = exact.update(rng, parameters, omega, counts, FIXED, np.zeros((V, K), np.float32))
        parameters, omega = draw.parameters, draw.omega
        rows.append(statistics(parameters, omega, blocks))
    batches = np.reshape(rows, (40, n_sweeps // 40, -1)).mean(axis=1)
    error = np.sqrt(batches.var(axis=0, ddof=1) / len(batches) + forward.var(axis=0) / len(forward))
    return np.abs((batches.mean(axis=0) - forward.mean(axis=0)) / error).max()


def test_sweeps_keep_the_joint_distribution(forward):
    assert largest_z_score(forward, 16_000) < 3.5


def with_words(counts, source, change):
    words = list(counts.words)
    words[source] = PackedCounts.of(change(words[source].dense()).astype(np.int32))
    return replace(counts, words=tuple(words))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda counts: with_words(counts, 0, lambda table: table + np.eye(V, K)),
        lambda counts: with_words(counts, 2, lambda table: table * 2),
        lambda counts: replace(counts, documents=counts.documents * [[1], [1], [3], [1]]),
    ],
    ids=["a short word too many", "long words twice", "long documents thrice"],
)
def test_a_broken_count_fails_that_test(forward, spoil):
    assert largest_z_score(forward, 3000, spoil) > 5


def test_weighted_sweeps_draw_z_from_its_enumerated_posterior():
    rows, weights = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1]]), np.array([2.2, 0.4, 1.3], np.float32)
    background, is_long = np.array([[0.5, 0.3, 0.2]]), np.array([False])
    fixed = exact.Fixed(FIXED.shape / 3, 2 * background[0], background, np.array([weights] * 2), np.zeros(1), 1.5)

    def log_posterior(z):
        members = np.eye(K)[list(z)]
        shapes = fixed.shape + members.T @ (rows * weights)
        return gammaln(shapes).sum() - gammaln(shapes.sum(axis=1)).sum() + gammaln(0.75 + members.sum(axis=0)).sum()

    every = list(itertools.product(range(K), repeat=len(rows)))
    expected = np.exp([log_posterior(z) for z in every])
    rng, block, seen = np.random.default_rng(0), Block.of(rows), Counter()
    tables = np.zeros((V, K), np.float32), np.log(background), *np.zeros((2, 1, K))
    parameters = Parameters(*tables, np.ones(V, bool), is_long, weights[None])
    for _ in range(15_000):
        z = sample_components(block, parameters, draws.salt(rng))
        counts = tally([block], lambda _, z=z: z, parameters)
        parameters = exact.update(rng, parameters, 0.5, counts, fixed, np.zeros((V, K), np.float32)).parameters
        seen.update([tuple(z), tuple(1 - z)])
    found = np.array([seen[z] for z in every]) / seen.total()
    assert np.abs(found - expected / expected.sum()).sum() / 2 < 0.025


def test_a_weight_acts_as_that_many_counts():
    weights = np.array([[2, 1, 3], [1, 4, 2]], np.float32)
    by_source = weights[IS_LONG.astype(int)]
    blocks = documents_from(np.random.default_rng(0), from_prior(np.random.default_rng(0))[0])
    repeated = [dense_block(block.counts.reshape(-1, V) * by_source[block.source], block.source) for block in blocks]

    def after_a_sweep(blocks, word_weights, fixed):
        rng = np.random.default_rng(0)
        parameters = replace(from_prior(rng)[0], word_weights=word_weights)
        counts = sweep(blocks, (parameters, draws.salt(rng)))
        return exact.update(rng, parameters, 0.5, counts, fixed, np.zeros((V, K), np.float32)).parameters

    weighted = after_a_sweep(blocks, by_source, replace(FIXED, weights=weights))
    plain = after_a_sweep(repeated, np.ones_like(by_source), FIXED)
    np.testing.assert_array_equal(weighted.log_lift, plain.log_lift)
    np.testing.assert_array_equal(weighted.log_weights, plain.log_weights)
