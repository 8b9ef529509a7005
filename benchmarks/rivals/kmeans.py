"""k-means, and the TF-IDF vectors that it clusters."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer

# The best of this many starts is kept.
STARTS = 3


def tf_idf(counts: sp.csr_matrix) -> sp.csr_matrix:
    """Rows of length 1."""
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts).astype(np.float32)


def k_means(vectors: Any, n_clusters: int, seed: int) -> np.ndarray:
    """Each row's cluster."""
    return KMeans(n_clusters, n_init=STARTS, random_state=seed).fit_predict(vectors)
