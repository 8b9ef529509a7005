"""Where topics come from: a random start, and then words whose texts the present topics explain badly.

The short texts that have such a word found a new topic. Sweeps then grow it or empty it, and a merge undoes it if it is
nothing new. A word of a topic that hides in another splits that one, and a word of scattered texts gathers them.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.kernels import draws
from ddmafs_spark.kernels.scoring import FREE
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.labels import likeliest
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.partition import Shape, count
from ddmafs_spark.mixture.prior import Prior
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.merges import Bounds, merge_cheap
from ddmafs_spark.search.sweep import Level, Search, SweepStats


def random_start(
    search: Search, corpus: Corpus, prior: Prior, parents: np.ndarray, ranks: np.ndarray | None = None
) -> Level:
    """Deal the documents into topics with these sorted parents, and sweep until the topics have begun to form.

    Given the (V,) `ranks` of the words, documents whose first word by rank is the same are dealt together.
    """
    shape = len(corpus.is_long), corpus.n_words, len(parents), corpus.n_dimensions
    counts = search.engine.run(_deal, (shape, search.above, np.bincount(parents), ranks, draws.salt(search.rng)))
    return search.sweeps(replace(Level.of(counts, prior), parents=parents), TUNING.first_sweeps)


def settle(search: Search, corpus: Corpus, prior: Prior, n_topics: int) -> Level:
    """A first level from a random start, with all that is learned of the prior."""
    level = _weigh_sources(search, random_start(search, corpus, prior, np.zeros(n_topics, np.int32)))
    return search.sweeps(level, 2 * TUNING.sweeps)


def settle_anew(search: Search, corpus: Corpus, learned: Prior, n_topics: int) -> Level:
    """The same after an earlier search. Each document is dealt by one of its words, drawn by what that told there.

    Among very many texts, topics that were dealt them one by one are nearly alike, and take twice as long to part.
    """
    draw = search.rng.exponential(size=corpus.n_words) / np.square(learned.word_weights)
    ranks, parents = np.argsort(np.argsort(draw)), np.zeros(n_topics, np.int32)
    level = _weigh_sources(search, random_start(search, corpus, learned.unlearned(), parents, ranks))
    return search.sweeps(level, TUNING.sweeps)


def grow(search: Search, level: Level, bounds: Bounds) -> tuple[Level, bool]:
    """A round of births and of merges, and whether another is worth its time.

    It is if this one found many topics or, among clear topics, any that explain more than it costs to name them.
    """
    grown = merge_cheap(search, _give_birth(search, level), bounds)
    has_paid = grown.clarity > TUNING.clear_alone and grown.net_gain > level.net_gain
    return grown, (1 if has_paid else TUNING.growing) * level.n_topics < grown.n_topics < bounds.most


def grow_fully(search: Search, level: Level, bounds: Bounds) -> Level:
    """Rounds of births and merges, until one finds few new topics."""
    is_growing = True
    while is_growing:
        level, is_growing = grow(search, level, bounds)
    return level


def _deal(
    blocks: Iterable[Block], shared: tuple[Shape, Parameters | None, np.ndarray, np.ndarray | None, np.uint64]
) -> Counts:
    shape, above, n_children, ranks, salt = shared
    firsts = np.cumsum(n_children) - n_children

    def pick(block: Block) -> np.ndarray:
        parent, keys = likeliest(block, above) if above else 0, block.keys.copy()
        if ranks is not None:
            has_words = np.diff(block.indptr) > 0
            keys[has_words] = np.minimum.reduceat(ranks[block.words], block.indptr[:-1][has_words])
        return firsts[parent] + (draws.uniforms(keys, salt) * n_children[parent]).astype(np.int32)

    return count(blocks, pick, shape)


def _weigh_sources(search: Search, level: Level) -> Level:
    """Long documents and vectors count for less where the short texts' own words form clear topics."""

    def clarity(prior: Prior) -> float:
        return search.sweeps(replace(level, prior=replace(prior, precision=0.0)), 1).clarity

    prior, has_long = level.prior, level.counts.documents[level.prior.is_long].any()
    if has_long:
        # A few can do little harm, and with too little trust nothing would place them.
        n_short, n_long = (prior.word_counts[kind].sum() for kind in (~prior.is_long, prior.is_long))
        least = np.clip(TUNING.least_trust * n_short / max(n_long, 1), TUNING.least_trust, 1)
        trust = np.interp(clarity(replace(prior, trust=0.0)), (1, TUNING.clear_alone), (1, least))
        prior = replace(prior, trust=float(trust))
    if prior.precision:
        divisor = np.clip(clarity(prior), 1 if has_long else 1 / TUNING.vector_range, TUNING.vector_range)
        prior = replace(prior, precision=float(prior.precision / max(divisor, np.sqrt(divisor))))
    return replace(level, prior=prior)


