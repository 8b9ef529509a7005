"""Arithmetic on the counts behind a fit."""

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.results import Evidence

# A count that has faded below this is dropped. Less remembers rare words for longer, in a larger model.
LEAST_COUNT = 0.02


def from_tables(tables: list[sp.csr_matrix], documents: np.ndarray) -> Evidence:
    """Evidence from each source's (V, K) counts."""
    words = tuple(sp.csr_matrix(table, dtype=np.float64) for table in tables)
    for table in words:
        table.eliminate_zeros()
        table.sort_indices()
    return Evidence(words, np.array([np.asarray(table.sum(axis=0)).ravel() for table in words]), documents)


def selection(targets: np.ndarray, n_targets: int) -> sp.csr_matrix:
    """The matrix that sends each row to its target. A negative target drops the row."""
    rows = np.flatnonzero(targets >= 0)
    return sp.csr_matrix((np.ones(len(rows)), (rows, targets[rows])), (len(targets), n_targets))


def reworded(evidence: Evidence, origins: np.ndarray, n_sources: int) -> Evidence:
    """The counts over another vocabulary, given each word's former index or -1, and with room for more sources."""
    words = selection(origins, evidence.words[0].shape[0])
    tables, n_new = [words @ table for table in evidence.words], n_sources - len(evidence.words)
    tables += [sp.csr_matrix(tables[0].shape)] * n_new
    return from_tables(tables, np.pad(evidence.documents.astype(np.float64), ((0, n_new), (0, 0))))


def regrouped(evidence: Evidence, into: np.ndarray, n_components: int) -> Evidence:
    """Pool components, each into the one that `into` says. -1 drops one."""
    members = selection(into, n_components)
    return from_tables([table @ members for table in evidence.words], evidence.documents @ members)


def widened(evidence: Evidence, n_components: int) -> Evidence:
    """With empty components after the present ones."""
    return regrouped(evidence, np.arange(evidence.documents.shape[1]), n_components)


def faded(evidence: Evidence, factor: float) -> Evidence:
    """Every count times a factor."""
    tables = [table * factor for table in evidence.words]
    return from_tables([table.multiply(table >= LEAST_COUNT) for table in tables], evidence.documents * factor)


def added(first: Evidence, second: Evidence) -> Evidence:
    """The sum of two sets of counts."""
    tables = [mine + theirs for mine, theirs in zip(first.words, second.words, strict=True)]
    return from_tables(tables, first.documents + second.documents)


def word_counts(evidence: Evidence) -> np.ndarray:
    """(S, V) each source's count of each word."""
    return np.array([np.asarray(table.sum(axis=1)).ravel() for table in evidence.words])


def tally(evidence: Evidence, prior: Prior) -> Tally:
    """The counts, weighed as the search weighs them."""
    return Tally.of([table.astype(np.float32).toarray() for table in evidence.words], evidence.documents, prior)
