"""Rows packed many to a cell, column by column. Spark converts rows one at a time, but only copies a cell."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.rows import pieces
from ddmafs_spark.spark.cells import CellWriter, cell_writer, from_cell

# The column by which `dealt` cells are shuffled.
ADDRESS = "ddmafs_address"


def packed(spool: str | None, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same columns as binary ones, of cells."""
    with cell_writer(spool) as writer:
        yield from (_cells(writer, batch) for batch in filter(len, batches))


def unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The rows that were `packed`, with those of their columns that are given."""
    for batch in batches:
        for cells in zip(*batch.columns, strict=True):
            yield pa.record_batch([from_cell(cell.as_buffer()) for cell in cells], batch.schema.names)


def dealt(
    spool: str | None, key: str, n_partitions: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """`packed` rows with an `ADDRESS`, which is the same for all rows that agree in a column of hashes."""
    addresses = _addresses(n_partitions)
    with cell_writer(spool) as writer:
        for piece in pieces(batches):
            bound_for = (piece[key].fill_null(0).to_numpy() % n_partitions).astype(np.uint16)
            [rows] = piece.take(np.argsort(bound_for, kind="stable")).to_batches()
            sizes = np.bincount(bound_for, minlength=n_partitions)
            for address, end, size in zip(addresses, np.cumsum(sizes), sizes, strict=True):
                if size:
                    cells = _cells(writer, rows.slice(end - size, size))
                    columns = [*cells.columns, pa.array(np.full(len(cells), address))]
                    yield pa.record_batch(columns, [*cells.schema.names, ADDRESS])


def _cells(writer: CellWriter, batch: pa.RecordBatch) -> pa.RecordBatch:
    size = math.ceil(len(batch) * writer.row_bytes / max(batch.nbytes, 1))
    starts = range(0, len(batch), size)
    cells = [pa.array([writer.cell(column.slice(at, size)) for at in starts], pa.binary()) for column in batch.columns]
    return pa.record_batch(cells, batch.schema.names)


def _addresses(n_partitions: int) -> np.ndarray:
    """An int32 that Spark sends to each partition, by its Murmur3 hash. With any others, some would get none."""

    def turned(bits: np.ndarray, n: int) -> np.ndarray:
        return (bits << n) | (bits >> (32 - n))

    tried, word = np.arange(30 * n_partitions, dtype=np.uint32), np.uint32
    bits = turned(tried * word(0xCC9E2D51), 15) * word(0x1B873593)
    bits = (turned(bits ^ word(42), 13) * word(5) + word(0xE6546B64)) ^ word(4)
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        bits = (bits ^ (bits >> shift)) * word(factor)
    return np.unique(bits.view(np.int32) % n_partitions, return_index=True)[1].astype(np.int32)
