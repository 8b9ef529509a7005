"""An update: the fit's search on a batch, started from the stored counts."""

from dataclasses import dataclass, replace

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Corpus
from ddmafs_spark.mixture.labels import count_labelled
from ddmafs_spark.mixture.loop import Run, TraceRow
from ddmafs_spark.mixture.parameters import Parameters, renumbered
from ddmafs_spark.mixture.posterior import mean_parameters
from ddmafs_spark.mixture.prior import Prior
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.births import grow
from ddmafs_spark.search.merges import Bounds, MergeCosts, merge_cheap, without_small
from ddmafs_spark.search.novelty import novelty, with_stories_apart
from ddmafs_spark.search.sample import Sample
from ddmafs_spark.search.sweep import Level, Search


@dataclass(frozen=True)
class Earlier:
    """A fit of K components, over the batch's vocabulary and sources.

    Attributes:
        paths: (levels, K) each component's topic at the levels that a text is scored on.
        priors: one for each of those.
        is_held: (K,) components that the user has named, muted or merged. They never retire.
        freshness: (K,) before this batch.
    """

    counts: Counts
    paths: np.ndarray
    priors: list[Prior]
    is_discriminative: np.ndarray
    is_held: np.ndarray
    freshness: np.ndarray


@dataclass(frozen=True)
class Folded:
    """The next fit. Indices of components and topics count the earlier ones first, and then the born ones.

    Attributes:
        paths: (levels, components) each of the next fit's components' topics. The last row is what it was itself.
        origins: for a topic of the first level that split from an earlier one, that one.
        batch: the batch's part of the `counts`.
    """

    parameters: Parameters
    counts: Counts
    prior: Prior
    paths: np.ndarray
    origins: dict[int, int]
    batch: Counts
    n_refused: int
    trace: list[TraceRow]

    @property
    def batch_sizes(self) -> np.ndarray:
        """The batch's documents in each component."""
        return self.batch.documents.sum(axis=0)


def fold(earlier: Earlier, batch: Corpus, settings: ModelSettings, rng: np.random.Generator) -> Folded:
    """Search the batch level by level, count it under the topics that there is room for, and pool the counts."""
    run, sample, n_stored = Run(), Sample.of(batch, settings.search_size, settings.seed), len(earlier.is_held)
    # A sweep of a small batch takes less time than a job takes to start.
    search = Search(sample.engine() if sample.is_whole else batch.engine, rng, run.add)
    levels, priors = list[Parameters](), list[Prior]()
    for depth, row in enumerate(earlier.paths):
        past = earlier.counts.regrouped(row, row.max() + 1)
        search = replace(search, past=past, above=Parameters.stacked(levels) if levels else None)
        level = _search_level(search, _first_level(search, earlier, batch, depth), settings)
        means = mean_parameters(search.weighed(level), level.prior, settings.alpha)
        levels.append(replace(means, parents=level.parents) if levels else means)
        priors.append(level.prior)
        if not depth:
            origins = _origins(search, level)

    parameters, sizes = Parameters.stacked(levels), level.counts.documents.sum(axis=0)
    freshness = earlier.freshness + sizes[:n_stored] / sizes.sum()
    with_room = np.flatnonzero(_have_room(sizes, freshness, earlier.is_held, settings.cluster_limit))
    counted = search.engine.run(count_labelled, parameters.take(with_room)).regrouped(with_room, len(sizes))
    total, is_held = earlier.counts.widened(len(sizes)) + counted, np.pad(earlier.is_held, (0, len(sizes) - n_stored))
    # Less than one document is left of a topic that has faded away.
    stays = np.isin(np.arange(len(sizes)), with_room) & (is_held | (total.documents.sum(axis=0) >= 1))
    kept = np.flatnonzero(stays)
    total, paths = total.take(kept), parameters.paths[:, kept]
    priors = [replace(prior, word_counts=total.word_counts) for prior in priors]
    return Folded(
        parameters=_parameters(total, renumbered(paths), priors, settings.alpha, earlier.is_discriminative),
        counts=total,
        prior=priors[-1],
        paths=paths,
        origins=origins,
        batch=counted.take(kept),
        n_refused=len(sizes) - n_stored - int(np.count_nonzero(with_room >= n_stored)),
        trace=run.trace,
    )


