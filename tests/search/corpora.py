"""Small corpora whose topics are known."""

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.corpus.corpus_stats import corpus_stats
from ddmafs_spark.mixture.agreement import agreement, contingency
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.labels import label
from ddmafs_spark.mixture.loop import Run
from ddmafs_spark.mixture.threads import ThreadEngine
from ddmafs_spark.pipeline.checkpoints import encode
from ddmafs_spark.search import schedule

COMMON_WORDS = 200


def draw(topics, n_topics, length=8, seed=0, own_words=30, own_share=0.7):
    """A document for each of `topics`, whose words are its topic's own or common ones, each counted once."""
    rng, topics = np.random.default_rng(seed), np.asarray(topics)
    size = len(topics), length
    own = COMMON_WORDS + topics[:, None] * own_words + rng.integers(own_words, size=size)
    words = np.where(rng.random(size) < own_share, own, rng.integers(COMMON_WORDS, size=size))
    cells = np.repeat(np.arange(len(topics)), length), words.ravel()
    shape = len(topics), COMMON_WORDS + n_topics * own_words
    return (sp.csr_matrix((np.ones(words.size), cells), shape=shape) > 0).astype(np.int32)


def corpus_of(matrices, is_long=(False,), engine=ThreadEngine, vectors=None):
    blocks = [Block.of(matrix, s, vectors=vectors and vectors[s]) for s, matrix in enumerate(matrices)]
    totals = corpus_stats(blocks, (len(blocks), matrices[0].shape[1]))
    known = totals.documents, totals.word_counts
    return Corpus(
        engine(blocks),
        np.array(is_long),
        *known,
        n_dimensions=blocks[0].vectors.shape[1],
    )


def fit(corpus, run=None, **settings):
    return schedule.fit(corpus, ModelSettings(**settings), run or Run())


def paths(model, matrix, source=0, vectors=None):
    """(levels, documents) each one's topic."""
    block = Block.of(matrix, source, vectors=vectors)
    return model.paths[:, label(block, model.parameters, model.leaf_of, model.temperature).cluster]


def labels(model, matrix, source=0, vectors=None):
    return paths(model, matrix, source, vectors)[model.level]


def assert_same(one, other):
    arrays = {}, {}
    assert encode(one.parameters, arrays[0]) == encode(other.parameters, arrays[1])
    np.testing.assert_equal(*arrays)
    np.testing.assert_array_equal(one.paths, other.paths)


def nmi(truth, found):
    return agreement(contingency(truth, found)).nmi


class Scattered:
    """An engine that deals the documents out at random over many partitions, one of them empty."""

    def __init__(self, blocks):
        rng = np.random.default_rng(5)
        pieces = [block.take(rows) for block in blocks for rows in np.array_split(rng.permutation(len(block)), 7)]
        self.partitions = [pieces[start::3][::-1] for start in range(3)] + [[]]

    def run(self, task, parameters):
        first, *others = (task(partition, parameters) for partition in self.partitions)
        return sum(others, first)
