import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import gammaln

from ddmafs_spark.kernels import draws
from ddmafs_spark.kernels.lifts import Lifts, to_dense
from ddmafs_spark.kernels.scoring import FREE, UNIT
from ddmafs_spark.kernels.word_draws import WordPrior
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.gibbs import LEAST_TIED, Fixed, gibbs_sweep
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.partition import sample_components, sweep
from ddmafs_spark.mixture.threads import ThreadEngine

V, K, E = 4, 2, 2
IS_LONG, LENGTHS, N_DOCUMENTS = np.array([False, False, True]), [2, 1, 4], [3, 1, 2]
BACKGROUNDS = np.array([[0.4, 0.3, 0.2, 0.1], [0.1, 0.3, 0.4, 0.2], [0.2, 0.3, 0.2, 0.3]])
WORDS = WordPrior(np.array([0.7, 1.5, 2.5, 1.1]), np.array([1.0, 0.8, 3.0, 1.4]), BACKGROUNDS)
# Small enough that a vector is never clipped, and large enough that rounding it does not show.
FIXED, PRECISIONS = Fixed(WORDS, alpha=2.0, centre_precision=100.0), np.array([64.0, 40.0, 50.0])
# Word 0 has a row to itself. The others share one, and two of them have a cell of their own in one topic.
IS_TIED = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)


def unnormalised(log_lift, gamma):
    return BACKGROUNDS[:, :, None] * np.exp(log_lift * (gamma | ~IS_LONG[:, None])[:, :, None])


def from_prior(rng):
    omega = rng.random()
    gamma, offsets = rng.random(V) < omega, np.log(WORDS.shape / WORDS.rate) * IS_TIED.any(axis=1)
    own = np.log(rng.gamma(WORDS.shape[:, None], 1 / WORDS.rate[:, None], (V, K)))
    shapes = WORDS.shape @ IS_TIED + LEAST_TIED
    tied = np.log(rng.gamma(shapes, 1 / shapes))
    excess = (own - tied - offsets[:, None])[[1, 2], [0, 1]]
    cells = np.int32([0, 0, 1, 2, 2]), np.int32([0, 1]), np.float32(excess)
    lifts = Lifts(np.int32([1, 0, 0, 0]), np.float32(offsets), np.float32([tied, own[0]]), 1, *cells)
    normalisers = np.log(unnormalised(to_dense(lifts), gamma).sum(axis=1))
    tables = np.log(BACKGROUNDS), normalisers, np.log(rng.dirichlet(np.full(K, FIXED.alpha / K), len(IS_LONG)))
    centres = np.float32(rng.normal(0, FIXED.centre_precision**-0.5, (K, E)))
    return Parameters(lifts, *tables, gamma, IS_LONG, np.ones((3, V), np.float32), centres, PRECISIONS), omega


def phi_of(parameters):
    phi = unnormalised(to_dense(parameters.lifts), parameters.is_discriminative)
    return phi / phi.sum(axis=1, keepdims=True)


def dense_block(rows, source, vectors):
    size = len(rows)
    cells = np.arange(size + 1) * V, np.tile(np.arange(V, dtype=np.int32), size), np.ravel(rows).astype(np.int32)
    keys = np.arange(size, dtype=np.uint64) + np.uint64(10 * source)
    return Block(source, *cells, keys, np.ones(size, np.int32), np.full(size, FREE, np.int32), np.int8(vectors))


def documents_from(rng, parameters):
    phi, first_weight, blocks = phi_of(parameters), np.exp(parameters.log_weights[:, 0]), []
    for s, n in enumerate(N_DOCUMENTS):
        z = (rng.random(n) > first_weight[s]).astype(int)
        vectors = np.rint(UNIT * rng.normal(parameters.centres[z], PRECISIONS[s] ** -0.5))
        blocks.append(dense_block(rng.multinomial(LENGTHS[s], phi[s].T[z]), s, vectors))
    return blocks


