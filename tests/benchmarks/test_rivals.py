"""The rivals that are written here must work, or beating them would mean nothing."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import gammaln
from sklearn.metrics import silhouette_score

from benchmarks.harness import Runs, nmi
from benchmarks.rivals import dlda, gsdmm, stcc
from benchmarks.rivals.kmeans import k_means
from benchmarks.tokens import Tokens

TOPICS, OWN_WORDS, SHARED_WORDS = 3, 200, 50


def planted(short_length, n_short=300, n_long=60):
    """Each topic has words of its own. A quarter of a long document's words are shared by all."""
    rng, n_words = np.random.default_rng(0), TOPICS * OWN_WORDS + SHARED_WORDS
    topics = np.arange(n_short) % TOPICS
    short = topics[:, None] * OWN_WORDS + rng.integers(OWN_WORDS, size=(n_short, short_length))
    long = (np.arange(n_long) % TOPICS)[:, None] * OWN_WORDS + rng.integers(OWN_WORDS, size=(n_long, 2000))
    long[:, :500] = TOPICS * OWN_WORDS + rng.integers(SHARED_WORDS, size=(n_long, 500))
    counts = (sp.csr_matrix([np.bincount(row, minlength=n_words) for row in rows]) for rows in (short, long))
    return Tokens(*counts, list(short)), topics


def test_gsdmm_draws_from_the_exact_posterior(monkeypatch):
    counts, alpha, beta = np.array([[2, 0, 1], [1, 1, 0], [0, 3, 0]]), 0.5, 0.3

    def posterior(z):
        table = np.eye(2)[list(z)].T @ counts
        words = gammaln(table + beta).sum() - gammaln(table.sum(axis=1) + 3 * beta).sum()
        return np.exp(words + gammaln(np.bincount(z, minlength=2) + alpha).sum())

    exact = np.array([posterior(z) for z in itertools.product((0, 1), repeat=3)])
    monkeypatch.setattr(gsdmm, "SWEEPS", 10)
    drawn = [gsdmm.gsdmm(sp.csr_matrix(counts), 2, seed, alpha, beta) @ [4, 2, 1] for seed in range(2000)]
    assert np.bincount(drawn, minlength=8) / 2000 == pytest.approx(exact / exact.sum(), abs=0.03)


def test_gsdmm_clusters_documents_of_two_thousand_words():
    tokens, topics = planted(8)
    assert nmi(topics, gsdmm.gsdmm(tokens.merged, 10, 0)[: len(topics)]) > 0.75


def test_dlda_needs_the_long_documents_to_cluster_texts_of_two_words():
    tokens, topics = planted(2, n_short=90, n_long=30)
    alone = Tokens(tokens.short, tokens.long[:0], tokens.sequences)
    helped, unhelped = (
        nmi(topics, k_means(np.sqrt(dlda.topic_mixtures(one, 0, n_topics=4)), TOPICS, 0)) for one in (tokens, alone)
    )
    assert helped > 0.9
    assert unhelped < 0.3


def test_dlda_keeps_short_texts_to_their_own_topics_as_the_prior_says():
    tokens, _ = planted(8, n_long=3)
    near, far = (dlda.topic_mixtures(tokens, 0, 3, other)[:, :3].sum(axis=1).mean() for other in (1e-6, 1))
    assert near > 0.99
    assert far < 0.9


def test_stcc_finds_planted_topics_by_training():
    tokens, topics = planted(8)
    untrained, trained = (stcc.deep_features(tokens, 0, bits=2, epochs=epochs) for epochs in (0, 10))
    assert nmi(topics, k_means(trained, TOPICS, 0)) > 0.95
    assert silhouette_score(trained, topics) > silhouette_score(untrained, topics) + 0.1


def test_stcc_gradients_match_differences():
    rng = np.random.default_rng(0)
    network = stcc.Network(*(weights.astype(float) * 20 for weights in stcc.Network.random(rng, 6, 2).weights))
    batch = rng.normal(size=(4, 5, 6)), rng.integers(2, size=(4, 2)), 2.0 * rng.integers(2, size=(4, stcc.FILTERS))
    loss, gradients = network.loss(*batch)
    for weights, gradient in zip(network.weights, gradients, strict=True):
        step = 1e-7 * rng.normal(size=weights.shape)
        weights += step
        assert network.loss(*batch)[0] - loss == pytest.approx((gradient * step).sum(), rel=1e-3)
        weights -= step


def append_line(path, seed):
    with path.open("a") as file:
        print(seed, file=file)
    return seed


def test_a_sweep_resumes_without_repeating_a_run(tmp_path):
    for seeds in 2, 3:
        found = Runs(tmp_path, tmp_path / "work", range(seeds), 1).each_seed(append_line, tmp_path / "calls")
    assert found == [0, 1, 2]
    assert (tmp_path / "calls").read_text().split() == ["0", "1", "2"]
