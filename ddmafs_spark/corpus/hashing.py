"""64-bit keys from content."""

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.kernels.draws import mix
from ddmafs_spark.kernels.jit import compiled


def hash_strings(strings: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A uint64 for each string, the same on every machine. Null hashes as the empty string."""
    array = flat(strings).cast(pa.string()).fill_null("")
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int32)[array.offset : array.offset + len(array) + 1]
    return _hash(starts.astype(np.int64), np.frombuffer(data or b"", np.uint8).copy())


def hash_rows(matrix: np.ndarray) -> np.ndarray:
    """A uint64 for the bytes of each row."""
    starts = np.arange(len(matrix) + 1, dtype=np.int64) * (matrix.shape[1] * matrix.itemsize)
    return _hash(starts, matrix.flatten().view(np.uint8))


@compiled
def _hash(starts: np.ndarray, data: np.ndarray) -> np.ndarray:
    out = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(out)):
        state, word = mix(np.uint64(starts[row + 1] - starts[row])), np.uint64(0)
        for n, byte in enumerate(data[starts[row] : starts[row + 1]]):
            word = (word << np.uint64(8)) | np.uint64(byte)
            if n & 7 == 7:
                state, word = mix(state ^ word), np.uint64(0)
        out[row] = mix(state ^ word)
    return out


@compiled
def combine(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A key for each pair of uint64."""
    out = np.empty_like(keys)
    for i in range(len(keys)):
        out[i] = mix(mix(keys[i]) + others[i])
    return out