class Counting:
    """Counts as an engine's sweep does, but in NumPy, which is far quicker for a few documents."""

    def __init__(self, blocks, spoil=lambda counts: counts):
        self.blocks, self.spoil = blocks, spoil

    def run(self, task, shared):
        self.z = [sample_components(block, *shared) for block in self.blocks]
        tables, documents, vectors = [], [], []
        for block, z in zip(self.blocks, self.z, strict=True):
            members = np.eye(K)[z]
            tables.append(table_of(block.counts.reshape(len(z), -1).T @ members))
            documents.append(members.sum(axis=0))
            vectors.append(members.T @ np.c_[block.vectors, block.vectors.any(axis=1)])
        return self.spoil(Counts(tuple(tables), np.zeros((len(tables), K)), np.array(documents), np.array(vectors)))


def table_of(counts):
    cells = np.tile(np.arange(K, dtype=np.int32), len(counts)), np.arange(len(counts) + 1, dtype=np.int32) * K
    return sp.csr_matrix((counts.ravel(), *cells), counts.shape)


def statistics(parameters, omega, blocks):
    """Moments of the parameters, and how well they explain the documents' words and vectors."""
    theta, gamma, log_lift = np.exp(parameters.log_weights), parameters.is_discriminative, to_dense(parameters.lifts)
    log_phi, centres, fits = np.log(phi_of(parameters)), parameters.centres, []
    for block in blocks:
        by_words = block.counts.reshape(-1, V) @ log_phi[block.source]
        by_vector = -PRECISIONS[block.source] * np.square(block.vectors[:, None] / UNIT - centres).sum(axis=2) / 2
        fits += [np.log(np.exp(one) @ theta[block.source]).sum() for one in (by_words, by_vector, by_words + by_vector)]
    pairs = (theta[:, None, 0] - 0.5) * (theta[:, 0] - 0.5)
    contrast = np.abs(log_lift[:, 0] - log_lift[:, 1])
    moments = omega, omega * gamma.sum(), np.square(centres).sum(), np.abs(centres[0] - centres[1]).sum()
    return np.r_[moments, gamma, log_lift.ravel(), contrast * gamma, pairs.ravel(), fits]


@pytest.fixture(scope="module")
def forward():
    rng = np.random.default_rng(0)
    drawn = (from_prior(rng) for _ in range(5000))
    return np.array([statistics(*one, documents_from(rng, one[0])) for one in drawn])


