"""Any number of groups of clusters, read off the tree. Themes and `coarsen` are both such groups."""

import numpy as np

from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.search.tree import joined


def grouped(model: TopicModel, n_groups: int, barriers: np.ndarray | None = None) -> np.ndarray:
    """(C,) each cluster's group, as the index of one cluster in it.

    Siblings join before cousins, so the groups are a level of the tree wherever it has one of that size. Among
    siblings, the pair that loses the least cohesion goes first, as when the levels were made.

    Args:
        barriers: (C, C) levels to add to the distance of two clusters in the tree. Infinity keeps them apart for good,
            and may leave more than `n_groups`.
    """
    counts = model.fit.counts.regrouped(model.cluster_of, len(model.clusters))
    words, vectors = counts.pooled(np.ones(len(model.sources), bool)).sqrt(), counts.vectors[:, :, :-1].sum(axis=0)
    cosines = (_cosines((words.T @ words).toarray()) + _cosines(vectors @ vectors.T)) / 2
    sizes, steps = counts.documents.sum(axis=0) + 1.0, _steps_to_common_ancestor(model)
    # No join loses as much as all documents' cohesion.
    penalties = (steps.astype(float) + (0 if barriers is None else barriers)) * sizes.sum()
    return joined(cosines * np.outer(sizes, sizes), sizes, n_groups, penalties)


def _steps_to_common_ancestor(model: TopicModel) -> np.ndarray:
    """(C, C) the levels at which two clusters lie apart. Below its own level, a cluster stands for itself."""
    firsts = np.unique(model.cluster_of_finest, return_index=True)[1]
    depths, steps = model.topics.cluster_depths[firsts], np.zeros((len(firsts), len(firsts)), np.float32)
    for depth in range(depths.max()):
        ancestors = model.topics.paths[np.minimum(depth, depths), firsts]
        steps += ancestors[:, None] != ancestors
    return steps


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-18))
    return products / np.outer(lengths, lengths)