def _first_level(search: Search, earlier: Earlier, batch: Corpus, depth: int) -> Level:
    """The stored topics of one level, and a first child for each topic that was born above it. None has texts yet."""
    assert search.past
    prior = replace(earlier.priors[depth], word_counts=earlier.counts.word_counts + batch.word_counts)
    prior, parents = replace(prior, word_weights=prior.scaled(prior.word_weights)), np.zeros(search.n_stored, np.int32)
    if search.above:
        parents[earlier.paths[depth]] = earlier.paths[depth - 1]
        parents = np.r_[parents, np.arange(parents.max() + 1, search.above.n_components, dtype=np.int32)]
    return replace(Level.of(search.past.times(0).widened(len(parents)), prior), parents=parents)


def _search_level(search: Search, level: Level, settings: ModelSettings) -> Level:
    """Births and merges, before and after which a story that went to a stored topic is taken out of it."""
    # A finer level keeps up with the clusters, but only where some are born: each has a first child, and gets more.
    least = level.n_topics + TUNING.least_spacing * (level.n_topics - search.n_stored)
    least = min(least, TUNING.least_spacing * search.above.n_components) if search.above else 1
    bounds = Bounds(min(least, settings.cluster_limit), level.n_topics + settings.cluster_limit)
    level = with_stories_apart(search, search.sweeps(level, TUNING.sweeps))
    while True:
        # What is taken out of a stored topic may be several stories, which only further births part.
        n_before, level = level.n_topics, with_stories_apart(search, grow(search, level, bounds)[0])
        # A finer level has little to find once the stories have their clusters.
        if search.above or not n_before < level.n_topics < bounds.most:
            break
    level = merge_cheap(search, search.sweeps(level, 2), bounds)
    return without_small(search, search.sweeps(level, TUNING.sweeps, hears_sizes=True), TUNING.few_texts)


def _origins(search: Search, level: Level) -> dict[int, int]:
    """For each new topic that a stored one held all along, though far less of it, that one."""
    born = np.arange(search.n_stored, level.n_topics)
    pairs = MergeCosts(search.weighed(level), level.prior).near_pairs(born, level.parents)
    pairs = pairs[:, pairs[1] < search.n_stored]
    shares = novelty(search, level, pairs, TUNING.most_surge)
    # The likeliest origin comes last, and so stays.
    order = np.argsort(-shares, kind="stable")[np.count_nonzero(shares > TUNING.least_novelty) :]
    return dict(pairs.T[order].tolist())


def _have_room(sizes: np.ndarray, freshness: np.ndarray, is_held: np.ndarray, limit: int) -> np.ndarray:
    """Which of the stored components, and of the born ones after them, stay within `limit`.

    `sizes` are all components' documents in the batch. A born one takes the place of the stalest stored one that has
    fewer of them, and is refused if there is none. Held components always stay.
    """
    n_stored = len(is_held)
    stays = np.arange(len(sizes)) < n_stored
    stalest = [k for k in np.argsort(freshness, kind="stable") if not is_held[k]]
    excess = max(n_stored - limit, 0)
    stays[stalest[:excess]], stalest = False, stalest[excess:]
    for born in n_stored + np.argsort(-sizes[n_stored:], kind="stable"):
        if stays.sum() >= limit:
            place = next((k for k in stalest if stays[k] and sizes[k] < sizes[born]), None)
            if place is None:
                break
            stays[place] = False
        stays[born] = True
    return stays


def _parameters(total: Counts, paths: np.ndarray, priors: list[Prior], alpha: float, gamma: np.ndarray) -> Parameters:
    """The posterior means of each scored level."""
    levels = []
    for depth, (row, prior) in enumerate(zip(paths, priors, strict=True)):
        means = Level.of(total.regrouped(row, row.max() + 1), prior).means(alpha, gamma)
        firsts = np.unique(row, return_index=True)[1]
        levels.append(replace(means, parents=paths[depth - 1, firsts]) if depth else means)
    return Parameters.stacked(levels)
