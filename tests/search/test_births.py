import numpy as np
import pytest
import scipy.sparse as sp

from benchmarks.speed.corpus import Recipe
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.loop import Run
from ddmafs_spark.mixture.prior import Prior
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.births import _deal, grow, settle
from ddmafs_spark.search.merges import Bounds, merge_cheap
from ddmafs_spark.search.schedule import Found, _sizes_heard
from ddmafs_spark.search.sweep import Level, Search
from tests.search.corpora import corpus_of, draw, fit, labels, nmi


def grown(topics, first, n_sweeps=2, matrix=None, is_bold=False):
    """The sizes of the topics after a round of births and merges, from a start of the first texts in `first`."""
    matrix = draw(topics, topics.max() + 1) if matrix is None else matrix
    members = sp.eye(first.max() + 1, format="csr")[first]
    corpus, counts = corpus_of([matrix]), Counts.of([matrix[: len(first)].T @ members], np.bincount(first)[None])
    search = Search(corpus.engine, np.random.default_rng(0), is_bold=is_bold)
    level = search.sweeps(Level.of(counts, Prior.of(corpus.word_counts, corpus.is_long)), n_sweeps)
    return sorted(grow(search, level, Bounds(1, 100))[0].sizes)


def test_a_topic_that_hides_in_another_is_split_off_and_a_scattered_one_is_gathered():
    topics = np.r_[np.arange(3000) % 6, [6] * 40]
    first = np.r_[np.minimum(topics[:3000], 4), np.arange(40) % 5]
    assert grown(topics, first) == pytest.approx([40, *[500] * 6], abs=8)


def test_two_topics_in_one_are_parted_though_it_has_the_most_of_every_common_word():
    topics, starts, words = Recipe(0, topics=40, words=20_000).draw(10_000, 10)
    matrix = sp.csr_matrix((np.ones(len(words), np.int32), words, starts), (len(topics), 20_000))
    matrix.sum_duplicates()
    sizes = grown(topics, topics % 36, n_sweeps=3, matrix=matrix.sign(), is_bold=True)
    assert sizes[-1] < 1.4 * len(topics) / 40


def test_topics_that_are_whole_stay_so():
    topics = np.arange(3000) % 6
    assert grown(topics, topics) == pytest.approx([500] * 6, abs=8)


@pytest.mark.parametrize("search_size", [100_000, 50_000])
def test_many_texts_on_a_few_topics_are_not_parted_by_a_word(search_size):
    model = fit(corpus_of([draw(np.arange(60_000) % 8, 8)]), search_size=search_size)
    assert model.paths[model.level].max() + 1 == 8


def test_a_topic_too_rare_for_the_sample_gets_its_own_cluster():
    topics = np.r_[np.arange(60_000) % 8, [8] * 40]
    matrix = draw(topics, 9)
    corpus = corpus_of([matrix])
    assert fit(corpus, search_size=1000, max_clusters=8).leaf_of.max() == 7
    found = labels(fit(corpus, search_size=1000), matrix)
    born = np.bincount(found[topics == 8]).argmax()
    assert found.max() == 8
    assert (found[topics == 8] == born).sum() >= 36
    assert (found == born).sum() <= 46


@pytest.mark.slow
def test_the_whole_corpus_gives_far_more_topics_than_its_sample_could():
    topics = np.arange(30_000) % 600
    matrix = draw(topics, 600)
    found = labels(fit(corpus_of([matrix]), search_size=3000), matrix)
    assert len(set(found)) == pytest.approx(600, rel=0.1)
    assert nmi(topics, found) > 0.97


def test_small_topics_that_share_a_cluster_are_told_apart():
    """The search starts with half as many, and the founders of a topic have only some of its words."""
    topics = np.arange(30_000) % 600
    matrix = draw(topics, 600)
    assert len(set(labels(fit(corpus_of([matrix]), max_clusters=1000), matrix))) == pytest.approx(600, rel=0.02)


def test_a_sample_too_thin_to_show_the_topics_does_not_choose_them():
    truth = np.arange(12_000) % 150
    matrix = draw(truth, 150)
    found = labels(fit(corpus_of([matrix]), search_size=200), matrix)
    assert len(set(found)) > 120
    assert nmi(truth, found) > 0.9


def test_topics_counted_on_a_few_texts_give_birth_on_all_of_them():
    """Every word is in more texts of the corpus than any topic has in the sample."""
    topics = np.arange(60_000) % 6
    assert max(grown(topics, np.minimum(topics[:60], 4), n_sweeps=0)) <= 10_200


def test_a_large_topic_does_not_swallow_the_small_ones():
    topics = np.r_[np.zeros(20_000, int), 1 + np.arange(3000) % 100]
    matrix = draw(topics, 101)
    assert fit(corpus_of([matrix]), search_size=10_000).leaf_of.max() >= 95


def test_four_times_the_plain_topics_take_less_than_twice_the_sweeps():
    runs = {n_topics: Run() for n_topics in (50, 200)}
    for n_topics, run in runs.items():
        fit(corpus_of([draw(np.arange(40 * n_topics) % n_topics, n_topics)]), run)
    assert len(runs[200].trace) < 2 * len(runs[50].trace)


def test_texts_that_share_their_first_word_by_rank_are_dealt_together():
    words, nothing = np.arange(900) % 3, sp.csr_matrix((100, 53))
    matrix = sp.hstack([sp.eye(50, format="csr")[np.arange(900) % 50], sp.eye(3, format="csr")[words]])
    block = Block.of(sp.vstack([nothing[:50], matrix, nothing[50:]]), vectors=np.ones((1000, 1)))
    ranks = np.r_[np.arange(3, 53), 0, 1, 2]
    counts = _deal([block], ((1, 53, 500, 1), None, np.array([500]), ranks, np.uint64(0)))
    assert counts.words[0][50:].getnnz(axis=1).tolist() == [1, 1, 1]
    assert np.count_nonzero(counts.documents) > 80, "Texts with only a vector are dealt one by one."


def test_plain_topics_need_few_sweeps_in_which_their_sizes_count():
    corpus, run = corpus_of([draw(np.arange(20_000) % 8, 8)]), Run()
    level = settle(
        Search(corpus.engine, np.random.default_rng(0)), corpus, Prior.of(corpus.word_counts, corpus.is_long), 40
    )
    search = Search(corpus.engine, np.random.default_rng(0), run.add)
    level = merge_cheap(search, level, Bounds(1, 100))
    before = len(run.trace)
    assert _sizes_heard(search, level).n_topics == 8
    assert len(run.trace) - before == TUNING.sweeps


@pytest.mark.parametrize(("n_chosen", "n_finest", "wanted"), [(81, 240, True), (19, 240, False), (19, 500, True)])
def test_all_texts_take_the_finest_level_unless_a_full_sample_chose_a_far_broader_one(n_chosen, n_finest, wanted):
    chosen, finest = (Level(None, None, None, np.ones(n_topics)) for n_topics in (n_chosen, n_finest))
    assert Found(chosen, 0.8, finest, n_in_sample=240, target=0).wants_finest == wanted