def _give_birth(search: Search, level: Level) -> Level:
    """Seed about as many topics as there are, and let them take root."""
    stats = search.e_step(replace(search.m_step(level), scores_words=True))
    level = stats.level(level.prior, level.parents)
    hosts, hosted = _hosts(level)
    marks = hosted * level.prior.word_weights * search.is_bold
    words = _seed_words(stats, hosts, marks, max(level.n_holding, TUNING.least_births), search.rng)
    seeds = np.full(len(hosts), FREE, np.int32)
    seeds[words] = level.n_topics + np.arange(len(words))
    parents = np.r_[level.parents, level.parents[hosts[words]]]
    level = search.e_step(replace(search.m_step(level), seeds=seeds)).level(level.prior, parents)
    for _ in range(2):
        level = search.sweeps(replace(level, counts=_as_if_grown(level.counts, hosts[words])), 1)
    return search.sweeps(level, 2)


def _hosts(level: Level) -> tuple[np.ndarray, np.ndarray]:
    """(V,) the topic whose short texts have each word most often, and how often."""
    table = level.counts.pooled(~level.prior.is_long)
    words = np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))
    most = table.max(axis=1).toarray().ravel()
    hosts, is_most = np.zeros(table.shape[0], np.int64), table.data == most[words]
    hosts[words[is_most]] = table.indices[is_most]
    return hosts, most


def _seed_words(
    stats: SweepStats, hosts: np.ndarray, marks: np.ndarray, n_births: int, rng: np.random.Generator
) -> np.ndarray:
    """The words that found new topics, the rarest first.

    The present topics give words in proportion to their sizes, so that one small, badly explained topic cannot take
    every birth. A word that half of its topic's documents have would only found that topic again. A large
    topic also gives the word that `marks` it most, which parts two topics that are each explained fairly well.
    """
    (n_texts, lengths, scores), sizes = stats.word_scores, stats.sizes
    usual = scores.sum() / max(lengths.sum(), 1)
    # The shortfall in standard errors, blurred so that a word that has failed is not tried in every round.
    shortfalls = (usual * lengths - scores) / np.sqrt(np.maximum(n_texts, 1)) * rng.exponential(size=len(hosts))
    words = np.flatnonzero((n_texts >= TUNING.least_founders) & (2 * n_texts < sizes[hosts]))

    def ranks(scores: np.ndarray) -> np.ndarray:
        order = np.lexsort((-scores, hosts[words]))
        return np.argsort(order) - np.searchsorted(hosts[words[order]], hosts[words])

    # A topic's main word takes its turn between the worst explained word and the next.
    turns = np.where((ranks(marks[words]) == 0) & (marks[words] > 0), 1 / 4, ranks(shortfalls[words]))
    chosen = words[np.lexsort((-shortfalls[words], (2 * turns + 1) / sizes[hosts[words]]))[:n_births]]
    return chosen[np.argsort(n_texts[chosen], kind="stable")]


def _as_if_grown(counts: Counts, hosts: np.ndarray) -> Counts:
    """The counts with each newborn's scaled up to the mean topic's size. The prior would outweigh its few words.

    Every other one also borrows from its host, or it could never win a text with a word that its founders lack. The
    rest do not, since a rare topic that the host has nothing to do with would turn into a copy of it.
    """
    n_older = counts.n_components - len(hosts)
    sizes, born = counts.documents.sum(axis=0), np.arange(n_older, counts.n_components)
    factors = np.clip(sizes[:n_older].mean() / np.maximum(sizes, 1), 1, TUNING.most_boost)
    factors[:n_older] = 1
    borrowed = TUNING.borrowed * (factors * sizes)[born] / np.maximum(sizes[hosts], 1)
    borrowed[::2] = 0
    return counts.summed(sp.diags(factors, format="csr") + sp.csr_matrix((borrowed, (hosts, born)), (len(sizes),) * 2))
