"""A part of an Arrow column as one binary cell.

A cell holds the values, compressed. Or it says where they lie in a spool, a folder on the one machine that runs all
tasks. Spark then stores and shuffles a few bytes, and the values go from one Python worker to the next unconverted.
"""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import pyarrow as pa

# The rows that go into one row of cells. More take fewer calls, but Parquet's writer holds at least 100 such rows.
PACKED_BYTES = 2**19
# Spooled ones never reach that writer. They need only be well below a piece.
SPOOLED_BYTES = 2**22
# No Arrow stream starts with this.
_PLACE = b"@"


class CellWriter(NamedTuple):
    """Makes cells, of which a row should stand for about `row_bytes`."""

    cell: Callable[[pa.Array], bytes]
    row_bytes: int


@contextmanager
def cell_writer(spool: str | None) -> Iterator[CellWriter]:
    """Each attempt at a task spools to a file of its own, and Spark keeps only the cells of one that succeeds."""
    if spool is None:
        yield CellWriter(_holding, PACKED_BYTES)
        return
    os.makedirs(spool, exist_ok=True)
    path = os.path.join(spool, uuid.uuid4().hex)
    with pa.OSFile(path, "wb") as file:
        yield CellWriter(partial(_spooled, file, os.fsencode(path)), SPOOLED_BYTES)


def from_cell(cell: pa.Buffer) -> pa.Array:
    """The values of a cell of either kind."""
    if cell[:1].to_pybytes() != _PLACE:
        return _read(cell)
    _, start, path = cell.to_pybytes().split(b" ", 2)
    # Not mapped into memory: a network mount cannot delete a file for as long as a worker has it mapped.
    with pa.OSFile(os.fsdecode(path)) as file:
        file.seek(int(start))
        return _read(file)


def _holding(values: pa.Array) -> bytes:
    _write(values, sink := pa.BufferOutputStream(), "lz4")
    return sink.getvalue().to_pybytes()


def _spooled(file: pa.OSFile, path: bytes, values: pa.Array) -> bytes:
    start = file.tell()
    _write(values, file, None)
    return b"%b %d %b" % (_PLACE, start, path)


def _read(source: pa.Buffer | pa.NativeFile) -> pa.Array:
    return pa.ipc.open_stream(source, options=pa.ipc.IpcReadOptions(use_threads=False)).read_next_batch()[0]


def _write(values: pa.Array, sink: pa.NativeFile, compression: str | None) -> None:
    batch, options = pa.record_batch([values], [""]), pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
