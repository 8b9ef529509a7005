"""The one rule that labels a document, in `fit` and for new texts alike."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ddmafs_spark.core.counts import Counts, tally
from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.jit import compiled
from ddmafs_spark.core.kernel import score, scoring_arrays, weigh
from ddmafs_spark.core.results import Parameters


@dataclass(frozen=True)
class Labels:
    """For each document of a block:

    Attributes:
        cluster: the cluster whose components hold the most probability, or the document's pin.
        component: the likeliest component of that cluster.
        probability: the share of the probability that the cluster's group holds.
        score: log likelihood under that component less that under the background, for each word of the document.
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
    arrays, cluster_of = scoring_arrays(block, parameters), np.asarray(cluster_of, np.int32)
    group_of = np.asarray(np.arange(cluster_of.max() + 1) if group_of is None else group_of, np.int32)
    return Labels(*_label(arrays, block.pins, cluster_of, float(temperature[block.source]), group_of, n_runners_up))


def count_labelled(blocks: Iterable[Block], shared: tuple[Parameters, np.ndarray, np.ndarray]) -> Counts:
    """An engine's task: count the documents under the components that `label` gives them."""
    return tally(blocks, lambda block: label(block, *shared).component, shared[0])


@compiled
def _label(
    arrays: tuple[np.ndarray, ...],
    pins: np.ndarray,
    cluster_of: np.ndarray,
    temperature: float,
    group_of: np.ndarray,
    n_runners_up: int,
) -> tuple[np.ndarray, ...]:
    lengths, log_weights = arrays[3], arrays[5]
    scores, weights = np.empty(len(cluster_of), np.float32), np.empty(len(cluster_of), np.int32)
    shares = np.empty(cluster_of.max() + 1, np.int64)
    clusters, components = pins.copy(), np.empty_like(pins)
    probabilities, lifts = np.empty(len(pins)), np.empty(len(pins))
    held = np.empty(group_of.max() + 1, np.int64)
    others, other_shares = np.full((len(pins), n_runners_up), -1, np.int32), np.zeros((len(pins), n_runners_up))
    for d in range(len(pins)):
        score(arrays, d, scores)
        total = weigh(scores, temperature, weights)
        shares[:] = 0
        for k in range(len(weights)):
            shares[np.uint32(cluster_of[k])] += weights[k]
        cluster = shares.argmax() if pins[d] == FREE else pins[d]
        best = -1
        for k in range(len(scores)):
            if cluster_of[k] == cluster and (best < 0 or scores[k] > scores[best]):
                best = k
        clusters[d], components[d] = cluster, best
        held[:] = 0
        for c in range(len(shares)):
            held[np.uint32(group_of[c])] += shares[c]
        probabilities[d] = held[group_of[cluster]] / total if pins[d] == FREE else 1.0
        held[group_of[cluster]] = 0
        for place in range(n_runners_up if pins[d] == FREE else 0):
            group = held.argmax()
            if held[group]:
                others[d, place], other_shares[d, place], held[group] = group, held[group] / total, 0
        lifts[d] = (scores[best] - log_weights[best]) / max(lengths[d], 1e-9) if log_weights[best] > -np.inf else 0.0
    return clusters, components, probabilities, lifts, others, other_shares
