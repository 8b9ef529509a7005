import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from ddmafs_spark.errors import UserError
from ddmafs_spark.kernels.lifts import to_dense
from ddmafs_spark.mixture import loop, threads
from ddmafs_spark.mixture.loop import Run
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.pipeline.checkpoints import decode, encode
from ddmafs_spark.search import schedule
from ddmafs_spark.synthetic import paper_corpus
from tests.search.corpora import Scattered, assert_same, corpus_of, draw, fit, labels, nmi

TOPICS = np.arange(1200) % 6
SHORT, LONG = draw(TOPICS, 6), draw(TOPICS[:60], 6, length=60, seed=1, own_share=0.3)


def n_found(model):
    return model.paths[model.level].max() + 1


@pytest.mark.parametrize("n_topics", [2, 6, 40])
def test_finds_the_topics_and_their_number(n_topics):
    topics = np.arange(60 * n_topics + 600) % n_topics
    matrix = draw(topics, n_topics)
    model = fit(corpus_of([matrix]))
    assert n_found(model) == n_topics
    assert nmi(topics, labels(model, matrix)) > 0.97
    assert not model.warnings


@pytest.mark.parametrize("seed", range(4))
def test_a_few_long_documents_beside_plain_texts_go_to_their_own_topics(seed):
    short, long = draw(TOPICS[:180], 6), draw(TOPICS[:12], 6, length=20, seed=1)
    model = fit(corpus_of([short, long], (False, True)), seed=seed)
    assert model.hyperparameters["trust"] < 1
    assert nmi(TOPICS[:12], labels(model, long, source=1)) == pytest.approx(1)


def test_births_reach_more_topics_than_the_search_starts_with(monkeypatch):
    monkeypatch.setattr(schedule, "TUNING", replace(TUNING, most_first_topics=8))
    assert n_found(fit(corpus_of([draw(np.arange(3000) % 30, 30)]))) == 30


@pytest.mark.parametrize(("n_long", "least_nmi"), [(100, 0.97), (2400, 0.99)])
def test_the_papers_synthetic_recipe(n_long, least_nmi):
    scores = []
    for seed in range(3):
        made = paper_corpus(seed, n_long=n_long)
        model = fit(corpus_of([made.short, made.long], [False, True]), seed=seed)
        scores.append(nmi(made.short_labels, labels(model, made.short)))
        found = loop.count_clusters(model.counts.documents, model.parameters.is_long)
        assert (found["k_short_large"], found["k_long"]) == (5, 6)
        chosen = model.parameters.is_discriminative
        assert (chosen & made.is_discriminative).sum() >= 0.9 * max(chosen.sum(), made.is_discriminative.sum())
    assert np.mean(scores) >= least_nmi


def test_very_long_documents_do_not_swallow_a_topic_that_only_short_texts_have():
    made = paper_corpus(n_short=450, n_long=300, k_short=4, k_long=3)
    model = fit(corpus_of([made.short, made.long], [False, True]))
    assert np.count_nonzero(model.counts.documents, axis=1).tolist() == [4, 3]
    assert nmi(made.short_labels, labels(model, made.short)) > 0.9


@pytest.mark.parametrize("search_size", [100_000, 300])
def test_partitions_change_nothing(search_size):
    whole = fit(corpus_of([SHORT, LONG], [False, True]), search_size=search_size)
    assert_same(whole, fit(corpus_of([SHORT, LONG], [False, True], engine=Scattered), search_size=search_size))


def test_threads_change_nothing(monkeypatch):
    corpus = corpus_of([SHORT, LONG], [False, True])
    whole = fit(corpus)
    monkeypatch.setattr(threads, "PIECE_WORDS", 700)
    assert_same(whole, fit(corpus))


@pytest.mark.parametrize("settings", [{}, {"resolution": 0.5}])
def test_a_run_goes_on_from_any_position_as_if_unbroken(settings):
    corpus, positions = corpus_of([SHORT, LONG], [False, True]), []
    run = Run(on_keep=lambda run: positions.append((run.state, list(run.trace))))
    whole = fit(corpus, run, search_size=300, **settings)
    assert {type(state) for state, _ in positions[:5]} == {schedule.Found, schedule.Sampling}
    for state, trace in positions[:5]:
        stored = json.dumps(encode(state, arrays := {}))
        assert_same(whole, fit(corpus, Run(decode(json.loads(stored), arrays), trace), search_size=300, **settings))


