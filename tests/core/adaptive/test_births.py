import numpy as np

from ddmafs_spark.core.adaptive import means
from ddmafs_spark.core.adaptive.births import find_births
from ddmafs_spark.core.adaptive.misfits import gather_misfits
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.data import Block, DriverEngine
from tests.core.adaptive.corpora import Scattered, corpus_of, draw, fit, labels

OLD = np.arange(3000) % 5


def known_beside(batch):
    matrix, members = draw(OLD, 7), np.eye(5)[OLD]
    prior = Prior.of(np.asarray(matrix.sum(axis=0) + batch.sum(axis=0)), np.array([False]))
    return Tally.of([matrix.T @ members], members.sum(axis=0)[None], prior), prior


def test_new_topics_found_clusters_and_old_ones_do_not():
    topics = np.r_[np.arange(500) % 5, [5] * 40, [6] * 80]
    batch = draw(topics, 7, seed=1)
    (founders,) = find_births(np.random.default_rng(0), [Block.of(batch)], *known_beside(batch))
    pairs = list(zip(topics[founders.keys.astype(int)].tolist(), founders.pins.tolist(), strict=True))
    assert set(founders.pins) == {0, 1}
    assert pairs.count((6, 0)) > 70
    assert pairs.count((5, 1)) > 33


def test_noise_founds_nothing():
    batch = draw(OLD[:1500], 7, seed=1)
    np.random.default_rng(0).shuffle(batch.indices)
    batch = (batch.tocoo().tocsr() > 0).astype(np.int32)
    assert not len(find_births(np.random.default_rng(0), [Block.of(batch)], *known_beside(batch))[0])


def test_misfits_are_the_strangers_however_they_are_partitioned():
    topics = np.r_[np.arange(2000) % 5, [6] * 30]
    batch = draw(topics, 7, seed=1)
    parameters, blocks = means.from_tally(*known_beside(batch), alpha=0.1), [Block.of(batch)]
    (whole,), (dealt,) = (gather_misfits(engine(blocks), parameters, 1.0, 60) for engine in (DriverEngine, Scattered))
    assert len(whole) == 60
    assert whole.keys.tolist() == dealt.keys.tolist()
    assert (topics[whole.keys.astype(int)] == 6).sum() >= 28


def test_a_topic_too_rare_for_the_sample_gets_its_own_cluster():
    topics = np.r_[np.arange(60_000) % 8, [8] * 40]
    matrix = draw(topics, 9)
    corpus = corpus_of([matrix])
    assert fit(corpus, search_size=1000, max_clusters=8).cluster_of.max() == 7
    found = labels(fit(corpus, search_size=1000), matrix)
    born = np.bincount(found[topics == 8]).argmax()
    assert found.max() == 8
    assert (found[topics == 8] == born).sum() >= 36
    assert (found == born).sum() <= 46
