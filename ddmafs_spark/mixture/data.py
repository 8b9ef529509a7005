"""The documents as the samplers see them, and samples of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.kernels.draws import uniforms
from ddmafs_spark.kernels.scoring import FREE

P = TypeVar("P")
S = TypeVar("S", bound="Summable")


@dataclass(frozen=True)
class Block:
    """Documents of one source, as CSR arrays. Each has a word or a vector, and its words are in rising order.

    Attributes:
        source: index of the source.
        indptr: (D + 1,) int64, where each document starts in `words` and `counts`.
        words: int32 word indices.
        counts: int32, how often the document has the word.
        keys: (D,) uint64 hashes of the content, from which a document's random numbers come.
        copies: (D,) int32, the input rows that a document stands for. It shapes the clusters once all the same.
        pins: (D,) int32, the cluster that a document is pinned to, or `FREE`.
        vectors: (D, E) int8 sentence vectors of length `UNIT`. A row of zeros stands for none, and E is 0 without any.
    """

    source: int
    indptr: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    keys: np.ndarray
    copies: np.ndarray
    pins: np.ndarray
    vectors: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def of(
        cls, matrix: Any, source: int = 0, keys: Any = None, copies: Any = None, pins: Any = None, vectors: Any = None
    ) -> "Block":
        """Make a block from a document-word matrix. Without keys, documents are keyed by source and row."""
        matrix = sp.csr_matrix(matrix)
        matrix.sort_indices()
        size = matrix.shape[0]
        return cls(
            source,
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.int32, copy=False),
            np.asarray(np.arange(size) + (source << 48) if keys is None else keys, np.uint64),
            np.asarray(np.ones(size) if copies is None else copies, np.int32),
            np.asarray(np.full(size, FREE) if pins is None else pins, np.int32),
            np.ascontiguousarray(np.empty((size, 0)) if vectors is None else vectors, np.int8),
        )

    def matrix(self, n_words: int) -> sp.csr_matrix:
        """The (D, V) document-word matrix."""
        return sp.csr_matrix((self.counts, self.words, self.indptr), shape=(len(self), n_words))

    def take(self, rows: np.ndarray) -> "Block":
        """The documents at these positions, in this order."""
        taken = self.matrix(self.words.max(initial=0) + 1)[rows]
        cells = taken.indptr.astype(np.int64), taken.indices.astype(np.int32, copy=False), taken.data
        per_document = self.keys, self.copies, self.pins, self.vectors
        return Block(self.source, *cells, *(one.take(rows, axis=0) for one in per_document))

    def between(self, first: int, last: int) -> "Block":
        """The documents from one position up to another. Their words are not copied."""
        cells, rows = slice(self.indptr[first], self.indptr[last]), slice(first, last)
        per_document = self.keys[rows], self.copies[rows], self.pins[rows], self.vectors[rows]
        indptr = self.indptr[first : last + 1] - cells.start
        return Block(self.source, indptr, self.words[cells], self.counts[cells], *per_document)

    @classmethod
    def chain(cls, blocks: Sequence["Block"]) -> "Block":
        """One block from several of the same source, end to end."""
        if len(blocks) == 1:
            return blocks[0]
        indptr = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]).cumsum().astype(np.int64)
        names = "words", "counts", "keys", "copies", "pins", "vectors"
        return cls(blocks[0].source, indptr, *(np.concatenate([getattr(b, name) for b in blocks]) for name in names))

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        """One block from several of the same source, sorted by key so that their order does not matter."""
        whole = cls.chain(blocks)
        return whole.take(np.argsort(whole.keys, kind="stable"))


class Summable(Protocol):
    """Statistics whose sum does not depend on the order of the terms."""

    def __add__(self: S, other: S) -> S: ...


class Engine(Protocol):
    """Runs a function over all blocks with shared parameters, and sums what it returns."""

    def run(self, task: Callable[[Iterable[Block], P], S], parameters: P) -> S:
        """Call `task`, a module-level function, once for each partition, which may hold no block."""


@dataclass(frozen=True)
class Corpus:
    """What a method knows of the corpus before its first sweep.

    Attributes:
        engine: reaches every document.
        is_long: (S,) bool, which sources hold long documents.
        n_documents: (S,) int64, documents in each source.
        word_counts: (S, V) int64, each source's count of each word.
        log_coefficient: log of the product of the documents' multinomial coefficients.
        n_dimensions: E, the length of the blocks' vectors.
    """

    engine: Engine
    is_long: np.ndarray
    n_documents: np.ndarray
    word_counts: np.ndarray
    log_coefficient: float = 0.0
    n_dimensions: int = 0

    @property
    def n_words(self) -> int:
        """The size of the vocabulary, V."""
        return self.word_counts.shape[1]

    @property
    def n_short(self) -> int:
        """The short texts."""
        return int(self.n_documents[~self.is_long].sum())


@dataclass(frozen=True)
class Gathered:
    """Blocks that an engine's task sends to the driver."""

    blocks: tuple[Block, ...] = ()

    def __add__(self, other: "Gathered") -> "Gathered":
        return Gathered(self.blocks + other.blocks)

    def by_source(self, n_sources: int) -> list[Block]:
        """One block for each source, sorted by key. It is empty where nothing was gathered."""
        return [
            Block.join([b for b in self.blocks if b.source == source] or [Block.of(np.empty((0, 1)), source)])
            for source in range(n_sources)
        ]


def draw_sample(corpus: Corpus, sizes: Sequence[int], salt: np.uint64) -> list[Block]:
    """Draw about `sizes[s]` documents of each source s, or all of them if it has no more."""
    shares = np.asarray(sizes, np.float64) / np.maximum(corpus.n_documents, 1)
    return corpus.engine.run(_thin, (shares, salt)).by_source(len(sizes))


def _thin(blocks: Iterable[Block], shared: tuple[np.ndarray, np.uint64]) -> Gathered:
    shares, salt = shared
    return Gathered(tuple(one.take(np.flatnonzero(uniforms(one.keys, salt) < shares[one.source])) for one in blocks))
