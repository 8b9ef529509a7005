"""Which level to recommend, and the finer ones inside it.

Any texts can be split by whether they have some word, so no score of one search tells topics from chance. Where the
texts do not decide a grouping, though, two searches group them differently.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.mixture.agreement import contingency, explained, information
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.labels import count_labelled, likeliest
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.prior import Prior
from ddmafs_spark.mixture.threads import ThreadEngine, side_by_side
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.births import grow_fully, random_start
from ddmafs_spark.search.merges import Bounds, merge_cheap, without_small
from ddmafs_spark.search.sample import Sample
from ddmafs_spark.search.sweep import Level, Search


def recommended(paths: Sequence[Sequence[Level]], texts: Sequence[Block], target: int) -> tuple[Level, Level, float]:
    """The best level of two searches' merge paths, the finest of its path, and the two searches' AMI at the best.

    A level's merit is its support from the other search, times the root of its gain over a power of its log size. A few
    broad topics are easy to agree on, and many fine ones gain much. With a target, only the paths' last levels compete.
    """
    finest = [path[0] for path in paths]
    paths = [path[-1:] for path in paths] if target else paths
    levels, path_of = [*paths[0], *paths[1]], np.repeat((0, 1), [len(path) for path in paths])
    labels = side_by_side(lambda path: [_labels(level, texts) for level in path], paths)
    log_sizes = np.log([max(level.n_holding, 1) for level in levels])
    agreements, supports = _supports([*labels[0], *labels[1]], log_sizes, path_of)
    if target:
        best = max((0, 1), key=lambda at: (-abs(levels[at].n_holding - target), levels[at].gain))
    else:
        gains = np.concatenate(side_by_side(lambda path: _gains(path, texts), paths)).clip(1e-9)
        hears_vectors = levels[0].prior.precision and levels[0].prior.centre_prior < TUNING.unheard_vectors
        power = TUNING.vector_size_power if hears_vectors else TUNING.size_power
        best = int(np.argmax(supports * np.sqrt(gains / np.maximum(log_sizes, np.log(2)) ** power)))
    return levels[best], finest[path_of[best]], agreements[best]


def _supports(labels: list[np.ndarray], log_sizes: np.ndarray, path_of: np.ndarray) -> tuple[list[float], np.ndarray]:
    """Each level's AMI with the other search's level of its size, and its support.

    The AMI turns on which few merges each search made first. So the support also asks how much of the level one of
    twice its size explains, and is averaged over the levels of about its size.
    """

    def table(at: int, times: float) -> np.ndarray:
        distances = np.where(path_of == path_of[at], np.inf, np.abs(log_sizes - log_sizes[at] - np.log(times)))
        return contingency(labels[at], labels[distances.argmin()])

    agreements = [information(table(at, 1))[1] for at in range(len(labels))]
    shares = [explained(table(at, TUNING.least_spacing)) for at in range(len(labels))]
    weights = softmax(-np.square(np.subtract.outer(log_sizes, log_sizes) / TUNING.level_blur) / 2, axis=1)
    return agreements, weights @ np.mean([agreements, shares], axis=0)


def with_finer_levels(
    search: Search, corpus: Corpus, sample: Sample, settings: ModelSettings, counts: Counts, prior: Prior
) -> tuple[Parameters, Counts, Prior]:
    """The levels of `search.above` with finer ones inside them, the counts of the last, and its prior.

    A level is added if the sample bears it out. Another is tried only below one that is about as fine as it may be.
    """
    above, most_topics = search.above, min(settings.cluster_limit, len(sample) // (2 * TUNING.few_texts))
    assert above
    while level := _divided(replace(search, above=above), corpus, sample, prior, counts, most_topics):
        n_above, means = above.n_components, level.means(settings.alpha, above.is_discriminative)
        deeper = Parameters.stacked([*above.levels, replace(means, parents=level.parents)])
        deeper, theirs = without_unused(deeper, corpus.engine.run(count_labelled, deeper))
        if _is_spaced(deeper.n_components, n_above):
            above, counts, prior = deeper, theirs, level.prior
        if TUNING.growing * deeper.n_components < TUNING.most_spacing * n_above:
            break
    return above, counts, prior


def without_unused(parameters: Parameters, counts: Counts) -> tuple[Parameters, Counts]:
    """Only the components that have won a document."""
    used = np.flatnonzero(counts.documents.any(axis=0))
    return parameters.take(used), counts.take(used)


def _divided(
    search: Search, corpus: Corpus, sample: Sample, prior: Prior, counts: Counts, most_topics: int
) -> Level | None:
    """A level inside the topics of `search.above`, whose counts these are, if it explains the sample better than they.

    Cheap merges would undo most of it, since a parent is all but whole by their measure. So they stop at twice the
    parents, and the topics that are hardest to merge stay.
    """
    n_parents, roots = counts.n_components, np.sqrt(counts.documents.sum(axis=0))
    least = math.ceil(TUNING.growing * TUNING.least_spacing * n_parents)
    if least > most_topics:
        return None
    bounds = Bounds(least, min(TUNING.most_spacing * n_parents, most_topics))
    # Many topics of a random start end empty.
    n_first = min(TUNING.most_spacing * n_parents, max(2 * least, TUNING.most_first_topics))
    parents = np.repeat(np.arange(n_parents, dtype=np.int32), np.ceil(n_first * roots / roots.sum()).astype(int))
    on_sample, light = replace(search, engine=sample.engine()), replace(prior, beta=min(prior.beta, TUNING.least_beta))
    level = merge_cheap(on_sample, on_sample.sweeps(random_start(on_sample, corpus, light, parents), 2), bounds)
    level = on_sample.sweeps(without_small(on_sample, level, TUNING.least_leaf), 1)

    undivided = level.merged(np.unique(level.parents, return_index=True)[1][level.parents])
    fine, coarse = (on_sample.sweeps(one, 1, hears_sizes=True) for one in (level, undivided))
    if fine.gain < coarse.gain + TUNING.least_gain:
        return None
    # Topics that stood by themselves may hide more.
    if level.n_topics > TUNING.growing * least:
        return grow_fully(search, level, bounds)
    if sample.is_whole:
        return level
    return search.sweeps(level, TUNING.sweeps) if _is_spaced(fine.n_holding, n_parents) else None


def _is_spaced(n_topics: int, n_above: int) -> bool:
    """Whether so many topics are enough for a level of their own."""
    return TUNING.slack * n_topics >= TUNING.least_spacing * n_above


def _labels(level: Level, blocks: Sequence[Block]) -> np.ndarray:
    """Each document's likeliest topic."""
    means = level.means()
    return np.concatenate([likeliest(block, means) for block in blocks])


def _gains(path: Sequence[Level], texts: Sequence[Block]) -> list[float]:
    """Each level has learned its own weights of words, and gains can only be compared under the same ones."""
    search, weights = Search(ThreadEngine(texts), np.random.default_rng(0)), path[0].prior.word_weights
    return [search.sweeps(replace(level, prior=replace(level.prior, word_weights=weights)), 1).gain for level in path]
