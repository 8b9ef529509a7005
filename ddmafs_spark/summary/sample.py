"""The texts that the executors picked, as arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.corpus.vocabulary import Vocabulary, count_matrix, once_each

UNKNOWN = -1


@dataclass(frozen=True)
class Sample:
    """Distinct texts.

    Attributes:
        table: the rows of a scan's picks, or of a model's examples.
        cluster: (D,) each text's cluster index.
        weight: (D,) how many of the corpus's distinct texts each one stands for.
        words: every text's word indices in the order written, or `UNKNOWN`.
        starts: (D + 1,) where each text starts in `words`.
        has_word: (D, V) ones.
    """

    table: pa.Table
    cluster: np.ndarray
    weight: np.ndarray
    words: np.ndarray
    starts: np.ndarray
    has_word: sp.csr_matrix

    @classmethod
    def of(cls, table: pa.Table, cluster: np.ndarray, weight: np.ndarray, vocabulary: Vocabulary) -> "Sample":
        """Look the texts' terms up in the vocabulary."""
        starts, words = vocabulary.look_up(table["terms"])
        has_word = once_each(count_matrix(starts, words, len(vocabulary)))
        return cls(table, cluster, weight, words.astype(np.int64), starts, has_word)

    @property
    def text_at(self) -> np.ndarray:
        """The text that each of `words` is in."""
        return np.repeat(np.arange(len(self.cluster)), np.diff(self.starts))
