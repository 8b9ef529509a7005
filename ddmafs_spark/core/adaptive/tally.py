"""Counts by topic, weighed under a prior."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.data import UNIT
from ddmafs_spark.core.evidence import Evidence


@dataclass(frozen=True)
class Tally:
    """The counts of one level's K topics. A source's documents count for its strength.

    Attributes:
        words: (V, K) float32, N, pooled over the sources.
        tokens: (S, K) T, the sum of the words' weights.
        documents: (S, K) documents, whatever their strength.
        vector_sums: (K, E) in lengths of a vector.
        n_vectors: (K,).
    """

    words: sp.csr_matrix
    tokens: np.ndarray
    documents: np.ndarray
    vector_sums: np.ndarray
    n_vectors: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, prior: Prior) -> "Tally":
        """Weigh some counts."""
        strengths, weights = prior.strengths, prior.word_weights.astype(np.float64)
        words = reduce(add, (_scaled(*pair) for pair in zip(evidence.words, strengths, strict=True)))
        tokens = strengths[:, None] * np.array([table.T @ weights for table in evidence.words])
        vectors, documents = (strengths[:, None, None] * evidence.vectors).sum(axis=0), evidence.documents * 1.0
        return cls(words, tokens, documents, vectors[:, :-1] / UNIT, vectors[:, -1])


def _scaled(table: sp.csr_matrix, factor: float) -> sp.csr_matrix:
    return sp.csr_matrix((np.multiply(table.data, factor, dtype=np.float32), table.indices, table.indptr), table.shape)
