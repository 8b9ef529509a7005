"""Where the exact sweeps start: a bounded sample, and the plan of the search through it."""

import math

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.core import draws
from ddmafs_spark.core.adaptive.levels import broaden, polish, refine
from ddmafs_spark.core.adaptive.neighbours import with_neighbours
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.search import Search
from ddmafs_spark.core.data import FREE, Block, Corpus
from ddmafs_spark.core.sample import draw_sample

# The search starts with three times the root of the documents, up to this. More finds rarer topics, and is slower.
FIRST_CLUSTERS = 300
# The words that the sample may hold for each text of `search_size`, in short sources and in long ones.
SHORT_WORDS, LONG_WORDS = 30, 8
# The start for a number asked for is this many times it. More leaves room for tiny topics, and is slower.
FINER_START = 4
# A vague cluster has less than these shares of the usual score a word, and of the mean size. More drops more.
VAGUE_SCORE, VAGUE_SIZE = 0.4, 0.4
# The least β for a number asked for. Higher spends spare clusters on stray texts, and not on halves of a topic.
LEAST_BETA_ASKED = 0.15
# What β is divided by in each try at keeping that many clusters alive. More tries are slower to give up.
FINENESSES = 1, 3, 9, 27


def sample_sizes(corpus: Corpus, search_size: int) -> np.ndarray:
    """How many documents of each source the search holds. Small sources are whole, and the others share the rest."""
    words = corpus.word_counts.sum(axis=1)
    sizes = np.zeros(len(words))
    for is_long, most_words in (False, SHORT_WORDS), (True, LONG_WORDS):
        mine = corpus.is_long == is_long
        shares = _shared_out(words[mine], most_words * search_size) / np.maximum(words[mine], 1)
        by_words = shares * corpus.n_documents[mine]
        sizes[mine] = np.minimum(_shared_out(corpus.n_documents[mine], search_size), np.maximum(by_words, 100))
    return np.ceil(sizes).astype(np.int64)


def search_sample(corpus: Corpus, settings: ModelSettings, rng: np.random.Generator) -> Search:
    """Find the clusters of a sample of the corpus."""
    sample = draw_sample(corpus, sample_sizes(corpus, settings.search_size).tolist(), draws.salt(rng))
    prior = Prior.of(corpus.word_counts, corpus.is_long)
    blocks = [*sample, *_seed_documents(corpus)]
    search = Search(blocks, prior, rng, corpus.n_named)
    starts = _named_starts(search, blocks, corpus)
    target, limit = settings.n_clusters, settings.cluster_limit
    if target is None:
        _scatter(search, starts, 0)
        search.coarsen(limit=limit)
        refine(search, limit, search.is_short.sum() < corpus.n_documents[~corpus.is_long].sum())
        broaden(search)
        if settings.resolution == 1:
            return search
        wanted = settings.resolution * search.n_holding()
        target = max(1, round(min(wanted, limit, search.is_short.sum())))
    else:
        search.least_beta = LEAST_BETA_ASKED
    _reach(search, starts, target, limit, settings.resolution)
    return search


def vague_clusters(search: Search) -> np.ndarray:
    """(K,) bool: small unnamed clusters of short texts that hardly beat the background: the sample's leftovers.

    A topic that was too rare for the sample would hide in one, and never be born.
    """
    best, is_short = search.ballot.best[search.is_short], search.is_short
    scores, lengths = (
        np.bincount(best, values[is_short], search.n_clusters)
        for values in (search.ballot.score, search.voters.lengths)
    )
    sizes = search.tally.documents.sum(axis=0)
    is_vague = (scores < VAGUE_SCORE * lengths * scores.sum() / lengths.sum()) & (sizes < VAGUE_SIZE * sizes.mean())
    is_mostly_short = search.tally.documents[~search.prior.is_long].sum(axis=0) > sizes / 2
    return is_vague & is_mostly_short & (np.arange(search.n_clusters) >= search.n_named)


def _reach(search: Search, starts: np.ndarray, target: int, limit: int, resolution: float) -> None:
    """Search finer than the target, and merge down to it."""
    for fineness in FINENESSES:
        if search.trace and search.n_holding() >= target:
            break
        search.fineness = min(fineness * max(resolution, 1) ** 2, FINENESSES[-1])
        _scatter(search, starts, min(FINER_START * target, target + FIRST_CLUSTERS))
    search.coarsen(target, limit)
    polish(search)


def _scatter(search: Search, starts: np.ndarray, at_least: int) -> None:
    """Start afresh from `starts`, or from random clusters where they are `FREE`."""
    n_free = max(min(FIRST_CLUSTERS, math.ceil(3 * math.sqrt(len(starts)))), at_least)
    clusters = np.where(starts[:, None] == FREE, search.n_named + search.random_clusters(n_free), starts[:, None])
    search.assign(clusters, search.n_named + n_free)
    search.settle()


def _named_starts(search: Search, blocks: list[Block], corpus: Corpus) -> np.ndarray:
    """(D,) the named cluster that each document starts in, by pins near it or by a seed word in it, or else `FREE`."""
    documents, starts = search.documents, with_neighbours(blocks, corpus, search.rng)
    for cluster, words in corpus.seed_words.items():
        has_seed = np.logical_or.reduceat(np.isin(documents.words, words), documents.indptr[:-1])
        starts[has_seed & search.is_short] = cluster
    return starts


def _seed_documents(corpus: Corpus) -> list[Block]:
    """For each seeded cluster, a pinned text of its seed words, which keeps the cluster on them as it grows."""
    source, blocks = int(corpus.is_long.argmin()), []
    for cluster, words in corpus.seed_words.items():
        row = np.zeros((1, corpus.n_words), np.int32)
        row[0, words] = 1
        blocks.append(Block.of(row, source, keys=[cluster], pins=[cluster]))
    return blocks


def _shared_out(wants: np.ndarray, budget: float) -> np.ndarray:
    """Equal shares of a budget, with what one does not want passed on to the others."""
    given = np.zeros(len(wants))
    for done, source in enumerate(np.argsort(wants, kind="stable")):
        given[source] = min(wants[source], (budget - given.sum()) / (len(wants) - done))
    return given
