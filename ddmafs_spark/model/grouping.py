"""Any number of groups of clusters, read off the tree. Themes and `coarsen` are both such groups."""

import numpy as np

from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.search.tree import joined


def grouped(model: TopicModel, n_groups: int, barriers: np.ndarray | None = None) -> np.ndarray:
    """(C,) each cluster's group, as the index of one cluster in it.

    Siblings join before cousins, so the groups are a level of the tree wherever it has one of that size. Among
    siblings, the pair whose sum loses the least length goes first, as in spherical k-means.

    Args:
        barriers: (C, C) levels to add to the distance of two clusters in the tree. Infinity keeps them apart for good,
            and may leave more than `n_groups`.
    """
    products, steps = _products(model), _steps_to_common_ancestor(model) + (0 if barriers is None else barriers)
    # No join loses as much as this.
    one_step = 2 * np.sqrt(products.diagonal()).sum() + 1
    return joined(products, n_groups, steps.astype(float) * one_step)


def _steps_to_common_ancestor(model: TopicModel) -> np.ndarray:
    """(C, C) the levels at which two clusters lie apart. Below its own level, a cluster stands for itself."""
    firsts = np.unique(model.cluster_of_finest, return_index=True)[1]
    depths, steps = model.topics.cluster_depths[firsts], np.zeros((len(firsts), len(firsts)), np.float32)
    for depth in range(depths.max()):
        ancestors = model.topics.paths[np.minimum(depth, depths), firsts]
        steps += ancestors[:, None] != ancestors
    return steps


def _products(model: TopicModel) -> np.ndarray:
    """(C, C) inner products of the clusters, each as long as it has documents, and taken from the mean of all.

    They are compared by the roots of their word counts, and by their vectors if they have any.
    """
    counts = model.fit.counts.regrouped(model.cluster_of, len(model.clusters))
    words, vectors = counts.pooled(np.ones(len(model.sources), bool)).sqrt(), counts.vectors[:, :, :-1].sum(axis=0)
    products = _cosines((words.T @ words).toarray()) + _cosines(vectors @ vectors.T)
    products += products.mean() - products.mean(axis=0) - products.mean(axis=1, keepdims=True)
    np.fill_diagonal(products, np.maximum(products.diagonal(), 0))
    sizes = counts.documents.sum(axis=0) + 1
    return products * np.outer(sizes, sizes)


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-18))
    return products / np.outer(lengths, lengths)
