"""The one rule that labels a document, in `fit` and for new texts alike."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ddmafs_spark.kernels.arithmetic import F32
from ddmafs_spark.kernels.scoring import FREE, UNIT, condition_on_parents, pick_labels
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.partition import count, shape_of, topic_scores, weighted


@dataclass(frozen=True)
class Labels:
    """For each document of a block:

    Attributes:
        cluster: the cluster whose components hold the most probability, or the document's pin. Where the
            parameters have finer levels, it is the one that the best topic of each level in turn leads to.
        component: the likeliest component of that cluster.
        probability: the share of the probability that the cluster's group holds.
        score: the mean log lift of its words in its topic at the first level.
        runners_up: (D, n) the other groups that hold the most probability, best first; -1 once none holds any.
        runner_up_probability: (D, n) their shares.
    """

    cluster: np.ndarray
    component: np.ndarray
    probability: np.ndarray
    score: np.ndarray
    runners_up: np.ndarray
    runner_up_probability: np.ndarray


def label(
    block: Block,
    parameters: Parameters,
    cluster_of: np.ndarray,
    temperature: np.ndarray,
    group_of: np.ndarray | None = None,
    n_runners_up: int = 0,
) -> Labels:
    """Label a block. `cluster_of` and `temperature` are as in `Fit`.

    `group_of` is (C,), the broader topic of each cluster that probabilities are summed over. By default it is alone.
    """
    cluster_of, size = np.ascontiguousarray(cluster_of, np.int32), len(block)
    group_of = np.ascontiguousarray(np.arange(cluster_of.max() + 1) if group_of is None else group_of, np.int32)
    levels, source, power = parameters.levels, block.source, float(temperature[block.source])
    documents, first_of = [weighted(block, level) for level in levels], parameters.paths[0]
    clusters, components = block.pins.copy(), np.full(size, FREE, np.int32)
    probabilities, best = np.empty(size), np.empty(size)
    others, other_shares = np.full((size, n_runners_up), -1, np.int32), np.zeros((size, n_runners_up))
    widest = max(level.n_topics for level in levels)
    for chunk in zip(
        *(topic_scores(block, *pair, widest) for pair in zip(documents, levels, strict=True)), strict=True
    ):
        first, scores = chunk[0]
        rows = slice(first, first + len(scores))
        finest = _descended(levels, [own for _, own in chunk], power, components[rows]) if parameters.finer else scores
        out = tuple(array[rows] for array in (clusters, components, probabilities, others, other_shares))
        pick_labels(finest, cluster_of, group_of, power, out)
        best[rows] = scores[np.arange(len(scores)), first_of[components[rows]]]
    topics, lengths = first_of[components], documents[0].lengths
    by_vector = _vector_terms(block, parameters, topics)
    log_weights = parameters.log_weights[source, topics].astype(F32)
    is_scored = (log_weights > -np.inf) & (lengths > 0)
    lifts = (best - np.where(is_scored, log_weights, 0) - by_vector) / np.maximum(lengths, 1e-9)
    return Labels(clusters, components, probabilities, np.where(is_scored, lifts, 0), others, other_shares)


def likeliest(block: Block, parameters: Parameters) -> np.ndarray:
    """(D,) int32, the component that the best topic of each level in turn leads to. Pins do not count."""
    topics = np.zeros(len(block), np.int32)
    for depth, level in enumerate(parameters.levels):
        for first, scores in topic_scores(block, weighted(block, level), level, parents=topics if depth else None):
            topics[first : first + len(scores)] = scores.argmax(axis=1)
    return topics


def count_labelled(blocks: Iterable[Block], parameters: Parameters) -> Counts:
    """An engine's task: count the documents under their likeliest components."""
    return count(blocks, lambda block: likeliest(block, parameters), shape_of(parameters))


def _descended(levels: list[Parameters], scores: list[np.ndarray], temperature: float, picks: np.ndarray) -> np.ndarray:
    """Scores of the components whose softmax is the product of those along each path. `picks` gets each best path."""
    above, picks[:] = np.zeros((len(picks), 1), F32), 0
    for level, own in zip(levels, scores, strict=True):
        parents = level.parents if len(level.parents) else np.zeros(level.n_topics, np.int32)
        above = condition_on_parents(above, own, parents, F32(temperature), picks)
    return above


def _vector_terms(block: Block, parameters: Parameters, topics: np.ndarray) -> np.ndarray:
    """What each document's vector has added to its score in its topic."""
    added = np.zeros(len(block))
    rows = np.flatnonzero(block.vectors.any(axis=1)) if parameters.centres.size else np.empty(0, int)
    for part in np.array_split(rows, -(-len(rows) // 10_000)) if len(rows) else ():
        centres = parameters.centres[topics[part]].astype(np.float64)
        products, squares = (block.vectors[part] * centres).sum(axis=1) / UNIT, np.square(centres).sum(axis=1)
        added[part] = parameters.precisions[block.source] * (products - squares / 2)
    return added
