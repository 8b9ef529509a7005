"""Count tables in the form in which they travel: about two bytes for each cell that is not zero."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.core.jit import compiled, inlined

# Cells that are packed or added at a time, so that they stay in the processor's cache.
_WINDOW = 2048


@dataclass(frozen=True)
class PackedCounts:
    """A (V, K) table of counts: for each filled cell, its distance from the last and its count, in base 128."""

    data: np.ndarray
    n_words: int
    n_components: int

    @classmethod
    def of(cls, table: np.ndarray) -> "PackedCounts":
        """Pack an int32 table."""
        return cls(_pack(table.ravel(), np.count_nonzero(table)), *table.shape)

    @classmethod
    def zeros(cls, n_words: int, n_components: int) -> "PackedCounts":
        """A table with nothing in it."""
        return cls(np.empty(0, np.uint8), n_words, n_components)

    def __add__(self, other: "PackedCounts") -> "PackedCounts":
        if not (len(self.data) and len(other.data)):
            return self if len(self.data) else other
        return PackedCounts(_merge(self.data, other.data), self.n_words, self.n_components)

    def dense(self) -> np.ndarray:
        """The int32 table."""
        table = np.zeros((self.n_words, self.n_components), np.int32)
        _add_into(table.ravel(), 0, self.data, 0, 0)
        return table

    def sparse(self) -> sp.csr_matrix:
        """The table as a sparse matrix."""
        return sp.csr_matrix(self.dense())


@inlined
def _write(out: np.ndarray, at: int, value: int) -> int:
    while value >= 128:
        out[np.uint64(at)] = (value & 127) | 128
        value >>= 7
        at += 1
    out[np.uint64(at)] = value
    return at + 1


@inlined
def _read(data: np.ndarray, at: int) -> tuple[int, int]:
    value, shift = 0, 0
    while data[np.uint64(at)] >= 128:
        value |= int(np.int64(data[np.uint64(at)]) & 127) << shift
        shift += 7
        at += 1
    return at + 1, value | int(np.int64(data[np.uint64(at)])) << shift


@compiled
def _append(cells: np.ndarray, first: int, out: np.ndarray, at: int, last: int) -> tuple[int, int]:
    """Write a window that starts at cell `first`. Returns the next byte of `out`, and the last cell written."""
    # Listing the filled cells first takes no branch, which a half-full table would mispredict.
    filled, n = np.empty(_WINDOW, np.int64), 0
    for cell in range(len(cells)):
        filled[np.uint64(n)] = cell
        n += cells[np.uint64(cell)] != 0
    for cell in filled[:n]:
        at = _write(out, _write(out, at, first + cell - last), np.int64(cells[np.uint64(cell)]))
        last = first + cell
    return at, last


@compiled
def _add_into(cells: np.ndarray, first: int, data: np.ndarray, at: int, last: int) -> tuple[int, int]:
    """Add to a window that starts at cell `first`. Returns the next byte of `data`, and the last cell read."""
    while at < len(data):
        after, gap = _read(data, at)
        if last + gap - first >= len(cells):
            break
        at, count = _read(data, after)
        last += gap
        cells[np.uint64(last - first)] += count
    return at, last


@compiled
def _pack(cells: np.ndarray, n_filled: int) -> np.ndarray:
    out, at, last = np.empty(10 * n_filled, np.uint8), 0, 0
    for first in range(0, len(cells), _WINDOW):
        at, last = _append(cells[first : first + _WINDOW], first, out, at, last)
    return out[:at].copy()


@compiled
def _merge(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    out, cells = np.empty(len(left) + len(right), np.uint8), np.empty(_WINDOW, np.int64)
    first = at = last = i = left_last = j = right_last = 0
    while i < len(left) or j < len(right):
        cells[:] = 0
        i, left_last = _add_into(cells, first, left, i, left_last)
        j, right_last = _add_into(cells, first, right, j, right_last)
        at, last = _append(cells, first, out, at, last)
        first += _WINDOW
    return out[:at].copy()
