"""A 64-bit mark for each row that a model has counted. No process needs to hold them all."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.collect import to_arrow
from ddmafs_spark.io.folder import Folder, open_folder
from ddmafs_spark.io.output.layout import LEDGER, MODEL
from ddmafs_spark.io.output.parquet import Table, decode, encode, parquet_files, write_parquet
from ddmafs_spark.io.output.run import Run

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

MARKS = pa.schema({"mark": pa.int64()})
# The latest marks are saved with each model, until they are this many. Then they become a part, which is written once.
MOST_RECENT = 250_000

_FILE, _WHOLE = f"{MODEL}/ledger.parquet", "_SUCCESS"


@dataclass(frozen=True)
class Ledger:
    """The marks, in tables of `MARKS`.

    Attributes:
        parts: by name, a table or the URI of its folder. A part never changes, so the models of an OUTPUT share it.
    """

    recent: pa.Table = field(default_factory=MARKS.empty_table)
    parts: Mapping[str, Table | str] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run) -> Ledger:
        """That of a run's model. It is empty if an earlier release saved the model."""
        if not run.has(_FILE):
            return cls()
        with run.reading(_FILE):
            recent = decode(run.read(_FILE))
        names = json.loads(recent.schema.metadata[b"parts"])
        return cls(recent.replace_schema_metadata(), _stored(run.output, names))

    def __bool__(self) -> bool:
        return bool(len(self.recent) or self.parts)

    def added(self, marks: Table | str) -> Ledger:
        """With more marks."""
        if not isinstance(marks, pa.Table):
            return replace(self, parts={**self.parts, uuid.uuid4().hex: marks})
        recent = pa.table([np.sort(np.r_[self.recent["mark"].to_numpy(), marks["mark"].to_numpy()])], schema=MARKS)
        if len(recent) > MOST_RECENT:
            return Ledger(parts={**self.parts, uuid.uuid4().hex: recent})
        return replace(self, recent=recent)

    def among(self, wanted: pa.ChunkedArray, spark: SparkSession | None) -> pa.Table:
        """Those of some marks that are here. The parts are read a file at a time, or else by Spark."""
        if spark is not None and self.parts:
            return to_arrow(self.frame(spark).join(_frame(pa.table({"mark": wanted}), spark), "mark", "left_semi"))
        import pandas as pd

        pieces = (piece for part in (self.recent, *self.parts.values()) for piece in _pieces(part))
        index = pd.Index(pc.unique(wanted).to_numpy())
        return pa.concat_tables(piece.filter(index.get_indexer(piece["mark"].to_numpy()) >= 0) for piece in pieces)

    def frame(self, spark: SparkSession) -> DataFrame:
        """All the marks."""
        folders = [_folder(part, spark).pattern for part in self.parts.values() if isinstance(part, str)]
        frames = [_frame(part, spark) for part in (self.recent, *self.parts.values()) if not isinstance(part, str)]
        stored = [spark.read.schema("mark long").parquet(*folders)] if folders else []
        return reduce(lambda one, other: one.union(other), [*frames, *stored])

    def in_memory(self) -> Ledger:
        """The same, with no need of any folder."""
        return replace(self, parts={name: pa.concat_tables(_pieces(part)) for name, part in self.parts.items()})

    def files(self) -> dict[str, bytes]:
        """What is saved with the model."""
        return {_FILE: encode(self.recent.replace_schema_metadata({"parts": json.dumps(list(self.parts))}))}

    def written_to(self, out: Folder, spark: SparkSession | None) -> Ledger:
        """Write the parts that an OUTPUT lacks, and return a ledger that reads from there those not in memory."""
        for name, part in self.parts.items():
            folder = out.child(f"{LEDGER}/{name}")
            if not folder.exists(_WHOLE):
                folder.delete()
                if isinstance(part, str):
                    part = (
                        spark.read.parquet(_folder(part, spark).pattern) if spark else pa.concat_tables(_pieces(part))
                    )
                write_parquet(part, folder)
                folder.write(_WHOLE, b"")
        held = {name: part for name, part in self.parts.items() if isinstance(part, pa.Table)}
        return replace(self, parts=_stored(out, list(self.parts)) | held)


def _stored(out: Folder, names: list[str]) -> dict[str, Table | str]:
    return {name: out.child(f"{LEDGER}/{name}").uri for name in names}


def _folder(uri: str, spark: SparkSession | None) -> Folder:
    if not parquet_files([folder := open_folder(uri, spark)]):
        raise UserError(
            f"{uri} is missing, and without it the model cannot tell which rows it has counted. "
            "Restore it from a copy of the whole OUTPUT, or fit again with --model."
        )
    return folder


def _pieces(part: Table | str) -> Iterator[pa.Table]:
    if isinstance(part, str):
        files = parquet_files([_folder(part, None)])
        yield from (decode(folder.read(name)).select(["mark"]).cast(MARKS) for name, folder in files.items())
    else:
        yield part


def _frame(table: Table, spark: SparkSession) -> DataFrame:
    """Marks go to Spark as a few cells of bytes, since Spark 3.5 would convert them one by one."""
    if not isinstance(table, pa.Table):
        return table
    cells = [(batch["mark"].to_numpy().tobytes(),) for batch in table.to_batches(MOST_RECENT)]
    return spark.createDataFrame(cells, "marks binary").coalesce(1).mapInArrow(_unpacked, "mark long")


def _unpacked(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from (pa.record_batch([np.frombuffer(cell, np.int64)], ["mark"]) for cell in batch[0].to_pylist())