@pytest.mark.parametrize(("iterations", "expected"), [(None, range(7, 30)), (1, [1]), (25, [25])])
def test_sweeps_over_the_corpus(iterations, expected):
    fit(corpus_of([SHORT]), run := Run(), iterations=iterations)
    assert sum(row.phase != "search" for row in run.trace) in expected
    assert [row.iteration for row in run.trace] == list(range(1, len(run.trace) + 1))
    assert run.trace[-1].phase == "sample"


@pytest.mark.parametrize("n_clusters", [1, 2, 6, 15, 150])
def test_gives_exactly_the_number_asked_for(n_clusters):
    model = fit(corpus_of([SHORT, LONG], [False, True]), n_clusters=n_clusters)
    assert len(set(labels(model, SHORT))) == n_clusters


def test_as_many_clusters_as_texts():
    assert len(set(labels(fit(corpus_of([SHORT[:100]]), n_clusters=100), SHORT[:100]))) == 100


@pytest.mark.parametrize(("n_clusters", "message"), [(13, "more than the 12 distinct"), (5, "only 4 of them")])
def test_more_clusters_than_the_texts_can_fill_is_refused(n_clusters, message):
    with pytest.raises(UserError, match=message):
        fit(corpus_of([sp.vstack([SHORT[:4]] * 3)]), n_clusters=n_clusters)


def test_resolution_moves_the_number_in_proportion():
    matrix = draw(np.arange(1200) % 12, 12)
    found = [n_found(fit(corpus_of([matrix]), resolution=value)) for value in (0.01, 0.5, 0.75, 1, 1.5, 2)]
    assert found == [1, 6, 9, 12, 18, 24]


def test_each_source_has_its_own_background():
    topics, rng = TOPICS[:600], np.random.default_rng(0)

    def in_register(matrix, register):
        jargon = np.zeros((matrix.shape[0], 3, 10), np.int32)
        jargon[:, register] = rng.random((matrix.shape[0], 10)) < 0.6
        return sp.hstack([matrix, sp.csr_matrix(jargon.reshape(-1, 30))]).tocsr()

    matrices = [in_register(draw(topics, 6, seed=s), s) for s in (0, 1)] + [in_register(LONG, 2)]
    model = fit(corpus_of(matrices, [False, False, True]))
    found = np.concatenate([labels(model, matrix, s) for s, matrix in enumerate(matrices)])
    assert nmi(np.r_[topics, topics, TOPICS[:60]], found) > 0.97


@pytest.mark.parametrize(
    ("matrix", "settings", "warning"),
    [
        (SHORT, {"max_clusters": 4}, "upper bound of 4"),
        (draw(np.r_[np.zeros(900, int), np.arange(200) % 2 + 1], 3), {}, "One cluster holds 8"),
        (draw(TOPICS, 6, own_share=0), {}, "evidence for these clusters is weak"),
    ],
)
def test_warnings(matrix, settings, warning):
    assert any(warning in text for text in fit(corpus_of([matrix]), **settings).warnings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("matrices", "is_long"),
    [
        ([np.ones((1, 1))], [False]),
        ([np.ones((1, 5))], [False]),
        ([np.ones((30, 1))], [False]),
        ([np.eye(20)], [False]),
        ([SHORT[:20]], [False]),
        ([np.eye(10)[np.arange(500) % 10] + np.eye(10)[np.arange(500) // 50]], [False]),
        ([SHORT[:100], np.full((1, SHORT.shape[1]), 130)], [False, True]),
        ([SHORT[:1], LONG], [False, True]),
        ([SHORT[:100], LONG[:0]], [False, True]),
        ([SHORT[:0], SHORT[:100], LONG], [False, False, True]),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"n_clusters": 1}, {"resolution": 50.0}, {"search_size": 100}])
def test_degenerate_corpora_give_a_sound_fit(matrices, is_long, settings):
    model = fit(corpus_of(matrices, is_long), **settings)
    parameters = model.parameters
    assert all(np.isfinite(table).all() for table in (to_dense(parameters.lifts), parameters.log_normalisers))
    assert np.isfinite(parameters.log_weights.max(axis=1)).all()
    assert np.isfinite(list(model.hyperparameters.values())).all()
    assert model.counts.documents.sum(axis=1).tolist() == [matrix.shape[0] for matrix in matrices]
