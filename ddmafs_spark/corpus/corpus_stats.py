"""The totals that a method needs before its first sweep."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import gammaln

from ddmafs_spark.corpus.blocks import Encoder
from ddmafs_spark.corpus.hashing import combine, hash_rows
from ddmafs_spark.mixture.data import Block, Corpus, Engine

# Logs are summed as whole multiples of this, so that their sum does not depend on the partitions.
_LOG_UNIT = 2.0**-20


@dataclass(frozen=True)
class CorpusStats:
    """Totals of each source.

    Attributes:
        documents: (S,).
        word_counts: (S, V).
        log_units: (S,) the log of the multinomial coefficients, in `_LOG_UNIT`.
        key_sums: (S,) uint64, the sum of the keys, each times its copies. A vector is hashed into its key.
    """

    documents: np.ndarray
    word_counts: np.ndarray
    log_units: np.ndarray
    key_sums: np.ndarray

    def __add__(self, other: "CorpusStats") -> "CorpusStats":
        return CorpusStats(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))

    @property
    def log_coefficient(self) -> float:
        """The log of the product of the documents' multinomial coefficients."""
        return float(self.log_units.sum() * _LOG_UNIT)

    @property
    def fingerprint(self) -> str:
        """Tells this corpus from any other, whatever the order and the partitions of its rows."""
        return hashlib.sha256(b"".join(getattr(self, one.name).tobytes() for one in fields(self))).hexdigest()


def survey(engine: Engine, is_long: Sequence[bool], encoder: Encoder) -> tuple[Corpus, str]:
    """The corpus that a method is given, and its fingerprint. The engine holds the blocks that `encoder` made."""
    totals = engine.run(corpus_stats, (len(is_long), len(encoder.vocabulary)))
    known = totals.documents, totals.word_counts, totals.log_coefficient
    n_dimensions = encoder.space.n_dimensions if encoder.space else 0
    return Corpus(engine, np.array(is_long), *known, n_dimensions), totals.fingerprint


def corpus_stats(blocks: Iterable[Block], shape: tuple[int, int]) -> CorpusStats:
    """An engine's task, given (S, V)."""
    documents, log_units = np.zeros((2, shape[0]), np.int64)
    word_counts, key_sums = np.zeros(shape, np.int64), np.zeros(shape[0], np.uint64)
    for block in blocks:
        source = block.source
        documents[source] += len(block)
        word_counts[source] += np.bincount(block.words, block.counts, shape[1]).astype(np.int64)
        lengths = np.diff(np.r_[0, np.cumsum(block.counts)][block.indptr])
        log_units[source] += _log_factorials(lengths) - _log_factorials(block.counts[block.counts > 1])
        key_sums[source : source + 1] += (_content_keys(block) * block.copies.astype(np.uint64)).sum()
    return CorpusStats(documents, word_counts, log_units, key_sums)


def _content_keys(block: Block) -> np.ndarray:
    return combine(block.keys, hash_rows(block.vectors)) if block.vectors.shape[1] else block.keys


def _log_factorials(numbers: np.ndarray) -> int:
    times = np.bincount(numbers)
    return int(times @ np.rint(gammaln(np.arange(len(times)) + 1) / _LOG_UNIT).astype(np.int64))
