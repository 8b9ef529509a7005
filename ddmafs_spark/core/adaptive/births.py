"""New clusters, from documents that the present ones explain badly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ddmafs_spark.core.adaptive import means
from ddmafs_spark.core.adaptive.merging import PRICE_LIMIT, Pricer
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.search import Search
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.adaptive.votes import Documents, Voters
from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.labels import label

# Clusters that the candidates start in. More tell rarer topics from the noise, and take longer.
TRIAL_CLUSTERS = 100
# Times that the candidates who gain nothing are sent back. Each leaves the trial clusters purer.
SIFTINGS = 3
# The fewest documents that found a cluster. Fewer let a handful of near copies found one.
LEAST_FOUNDERS = 8
# What founders must gain, in nats each. They were picked for gaining, so at less, noise founds clusters too.
LEAST_GAIN = 2.5


def find_births(rng: np.random.Generator, candidates: Sequence[Block], known: Tally, prior: Prior) -> list[Block]:
    """Cluster the candidates, and keep the clusters that are worth having beside the `known` ones.

    A founder is likelier in its new cluster, with its own words left out and that cluster's small weight counted
    against it, than in any known one or in the background. A new cluster is too dear to merge into a known one.

    Returns:
        The founders of each block, pinned to new clusters that are numbered from 0, the largest first.
    """
    # Word weights were learned without the new topics, and would mute just the words that mark them.
    plain = replace(prior, word_weights=np.ones_like(prior.word_weights))
    known_plain = replace(known, tokens=_plain_tokens(known))
    to_beat = np.concatenate(_best_known_scores(candidates, known_plain, plain))
    n_trials = min(TRIAL_CLUSTERS, len(to_beat) // LEAST_FOUNDERS)
    clusters = np.full(len(to_beat), FREE)
    if n_trials:
        # Weights are counted in documents here. The background competes as a cluster that holds every candidate.
        to_beat = np.maximum(to_beat + np.log(known.documents.sum()), np.log(len(to_beat)))
        clusters = _sift(rng, candidates, plain, n_trials, to_beat)
    if (clusters != FREE).any():
        clusters = _without_cheap(_pinned(candidates, clusters), clusters, known_plain, plain)
    return _pinned(candidates, clusters)


def tally_founders(founders: Sequence[Block], prior: Prior) -> Tally:
    """Count what `find_births` returned."""
    documents = Documents.of(founders)
    voters = Voters(replace(documents, pins=np.full_like(documents.pins, FREE)), prior)
    return voters.tally(documents.pins[:, None].copy(), documents.pins.max(initial=FREE) + 1)


def _plain_tokens(known: Tally) -> np.ndarray:
    """Tokens as if every word weighed 1, shared among the sources as the weighted ones are."""
    return known.tokens / (known.tokens.sum(axis=0) + 1e-9) * known.words.sum(axis=0, dtype=np.float64)


def _best_known_scores(candidates: Sequence[Block], known: Tally, prior: Prior) -> list[np.ndarray]:
    """log θ plus the log likelihood over the background, in each candidate's best cluster."""
    parameters = means.from_tally(known, prior, alpha=1.0)
    parameters = replace(parameters, word_weights=np.ones_like(parameters.word_weights))
    every, temperature = np.arange(parameters.n_components), np.ones(len(prior.is_long))
    scores = []
    for block in candidates:
        found = label(replace(block, pins=np.full_like(block.pins, FREE)), parameters, every, temperature)
        lengths = np.diff(np.r_[0, np.cumsum(block.counts)][block.indptr])
        scores.append(found.score * lengths + parameters.log_weights[block.source, found.component])
    return scores


def _sift(
    rng: np.random.Generator, candidates: Sequence[Block], prior: Prior, n_trials: int, to_beat: np.ndarray
) -> np.ndarray:
    """Each candidate's new cluster, or `FREE`."""
    search = Search(_pinned(candidates, np.zeros(len(to_beat), int), FREE), prior, rng, learns=False)
    search.assign(search.random_clusters(n_trials), n_trials)
    search.settle()
    rows, clusters = np.arange(len(to_beat)), np.full(len(to_beat), FREE)
    for _ in range(SIFTINGS):
        search.sweep(moving=1.0)
        best = search.ballot.best
        gains = search.ballot.score + np.log(np.bincount(best)[best]) > to_beat[rows]
        gains &= np.bincount(best, gains)[best] >= LEAST_FOUNDERS
        rows, clusters[:] = rows[gains], FREE
        if not len(rows):
            return clusters
        clusters[rows] = np.unique(best[gains], return_inverse=True)[1]
        search = Search(_pinned(candidates, clusters, FREE), prior, rng, learns=False)
        search.assign(clusters[rows, None], clusters.max() + 1)
        search.coarsen()
    search.sweep(moving=1.0)
    best = search.ballot.best
    sizes = np.bincount(best)[best]
    mean_gains = np.bincount(best, search.ballot.score + np.log(sizes) - to_beat[rows])[best] / sizes
    clusters[rows] = np.where(mean_gains >= LEAST_GAIN, best, FREE)
    return clusters


def _without_cheap(founders: Sequence[Block], clusters: np.ndarray, known: Tally, prior: Prior) -> np.ndarray:
    """Free the founders of clusters that are small or much like a known one, and number the rest by size."""
    born, n_known = tally_founders(founders, prior), known.words.shape[1]
    new = n_known + np.arange(born.words.shape[1])
    prices = Pricer(known.beside(born), prior).prices(new)[:, :n_known].min(axis=1)
    sizes = born.documents.sum(axis=0) * (prices >= PRICE_LIMIT)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.where(sizes >= LEAST_FOUNDERS, ranks, FREE), FREE)[clusters]


def _pinned(blocks: Sequence[Block], clusters: np.ndarray, pin: int | None = None) -> list[Block]:
    """The documents that have a cluster, pinned to it, or all given `pin`."""
    parts = np.split(clusters.astype(np.int32), np.cumsum([len(block) for block in blocks])[:-1])
    return [
        replace(block, pins=part if pin is None else np.full_like(part, pin)).take(np.flatnonzero(part != FREE))
        for block, part in zip(blocks, parts, strict=True)
    ]
