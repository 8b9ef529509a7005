"""`Rows` on a Spark DataFrame. It uses no RDD and no SparkContext, so it also runs on Spark Connect."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type
from pyspark.sql.types import BinaryType, StructField, StructType

from ddmafs_spark.corpus.rows import (
    BATCH_ROWS,
    LocalRows,
    PartitionTransform,
    Rows,
    T,
    Transform,
    extended,
    pieces,
)
from ddmafs_spark.io.collect import to_arrow
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.spark.inputs.columns import named
from ddmafs_spark.spark.packing import packed, unpacked
from ddmafs_spark.spark.stage import Stage

Work = Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]]

# The driver adds up the summaries of so many partitions sooner than a shuffle and another stage would.
FEW_PARTITIONS = 4


class Pending(NamedTuple):
    """Work in Python that turns a DataFrame into rows of `schema`."""

    work: Work
    schema: StructType


@dataclass(frozen=True)
class SparkRows(Rows):
    """Distributed rows.

    Spark hands rows to Python cell by cell, and an array column that is all null takes time quadratic in the batch.
    So columns with one value in every row stay out of the DataFrame, and join each piece in Python.
    For the same reason, work is left `pending` until Spark needs the rows, and they are staged packed.
    """

    varying: DataFrame
    stage: Stage
    constants: Mapping[str, pa.Scalar] = field(default_factory=dict)
    pending: Pending | None = None

    @property
    def frame(self) -> DataFrame:
        """All the columns."""
        known = (F.lit(one.as_py()).cast(from_arrow_type(one.type)).alias(name) for name, one in self.constants.items())
        return self._done.select("*", *known) if self.constants else self._done

    @property
    def columns(self) -> list[str]:
        return [*self._schema.names, *self.constants]

    def select(self, *columns: str) -> "SparkRows":
        varying = [name for name in columns if name not in self.constants]
        if not varying:
            return SparkRows(self.frame.select(*map(named, columns)), self.stage)
        constants = {name: one for name, one in self.constants.items() if name in columns}
        if not self._are_packed:
            return SparkRows(self._done.select(*map(named, varying)), self.stage, constants)
        pending = Pending(unpacked, StructType([self._schema[name] for name in varying]))
        return SparkRows(self.varying.select(*map(named, varying)), self.stage, constants, pending)

    def fields(self, struct: str) -> list[str]:
        kind = self._schema[struct].dataType if struct in self._schema.names else None
        return kind.fieldNames() if isinstance(kind, StructType) else []

    def project(self, columns: Mapping[str, Sequence[str]]) -> "SparkRows":
        read = self.select(*dict.fromkeys(path[0] for path in columns.values()))
        frame = read.frame.select(*(named(*path).alias(name) for name, path in columns.items()))
        return SparkRows(frame, self.stage)

    def unwrap(self) -> DataFrame:
        return self.frame

    def extend(self, compute: Transform, added: pa.Schema, drop: Sequence[str] = ()) -> "SparkRows":
        gone = *drop, *added.names
        schema = StructType([*(one for one in self._schema if one.name not in gone), *from_arrow_schema(added)])
        constants = {name: one for name, one in self.constants.items() if name not in gone}
        work = partial(_on_pieces, partial(_extend, compute, added, (*drop, *self.constants)), self.constants)
        return replace(self._then(work, schema), constants=constants)

    def map_partitions(self, transform: PartitionTransform, schema: pa.Schema) -> "SparkRows":
        work = partial(_on_pieces, partial(_transform, transform, schema), self.constants)
        # These rows are mostly large already, so packing them would not pay.
        return SparkRows(self._then(work, from_arrow_schema(schema))._done, self.stage)

    def union(self, other: Rows) -> "SparkRows":
        assert isinstance(other, SparkRows)
        return SparkRows(self.frame.unionByName(other.frame), self.stage)

    def repartition_by(self, *columns: str) -> "SparkRows":
        by = [named(name) for name in columns if name not in self.constants] or [F.lit(0)]
        return SparkRows(self._done.repartition(self.stage.partitions, *by), self.stage, self.constants)

    def _gathered_by(self, *columns: str) -> Rows:
        return LocalRows(self.collect()) if self.stage.partitions <= FEW_PARTITIONS else self.repartition_by(*columns)

    def persist(self, name: str) -> "SparkRows":
        # A task gets all its packed rows at once. Files are read in parts of a bounded size, but a cache is not.
        if not self.pending or self.stage.folder is None:
            return SparkRows(self.stage.persist(self._done, name), self.stage, self.constants)
        cells = self._then(packed, StructType([StructField(column, BinaryType()) for column in self._schema.names]))
        stored = self.stage.persist(cells._done, name)
        return SparkRows(stored, self.stage, self.constants, Pending(unpacked, self._schema))

    def map_once(self, transform: PartitionTransform, schema: pa.Schema, folder: Folder) -> "SparkRows":
        place = folder.child("rows")
        if not folder.exists("done"):
            self.map_partitions(transform, schema)._done.write.mode("overwrite").parquet(place.uri)
            folder.write("done", b"")
        return SparkRows(self.stage.spark.read.schema(from_arrow_schema(schema)).parquet(place.pattern), self.stage)

    def look_up(self, other: Rows, by: str) -> "SparkRows":
        assert isinstance(other, SparkRows)
        return SparkRows(self._done.join(other.frame, by, "left"), self.stage, self.constants)

    def flag_repeats(self, by: str, earlier: DataFrame, name: str) -> "SparkRows":
        # Nulls would all meet in one partition, so each id stands in for one.
        rows = self._done.withColumn("_value", F.coalesce(by, F.xxhash64("id")))
        known = earlier.toDF("_value").distinct().withColumn(name, F.lit(True))
        order = F.col("id") if "time" in self.constants else F.asc_nulls_last("time")
        is_later = F.row_number().over(Window.partitionBy("_value").orderBy(order)) > 1
        is_repeat = F.col(by).isNotNull() & (F.col(name).isNotNull() | is_later)
        flagged = rows.join(known, "_value", "left").withColumn(name, is_repeat).drop("_value")
        return SparkRows(flagged, self.stage, self.constants)

    def share(self, value: T) -> Callable[[], T]:
        return self.stage.share(value)

    def collect(self) -> pa.Table:
        return to_arrow(self.frame)

    def top(self, n: int, largest: str, then: str) -> pa.Table:
        return to_arrow(self.frame.orderBy(F.desc(largest), then).limit(n))

    @property
    def _schema(self) -> StructType:
        return (self.pending or self.varying).schema

    @property
    def _are_packed(self) -> bool:
        return self.pending is not None and self.pending.work is unpacked

    @cached_property
    def _done(self) -> DataFrame:
        """The rows without their constants."""
        if not self.pending:
            return self.varying
        return self.varying.mapInArrow(self.stage.ship(partial(_both, self.pending.work, _small)), self.pending.schema)

    def _then(self, work: Work, schema: StructType) -> "SparkRows":
        return replace(self, pending=Pending(partial(_both, self.pending.work, work) if self.pending else work, schema))


def _both(first: Work, second: Work, batches: Iterable[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
    return second(first(batches))


def _on_pieces(
    transform: PartitionTransform, constants: Mapping[str, pa.Scalar], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for table in transform(_with_constants(piece, constants) for piece in pieces(batches)):
        yield from table.to_batches()


def _small(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (batch.slice(at, BATCH_ROWS) for batch in batches for at in range(0, len(batch), BATCH_ROWS))


def _with_constants(piece: pa.Table, constants: Mapping[str, pa.Scalar]) -> pa.Table:
    for name, value in constants.items():
        piece = piece.append_column(name, pa.repeat(value, len(piece)))
    return piece


def _extend(
    compute: Transform, added: pa.Schema, drop: Sequence[str], tables: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    return (extended(piece, compute, added, drop) for piece in tables)


def _transform(transform: PartitionTransform, schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (table.select(schema.names).cast(schema) for table in transform(tables))
