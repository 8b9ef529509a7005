"""NumPy arrays as the columns of a stored table, and back."""

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.hashing import flat


def lists(matrix: np.ndarray) -> pa.ListArray:
    """A column with a list for each row of the matrix."""
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1], matrix.ravel())


def matrix(column: pa.ChunkedArray) -> np.ndarray:
    """The matrix that `lists` was given."""
    return flat(column).flatten().to_numpy().reshape(len(column), len(column[0]) if len(column) else 0).copy()


def vector(column: pa.ChunkedArray) -> np.ndarray:
    """A column as an array that may be written to."""
    return np.array(column.to_numpy())
