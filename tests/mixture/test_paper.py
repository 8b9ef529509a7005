import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import gammaln
from sklearn.metrics import normalized_mutual_info_score

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.corpus.corpus_stats import corpus_stats
from ddmafs_spark.errors import UserError
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.labels import label
from ddmafs_spark.mixture.loop import Run
from ddmafs_spark.mixture.paper import Paper
from ddmafs_spark.mixture.threads import ThreadEngine
from ddmafs_spark.synthetic import paper_corpus

SHORT, LONG = np.array([[2, 0, 0], [0, 1, 1], [1, 1, 0]]), np.array([[3, 0, 1], [0, 2, 2]])
TINY = ModelSettings(method="paper", max_clusters=2, alpha=1.5, beta=0.6, background_prior=0.4, omega=0.4)


def corpus_of(blocks, n_words, engine=None):
    n_sources = max(block.source for block in blocks) + 1
    totals = corpus_stats(blocks, (n_sources, n_words))
    is_long = np.arange(n_sources) == 1
    return Corpus(engine or ThreadEngine(blocks), is_long, totals.documents, totals.word_counts, totals.log_coefficient)


def tiny_blocks():
    short, long = Block.of(SHORT, 0), Block.of(LONG, 1)
    return [short.take(np.array([0])), long.take(np.array([1])), short.take(np.array([1, 2])), long.take(np.array([0]))]


class BlockByBlock:
    """Gives each block a partition of its own, and may spoil the counts on their way back."""

    def __init__(self, spoil=lambda counts: counts):
        self.blocks, self.spoil = tiny_blocks(), spoil

    def run(self, task, parameters):
        first, *others = (task([block], parameters) for block in self.blocks)
        return sum(others, self.spoil(first))


def log_polya(counts, prior):
    mass = prior * len(counts)
    return (gammaln(counts + prior) - gammaln(prior)).sum() + gammaln(mass) - gammaln(mass + counts.sum())


def log_likelihood(short, long, gamma):
    every = np.vstack([SHORT, LONG])
    coefficients = gammaln(every.sum(axis=1) + 1).sum() - gammaln(every + 1).sum()
    clusters = sum(log_polya(column, TINY.beta) for column in (short + long * gamma[:, None]).T)
    return coefficients + clusters + log_polya(LONG.sum(axis=0) * (1 - gamma), TINY.background_prior)


def signature(short, long, gamma):
    """The counts tell every z apart. The two clusters may swap names."""
    return tuple(sorted(map(tuple, np.vstack([short, long]).T.tolist()))), tuple(map(int, gamma))


def exact_posterior():
    posterior = Counter()
    for bits in itertools.product([0, 1], repeat=8):
        z_short, z_long, gamma = (
            np.eye(2, dtype=int)[list(bits[:3])],
            np.eye(2, dtype=int)[list(bits[3:5])],
            np.array(bits[5:]),
        )
        short, long = SHORT.T @ z_short, LONG.T @ z_long
        prior = sum(log_polya(z.sum(axis=0), TINY.alpha / 2) for z in (z_short, z_long))
        prior += np.log(np.where(gamma, TINY.omega, 1 - TINY.omega)).sum()
        posterior[signature(short, long, gamma)] += np.exp(prior + log_likelihood(short, long, gamma))
    return {key: value / posterior.total() for key, value in posterior.items()}


def fitted(corpus, settings):
    run = Run()
    return Paper(corpus, settings).fit(run), run.trace


def distance_from_exact(engine, steps):
    method = Paper(corpus_of(tiny_blocks(), 3, engine), replace(TINY, metropolis_steps=3, iterations=10**6))
    state, seen = method.start(), Counter()
    for iteration in range(1, steps + 1):
        state, _ = method.step(state, iteration)
        seen[signature(state.short, state.long, state.is_discriminative)] += 1
    exact = exact_posterior()
    return sum(abs(seen[key] / steps - exact.get(key, 0)) for key in {*seen, *exact}) / 2


@pytest.mark.slow
def test_sampled_frequencies_match_the_exact_posterior():
    assert distance_from_exact(BlockByBlock(), 8000) < 0.065


@pytest.mark.slow
def test_the_match_fails_when_a_count_is_broken():
    # The signature does not hold the numbers of documents, so only their effect on the chain can show.
    def doubled(counts):
        return replace(counts, documents=4 * counts.documents)

    assert distance_from_exact(BlockByBlock(doubled), 8000) > 0.1


def test_the_match_fails_when_words_are_lost():
    def lost(counts):
        return replace(counts, words=tuple(table * 0 for table in counts.words))

    assert distance_from_exact(BlockByBlock(lost), 200) > 0.9


@pytest.mark.core
def test_the_trace_holds_equations_3_to_5():
    method = Paper(corpus_of(tiny_blocks(), 3), TINY)
    state = method.start()
    assert state.is_discriminative.sum() == 1
    for iteration in range(1, 20):
        state, row = method.step(state, iteration)
        expected = log_likelihood(state.short, state.long, state.is_discriminative.astype(int))
        assert row.log_likelihood == pytest.approx(expected, abs=1e-4)
        assert (row.k_short, row.k_long) == tuple(np.count_nonzero(state.documents, axis=1))


@pytest.mark.parametrize(("omega", "expected"), [(0.0, 0), (1.0, 3)])
def test_omega_at_its_ends_fixes_every_word(omega, expected):
    fit, trace = fitted(corpus_of(tiny_blocks(), 3), replace(TINY, omega=omega, iterations=20))
    assert {row.n_discriminative for row in trace} == {expected}
    assert fit.parameters.is_discriminative.sum() == expected


def test_gamma_is_averaged_after_burn_in():
    fit, trace = fitted(corpus_of(tiny_blocks(), 3), replace(TINY, iterations=40, burn_in=10, sigma=0.5))
    assert [row.phase for row in trace] == ["burn-in"] * 10 + ["sample"] * 30
    assert fit.gamma_mean.sum() == pytest.approx(np.mean([row.n_discriminative for row in trace[10:]]))
    assert (fit.parameters.is_discriminative == (fit.gamma_mean > 0.5)).all()


def test_burn_in_must_leave_a_sample():
    with pytest.raises(UserError, match="--burn-in 5 leaves none"):
        Paper(corpus_of(tiny_blocks(), 3), replace(TINY, iterations=5, burn_in=5))


def test_without_long_documents_it_is_dma():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    block = Block.of(rng.multinomial(12, rng.dirichlet(np.full(60, 0.1), 3)[truth]))
    fit, trace = fitted(corpus_of([block], 60), ModelSettings(method="paper", iterations=200))
    found = label(block, fit.parameters, fit.leaf_of, fit.temperature).cluster
    assert normalized_mutual_info_score(truth, found) > 0.9
    assert (trace[-1].k_long, trace[-1].n_discriminative) == (0, 60)


@pytest.mark.slow
def test_the_best_of_five_seeds_recovers_the_synthetic_corpus():
    data = paper_corpus()
    blocks = [Block.of(data.short, 0), Block.of(data.long, 1)]

    def is_recovered(seed):
        fit, _ = fitted(corpus_of(blocks, 6000), ModelSettings(method="paper", iterations=500, seed=seed))
        short, long = (
            normalized_mutual_info_score(truth, label(block, fit.parameters, fit.leaf_of, fit.temperature).cluster)
            for block, truth in zip(blocks, (data.short_labels, data.long_labels), strict=True)
        )
        print(f"seed {seed}: NMI {short:.3f} on short texts, {long:.3f} on long documents")
        return short >= 0.8 and long >= 0.95

    assert any(map(is_recovered, range(5)))
