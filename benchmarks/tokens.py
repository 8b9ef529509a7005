"""A corpus in the product's own tokens, for rivals that count words."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from benchmarks.corpora import Case
from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.corpus.token_packs import pack_tokens
from ddmafs_spark.corpus.vocabulary_counts import count_vocabulary
from ddmafs_spark.text.tokeniser import Tokeniser


@dataclass(frozen=True)
class Tokens:
    """Document-word counts, and each short text's words in their order."""

    short: sp.csr_matrix
    long: sp.csr_matrix
    sequences: list[np.ndarray]

    @property
    def merged(self) -> sp.csr_matrix:
        """The short texts, and then the long documents."""
        return sp.vstack([self.short, self.long], format="csr")


@cache
def load_tokens(folder: Path, case: Case) -> tuple[Tokens, np.ndarray]:
    """The tokens that `--method paper` would fit, and the short texts' classes."""
    sources, classes = case.load(folder, seed=0)
    settings, n_short = FitSettings.pick({}), len(classes)
    rows = tokenise(LocalRows(pa.concat_tables(sources.values())), Tokeniser(settings.text))
    limits = settings.corpus.min_documents, settings.corpus.max_vocabulary
    vocabulary, terms = count_vocabulary(pack_tokens(rows, list(sources), True), *limits), rows.collect()["terms"]
    starts, indices = vocabulary.look_up(terms[:n_short])
    sequences = np.split(indices, starts[1:-1])
    counts = vocabulary.encode(terms)
    return Tokens(counts[:n_short], counts[n_short:], [words[words >= 0] for words in sequences]), classes