def largest_z_score(forward, n_sweeps, spoil=lambda counts: counts):
    """Geweke's test: sweeps that alternate with fresh documents must keep the joint distribution."""
    rng = np.random.default_rng(1)
    (parameters, omega), rows = from_prior(rng), []
    for _ in range(n_sweeps):
        blocks = documents_from(rng, parameters)
        draw = gibbs_sweep(rng, Counting(blocks, spoil), parameters, omega, FIXED)
        parameters, omega = draw.parameters, draw.omega
        rows.append(statistics(parameters, omega, blocks))
    batches = np.reshape(rows, (40, n_sweeps // 40, -1)).mean(axis=1)
    error = np.sqrt(batches.var(axis=0, ddof=1) / len(batches) + forward.var(axis=0) / len(forward))
    return np.abs((batches.mean(axis=0) - forward.mean(axis=0)) / error).max()


@pytest.mark.slow
def test_sweeps_keep_the_joint_distribution(forward):
    assert largest_z_score(forward, 10_000) < 3.5


def with_words(counts, source, change):
    words = list(counts.words)
    words[source] = table_of(change(words[source].toarray()))
    return replace(counts, words=tuple(words))


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil",
    [
        lambda counts: with_words(counts, 0, lambda table: table + np.eye(V, K)),
        lambda counts: with_words(counts, 0, lambda table: table + 2 * IS_TIED),
        lambda counts: with_words(counts, 2, lambda table: table * 2),
        lambda counts: replace(counts, documents=counts.documents * [[1], [1], [4]]),
        lambda counts: replace(counts, vectors=counts.vectors * [1, 1, 2]),
    ],
    ids=[
        "a short word too many",
        "tied words too many",
        "long words twice",
        "long documents 4 times",
        "vectors shrunk",
    ],
)
def test_a_broken_count_fails_that_test(forward, spoil):
    assert largest_z_score(forward, 1200, spoil) > 5


@pytest.mark.slow
def test_weighted_sweeps_draw_z_from_its_enumerated_posterior():
    rows = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 1, 0]])
    weights, background = np.float32([2.2, 0.4, 1.3, 0.8]), BACKGROUNDS[:1]
    vectors, precision = np.array([[30, 0], [10, 20], [-20, 5], [0, -25]]), 30.0
    fixed = Fixed(WordPrior(WORDS.shape / 3, 2 * background[0], background), 1.5, 20.0)

    def log_posterior(z):
        members = np.eye(K)[list(z)]
        shapes, sizes = fixed.words.shape + members.T @ (rows * weights), members.sum(axis=0)
        by_words = gammaln(shapes).sum() - gammaln(shapes.sum(axis=1)).sum() + gammaln(0.75 + sizes).sum()
        sums, precisions = precision * members.T @ vectors / UNIT, fixed.centre_precision + precision * sizes
        return by_words + (np.square(sums).sum(axis=1) / precisions - E * np.log(precisions)).sum() / 2

    every = list(itertools.product(range(K), repeat=len(rows)))
    expected = np.exp([log_posterior(z) for z in every])
    rng, engine, seen = np.random.default_rng(0), Counting([dense_block(rows, 0, vectors)]), Counter()
    tables = np.zeros((V, K), np.float32), np.log(background), *np.zeros((2, 1, K))
    parameters = Parameters.dense(*tables, np.ones(V, bool), np.array([False]), weights[None])
    parameters = replace(parameters, centres=np.zeros((K, E), np.float32), precisions=np.array([precision]))
    for _ in range(20_000):
        parameters = gibbs_sweep(rng, engine, parameters, 0.5, fixed).parameters
        seen.update([tuple(engine.z[0]), tuple(1 - engine.z[0])])
    found = np.array([seen[z] for z in every]) / seen.total()
    assert np.abs(found - expected / expected.sum()).sum() / 2 < 0.025


def test_a_weight_acts_as_that_many_counts():
    weights = np.float32([[2, 1, 3, 1], [2, 1, 3, 1], [1, 4, 2, 2]])
    blocks = documents_from(np.random.default_rng(0), from_prior(np.random.default_rng(0))[0])
    repeated = [dense_block(one.counts.reshape(-1, V) * weights[one.source], one.source, one.vectors) for one in blocks]

    def after_a_sweep(blocks, word_weights):
        rng = np.random.default_rng(0)
        parameters = replace(from_prior(rng)[0], word_weights=word_weights)
        return gibbs_sweep(rng, ThreadEngine(blocks), parameters, 0.5, FIXED).parameters

    weighted, plain = after_a_sweep(blocks, weights), after_a_sweep(repeated, np.ones_like(weights))
    np.testing.assert_array_equal(to_dense(weighted.lifts), to_dense(plain.lifts))
    np.testing.assert_array_equal(weighted.log_weights, plain.log_weights)


def test_an_engine_counts_as_these_tests_do():
    rng = np.random.default_rng(0)
    parameters = from_prior(rng)[0]
    blocks, shared = documents_from(rng, parameters), (parameters, draws.salt(rng))
    found, expected = sweep(blocks, shared), Counting(blocks).run(sweep, shared)
    np.testing.assert_array_equal(*([table.toarray() for table in one.words] for one in (found, expected)))
    np.testing.assert_array_equal(found.documents, expected.documents)
    np.testing.assert_array_equal(found.vectors, expected.vectors)
