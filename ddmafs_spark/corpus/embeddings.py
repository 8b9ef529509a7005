"""Sentence vectors in rows.

A row's vector is a binary cell, which Spark moves far faster than an array, and is null if the row has none. It holds
whole numbers, so that all arithmetic on it is exact, whatever the batch.

- `embedding` is the vector as the encoder or the input gives it: int16, of norm `EMBEDDING_NORM`.
- `direction` is the same in a model's `VectorSpace`: int8, of norm `UNIT`. A block holds it smoothed.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.corpus.terms import has_text
from ddmafs_spark.corpus.texts import VECTOR
from ddmafs_spark.encoder.prose import prose
from ddmafs_spark.encoder.sentences import SentenceEncoder
from ddmafs_spark.errors import UserError

EMBEDDING = pa.schema([("embedding", pa.binary())])
EMBEDDING_NORM = 2000
MOST_DIMENSIONS = 8192
# Numbers that are worked on at a time, which bounds the memory for a piece of short texts with long vectors.
_CHUNK_NUMBERS = 2**21
_CHUNK_TEXTS = 5_000


def given_embeddings(length: int | None, piece: pa.Table) -> pa.Table:
    """The `EMBEDDING` of input rows with a column `vector`. `length` is that of the model's vectors, if there is one.

    An empty or all-zero vector counts as none, and so does that of a row with no text.
    """
    vectors = flat(piece["vector"])
    lengths = pc.list_value_length(vectors).fill_null(0).to_numpy()
    rows = np.flatnonzero((lengths > 0) & has_text(piece))
    ids = flat(piece["id"]).take(rows)
    check_lengths(ids, lengths[rows], length)
    cells = []
    for part in chunks(len(rows), lengths.max(initial=1)):
        values = vectors.take(rows[part]).flatten().to_numpy(zero_copy_only=False).reshape(len(rows[part]), -1)
        if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            raise UserError(
                f"The vector of the row with id {ids[part][bad[0]].as_py()!r} holds NaN, an infinity or a null. "
                "Mend it, or make the whole vector null, so that the row is labelled by its words."
            )
        cells.append(_embeddings(values))
    return pa.table([scattered(cells, rows, len(piece))], schema=EMBEDDING)


def check_lengths(ids: pa.Array, lengths: np.ndarray, length: int | None) -> None:
    """Refuse vectors that differ in length from each other or from a model's, naming a row."""
    if len(odd := np.flatnonzero(lengths != (length or lengths[:1]))):
        other = f"the model's have {length:,}" if length else f"that of {ids[0].as_py()!r} has {lengths[0]:,}"
        raise UserError(
            f"The vector of the row with id {ids[odd[0]].as_py()!r} has {lengths[odd[0]]:,} numbers, but {other}. "
            "All vectors must come from one encoder."
        )
    if lengths.max(initial=0) > MOST_DIMENSIONS:
        raise UserError(f"The vectors have {lengths.max():,} numbers, and the limit is {MOST_DIMENSIONS:,}.")


def encoded_embeddings(encoder: SentenceEncoder, threads: int | None, piece: pa.Table) -> pa.Table:
    """The `EMBEDDING` of each row's text. Equal texts are encoded once."""
    texts = prose(flat(piece["text"])).dictionary_encode()
    return pa.table([encode(encoder, threads, texts.dictionary).take(texts.indices)], schema=EMBEDDING)


def encode(encoder: SentenceEncoder, threads: int | None, texts: pa.Array) -> pa.Array:
    """The embeddings of texts that `prose` has cleaned."""
    parts = (texts[start : start + _CHUNK_TEXTS].to_pylist() for start in range(0, len(texts), _CHUNK_TEXTS))
    return pa.concat_arrays([pa.array([], pa.binary()), *(_embeddings(encoder.encode(one, threads)) for one in parts)])


def as_lists(piece: pa.Table) -> pa.Table:
    """The `VECTOR` of rows with an `EMBEDDING`, of norm 1."""
    cells = flat(piece["embedding"])
    starts = np.r_[0, np.cumsum(pc.binary_length(cells).fill_null(0).to_numpy() // 2)].astype(np.int32)
    values = to_matrix(cells.drop_null(), np.int16, int(np.diff(starts).max(initial=0))) / np.float32(EMBEDDING_NORM)
    return pa.table({VECTOR.name: pa.ListArray.from_arrays(starts, values.ravel(), mask=cells.is_null())})


def _embeddings(vectors: np.ndarray) -> pa.Array:
    return to_cells(scaled(vectors, EMBEDDING_NORM).astype(np.int16))


def scaled(vectors: np.ndarray, norm: int) -> np.ndarray:
    """Rows of whole numbers with about this norm. Rows of zeros stay as they are."""
    vectors = np.ascontiguousarray(vectors, np.float64)
    norms = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return np.rint(vectors * (norm / np.where(norms > 0, norms, 1)))


def chunks(n_rows: int, length: int) -> Iterator[slice]:
    """Ranges of rows whose vectors take little memory together."""
    size = _CHUNK_NUMBERS // int(length) + 1
    return (slice(start, start + size) for start in range(0, n_rows, size))


def to_cells(vectors: np.ndarray) -> pa.Array:
    """A cell for each row of a matrix, which is null for a row of zeros."""
    kind = pa.binary(vectors.shape[1] * vectors.itemsize)
    cells = pa.Array.from_buffers(kind, len(vectors), [None, pa.py_buffer(np.ascontiguousarray(vectors).tobytes())])
    return pc.if_else(vectors.any(axis=1), cells.cast(pa.binary()), None)


def to_matrix(cells: pa.Array | pa.ChunkedArray, kind: type, length: int) -> np.ndarray:
    """A row for each cell, with zeros for a null."""
    cells = flat(cells)
    matrix: np.ndarray = np.zeros((len(cells), length), kind)
    if cells.null_count < len(cells):
        present = cells.drop_null()
        _, offsets, data = present.buffers()
        start = int(np.frombuffer(offsets, np.int32)[present.offset])
        values: np.ndarray = np.frombuffer(data, kind, len(present) * length, start)
        matrix[cells.is_valid().to_numpy(zero_copy_only=False)] = values.reshape(-1, length)
    return matrix


def scattered(cells: list[pa.Array], rows: np.ndarray, n_rows: int) -> pa.Array:
    """A column with these cells in these rows, and nulls elsewhere."""
    positions = np.full(n_rows, len(rows))
    positions[rows] = np.arange(len(rows))
    return pa.concat_arrays([*cells, pa.nulls(1, pa.binary())]).take(positions)
