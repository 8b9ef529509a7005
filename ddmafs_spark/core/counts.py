"""The statistics that a sweep returns, and the sweep's work on one partition."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ddmafs_spark.core.data import Block
from ddmafs_spark.core.jit import compiled
from ddmafs_spark.core.kernel import sample_components
from ddmafs_spark.core.packed import PackedCounts
from ddmafs_spark.core.results import Evidence, Parameters


@dataclass(frozen=True)
class Counts:
    """Counts by component. They are integers, so their sum does not depend on the partitions.

    Attributes:
        words: each source's (V, K) word counts, whatever γ and the words' weights are.
        tokens, documents: (S, K) int64 totals of each source.
        kernel_seconds: time spent on scoring, picking and counting. It is reported, and steers nothing.
    """

    words: tuple[PackedCounts, ...]
    tokens: np.ndarray
    documents: np.ndarray
    kernel_seconds: float = 0.0

    def __add__(self, other: "Counts") -> "Counts":
        words = tuple(mine + theirs for mine, theirs in zip(self.words, other.words, strict=True))
        seconds = self.kernel_seconds + other.kernel_seconds
        return Counts(words, self.tokens + other.tokens, self.documents + other.documents, seconds)

    def pooled(self, sources: np.ndarray) -> np.ndarray:
        """The (V, K) int32 word counts of the sources that an (S,) mask selects."""
        nothing = PackedCounts.zeros(self.words[0].n_words, self.words[0].n_components)
        return sum((self.words[s] for s in np.flatnonzero(sources)), nothing).dense()

    def evidence(self) -> Evidence:
        """The same counts in the form that a model keeps."""
        return Evidence(tuple(table.sparse() for table in self.words), self.tokens, self.documents)


def sweep(blocks: Iterable[Block], shared: tuple[Parameters, np.uint64]) -> Counts:
    """An engine's task: draw z for each document, given the parameters and this iteration's salt, and count."""
    parameters, salt = shared
    return tally(blocks, lambda block: sample_components(block, parameters, salt), parameters)


def tally(blocks: Iterable[Block], pick: Callable[[Block], np.ndarray], parameters: Parameters) -> Counts:
    """Count the documents under the components that `pick` gives them. A negative component leaves one out."""
    shape = parameters.log_lift.shape
    tables: dict[int, np.ndarray] = {}
    tokens, documents = np.zeros((2, len(parameters.is_long), shape[1]), np.int64)
    seconds = 0.0
    for block in blocks:
        started, source = time.perf_counter(), block.source
        if source not in tables:
            tables[source] = np.zeros(shape, np.int32)
        _add(block.indptr, block.words, block.counts, pick(block), tables[source], tokens[source], documents[source])
        seconds += time.perf_counter() - started
    words = (PackedCounts.of(tables[s]) if s in tables else PackedCounts.zeros(*shape) for s in range(len(tokens)))
    return Counts(tuple(words), tokens, documents, seconds)


@compiled
def _add(
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    z: np.ndarray,
    table: np.ndarray,
    tokens: np.ndarray,
    documents: np.ndarray,
) -> None:
    for d in range(len(z)):
        if z[d] >= 0:
            k, length = np.uint32(z[d]), 0
            for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
                table[np.uint32(words[i]), k] += counts[i]
                length += counts[i]
            tokens[k] += length
            documents[k] += 1
