"""The merge tree, by which a fitted model is cut into coarser themes."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.core.adaptive.merging import Pricer
from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.results import Fit

# The tree costs words times clusters squared, so it reads only the heaviest words. More is slower, and seldom differs.
MOST_WORK, LEAST_WORDS = 2e8, 3000


def merge_tree(fit: Fit) -> np.ndarray:
    """Join the C clusters, the pair that loses least first: (C - 1, 3) rows of left, right and height.

    As in SciPy's linkage, row i makes node C + i. A height is the log marginal likelihood lost so far, in nats a
    document. The search's price would not do: it lets one large theme take in small ones, one after another.
    """
    n_clusters = int(fit.cluster_of.max()) + 1
    pricer = Pricer(*_by_cluster(fit, n_clusters))
    losses, is_gone = pricer.losses(np.arange(n_clusters)), np.zeros(n_clusters, bool)
    n_documents = max(fit.evidence.documents.sum(), 1)
    nodes, rows, height = list(range(n_clusters)), [], 0.0
    for node in range(n_clusters, 2 * n_clusters - 1):
        kept, gone = divmod(int(losses.argmin()), n_clusters)
        height += max(losses[kept, gone], 0) / n_documents
        rows.append((*sorted((nodes[kept], nodes[gone])), height))
        pricer.join(kept, gone)
        nodes[kept], is_gone[gone] = node, True
        losses[kept] = losses[:, kept] = np.where(is_gone, np.inf, pricer.losses(np.array([kept]))[0])
        losses[gone] = losses[:, gone] = np.inf
    return np.array(rows, np.float64).reshape(-1, 3)


def cut(tree: np.ndarray, n_themes: int) -> np.ndarray:
    """Each cluster's theme when `n_themes` are left, or all clusters if they are fewer.

    Themes are numbered from 0, in the order of their first clusters.
    """
    n_clusters = len(tree) + 1
    first_of, themes = list(range(n_clusters)), np.arange(n_clusters)
    for left, right, _ in tree[: max(n_clusters - max(n_themes, 1), 0)]:
        kept, gone = sorted((first_of[int(left)], first_of[int(right)]))
        themes[themes == gone] = kept
        first_of.append(kept)
    return np.unique(themes, return_inverse=True)[1].astype(np.int32)


def _by_cluster(fit: Fit, n_clusters: int) -> tuple[Tally, Prior]:
    whole = Prior.of_fit(fit)
    heaviness = whole.word_counts.sum(axis=0) * whole.word_weights
    words = np.sort(np.argsort(-heaviness, kind="stable")[: max(LEAST_WORDS, int(MOST_WORK / n_clusters**2))])
    prior = replace(whole, word_counts=whole.word_counts[:, words], word_weights=whole.word_weights[words])
    components = np.arange(len(fit.cluster_of))
    members = sp.csr_matrix((np.ones(len(components), np.float32), (components, fit.cluster_of)))
    tables = [(table[words] @ members).toarray().astype(np.float32) for table in fit.evidence.words]
    return Tally.of(tables, fit.evidence.documents @ members, prior), prior
