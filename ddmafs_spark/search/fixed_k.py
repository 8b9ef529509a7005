"""Making the final labels hold exactly as many clusters of short texts as the user asked for."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.kernels.lifts import sparse_cells, with_cells
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.labels import count_labelled, label
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.search.sample import Sample


def as_many_as(
    corpus: Corpus, settings: ModelSettings, parameters: Parameters, counts: Counts, n_wanted: int
) -> tuple[Parameters, Counts]:
    """Parameters under which this many topics win a short text, and their counts. Only --n-clusters must be met."""
    sizes = counts.documents[~corpus.is_long].sum(axis=0)
    parameters, n_missing = _close_extras(parameters, sizes, n_wanted), n_wanted - np.count_nonzero(sizes)
    if n_missing > 0:
        sample = Sample.of(corpus, max(settings.search_size, round(2 * n_wanted / TUNING.sample_share)), settings.seed)
        spare = _spare_texts(parameters, sample.short(corpus.is_long), sizes)[:n_missing]
        if len(spare) < n_missing and settings.n_clusters:
            raise UserError(
                f"--n-clusters {n_wanted} is more than these texts can fill: only {n_wanted - n_missing + len(spare)} "
                "of them can be told apart by the words that they share with others. "
                "Lower it, or lower --min-documents."
            )
        parameters = _single_out(parameters, spare)
    return parameters, corpus.engine.run(count_labelled, parameters) if n_missing else counts


def _close_extras(parameters: Parameters, sizes: np.ndarray, n_wanted: int) -> Parameters:
    """Close all but the `n_wanted` largest clusters to short texts."""
    ranked = np.argsort(-sizes, kind="stable")
    is_closed = np.ones(len(sizes), bool)
    is_closed[ranked[: min(n_wanted, np.count_nonzero(sizes))]] = False
    log_weights = np.where(np.outer(~parameters.is_long, is_closed), -np.inf, parameters.log_weights)
    return replace(parameters, log_weights=log_weights)


def _single_out(parameters: Parameters, chosen: list[tuple[int, int, np.ndarray, np.ndarray]]) -> Parameters:
    """Add a component for each of these texts.

    It is the text's present component, tilted by a nat towards the text's words and away from all others, and weighted
    so that only a text of just those words gains by it.
    """
    n_before, origins = parameters.n_components, np.array([parent for _, parent, _, _ in chosen], int)
    grown = parameters.take(np.r_[np.arange(n_before), origins])
    tilts = sp.lil_matrix(sparse_cells(grown.lifts).shape[::-1])
    for k, (source, _, words, counts) in enumerate(chosen, n_before):
        weights = parameters.word_weights[source, words]
        tilts[k, words] = 2
        grown.log_normalisers[:, k] += 1
        log_weight = grown.log_weights[source, k] - ((weights * counts).sum() - weights.min() / 2)
        grown.log_weights[:, k] = np.where(np.arange(len(parameters.is_long)) == source, log_weight, -np.inf)
    return replace(grown, lifts=with_cells(grown.lifts, sparse_cells(grown.lifts) + tilts.T))


def _spare_texts(
    parameters: Parameters, blocks: list[Block], sizes: np.ndarray
) -> list[tuple[int, int, np.ndarray, np.ndarray]]:
    """Source, component, words and counts of the sets of words that a cluster can spare, the worst-fitting first."""
    groups: dict[tuple[int, bytes], list[tuple[float, int, np.ndarray, np.ndarray]]] = {}
    for block in blocks:
        found = label(block, parameters, np.arange(parameters.n_components), np.ones(len(parameters.is_long)))
        for d in np.flatnonzero(np.diff(block.indptr)):
            cells = slice(block.indptr[d], block.indptr[d + 1])
            text = found.score[d], found.component[d], block.words[cells], block.counts[cells]
            groups.setdefault((block.source, block.words[cells].tobytes()), []).append(text)
    left, spare = sizes.copy(), []
    for (source, _), texts in sorted(groups.items(), key=lambda group: group[1][0][0]):
        _, parent, words, counts = max(texts, key=lambda text: text[3].sum())
        if left[parent] > len(texts):
            left[parent] -= len(texts)
            spare.append((source, parent, words, counts))
    return spare
