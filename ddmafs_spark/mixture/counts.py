"""The counts behind a fit, and arithmetic on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.kernels.sparse import sorted_product

# A count that has faded below this is dropped. Less remembers rare words for longer, in a larger model.
LEAST_COUNT = 0.02


@dataclass(frozen=True)
class Counts:
    """Counts by component. A sweep returns integers, so that their sum does not depend on the partitions.

    Attributes:
        words: for each source, (V, K) sparse counts of each word, before any weights.
        tokens, documents: (S, K) totals of each source.
        vectors: (S, K, E + 1) the sum of the sentence vectors, in the blocks' units, and then their number.
    """

    words: tuple[sp.csr_matrix, ...]
    tokens: np.ndarray
    documents: np.ndarray
    vectors: np.ndarray = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.vectors is None:
            object.__setattr__(self, "vectors", np.zeros((*self.documents.shape, 1), self.documents.dtype))

    @classmethod
    def of(cls, tables: Sequence[sp.spmatrix], documents: np.ndarray, vectors: Any = None) -> "Counts":
        """From each source's (V, K) counts."""
        words = tuple(table.tocsr() for table in tables)
        return cls(words, np.array([np.asarray(table.sum(axis=0)).ravel() for table in words]), documents, vectors)

    def __add__(self, other: "Counts") -> "Counts":
        words = tuple(_sum(mine, theirs) for mine, theirs in zip(self.words, other.words, strict=True))
        totals = self.tokens + other.tokens, self.documents + other.documents, self.vectors + other.vectors
        return Counts(words, *totals)

    def __reduce__(self) -> tuple[Any, ...]:
        # The counts travel in the narrowest integers that hold them, which about halves a sweep's results.
        tables = [(narrow(one.data), narrow(one.indices), one.indptr, one.shape, one.dtype) for one in self.words]
        return _widened, (tables, self.tokens, self.documents, self.vectors)

    @property
    def n_components(self) -> int:
        """K."""
        return self.documents.shape[1]

    @property
    def word_counts(self) -> np.ndarray:
        """(S, V) each source's count of each word."""
        return np.array([np.asarray(table.sum(axis=1)).ravel() for table in self.words])

    def pooled(self, sources: np.ndarray) -> sp.csr_matrix:
        """The (V, K) word counts of the sources that an (S,) mask selects."""
        tables = [self.words[s] for s in np.flatnonzero(sources)]
        return reduce(add, tables) if tables else sp.csr_matrix(self.words[0].shape, dtype=np.int32)

    def take(self, components: np.ndarray) -> "Counts":
        """These components alone, in this order."""
        words = tuple(table[:, components] for table in self.words)
        return Counts(words, *(array[:, components] for array in (self.tokens, self.documents, self.vectors)))

    def beside(self, other: "Counts") -> "Counts":
        """These components, and then the other's."""
        words = tuple(sp.hstack(pair, "csr") for pair in zip(self.words, other.words, strict=True))
        pairs = (self.tokens, other.tokens), (self.documents, other.documents), (self.vectors, other.vectors)
        return Counts(words, *(np.concatenate(pair, axis=1) for pair in pairs))

    def summed(self, members: sp.csr_matrix) -> "Counts":
        """Sums of the components, by a (K, N) matrix of what each gives to each sum."""
        vectors = np.array([members.T @ one for one in self.vectors])
        words = tuple(sorted_product(table, members) for table in self.words)
        return Counts(words, self.tokens @ members, self.documents @ members, vectors)

    def regrouped(self, into: np.ndarray, n_components: int) -> "Counts":
        """Pool components, each into the one that `into` says. -1 drops one."""
        return self.summed(selection(into, n_components))

    def widened(self, n_components: int) -> "Counts":
        """With empty components after the present ones."""
        words = tuple(
            sp.csr_matrix((table.data, table.indices, table.indptr), (table.shape[0], n_components))
            for table in self.words
        )
        more = (0, 0), (0, n_components - self.n_components)
        return Counts(words, np.pad(self.tokens, more), np.pad(self.documents, more), _padded(self.vectors, more))

    def times(self, factor: float, kind: type = np.float64) -> "Counts":
        """Every count times a factor. `kind` is the type of the words' counts."""
        words = tuple(
            sp.csr_matrix((np.multiply(table.data, factor, dtype=kind), table.indices, table.indptr), table.shape)
            for table in self.words
        )
        return Counts(words, self.tokens * factor, self.documents * factor, self.vectors * factor)

    def faded(self, factor: float, least: float = LEAST_COUNT) -> "Counts":
        """Every count times a factor, without those that are then below `least`."""
        scaled = self.times(factor)
        return Counts.of([one.multiply(one >= least) for one in scaled.words], scaled.documents, scaled.vectors)

    def beyond(self, earlier: "Counts", step: float) -> "Counts":
        """Where the counts come to if they go on for this share of their way from the earlier ones. None is below 0."""
        moved = self.times(1 + step, np.float32) + earlier.times(-step, np.float32)
        return Counts.of([table.maximum(0) for table in moved.words], moved.documents.clip(0), self.vectors)

    def reworded(self, origins: np.ndarray, n_sources: int) -> "Counts":
        """The counts over another vocabulary, given each word's former index or -1, with room for more sources."""
        words = selection(origins, self.words[0].shape[0])
        tables, n_new = [sorted_product(words, table) for table in self.words], n_sources - len(self.words)
        tables += [sp.csr_matrix(tables[0].shape)] * n_new
        more = (0, n_new), (0, 0)
        return Counts.of(tables, np.pad(self.documents.astype(np.float64), more), _padded(self.vectors, more))


def selection(targets: np.ndarray, n_targets: int) -> sp.csr_matrix:
    """The matrix that sends each row to its target. A negative target drops the row."""
    rows = np.flatnonzero(targets >= 0)
    return sp.csr_matrix((np.ones(len(rows)), (rows, targets[rows])), (len(targets), n_targets))


def _sum(first: sp.csr_matrix, second: sp.csr_matrix) -> sp.csr_matrix:
    return first + second if first.nnz and second.nnz else first if first.nnz else second


def _padded(vectors: np.ndarray, more: tuple[tuple[int, int], ...]) -> np.ndarray:
    return np.pad(vectors, (*more, (0, 0)))


def narrow(array: np.ndarray) -> np.ndarray:
    """Counts or indices in the smallest type that holds them. Floats stay as they are."""
    return array.astype(np.min_scalar_type(array.max(initial=0))) if array.dtype.kind == "i" else array


def _widened(tables: list[tuple[Any, ...]], *totals: np.ndarray) -> Counts:
    words = (
        sp.csr_matrix((data.astype(kind), indices.astype(np.int32), indptr), shape)
        for data, indices, indptr, shape, kind in tables
    )
    return Counts(tuple(words), *totals)
