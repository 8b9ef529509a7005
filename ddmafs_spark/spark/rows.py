"""`Rows` on a Spark DataFrame. It uses no RDD and no SparkContext, so it also runs on Spark Connect."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type
from pyspark.sql.types import StructType

from ddmafs_spark.corpus.rows import PartitionTransform, Rows, T, Transform, extended, pieces
from ddmafs_spark.io.collect import to_arrow
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.spark.stage import Stage


@dataclass(frozen=True)
class SparkRows(Rows):
    """Distributed rows.

    Spark hands rows to Python cell by cell, and an array column that is all null takes time quadratic in the batch.
    So columns with one value in every row stay out of the DataFrame, and join each piece in Python.
    """

    varying: DataFrame
    stage: Stage
    constants: Mapping[str, pa.Scalar] = field(default_factory=dict)

    @property
    def frame(self) -> DataFrame:
        """All the columns."""
        known = (F.lit(one.as_py()).cast(from_arrow_type(one.type)).alias(name) for name, one in self.constants.items())
        return self.varying.select("*", *known) if self.constants else self.varying

    @property
    def columns(self) -> list[str]:
        return [*self.varying.columns, *self.constants]

    def select(self, *columns: str) -> "SparkRows":
        varying = [name for name in columns if name not in self.constants]
        if not varying:
            return SparkRows(self.frame.select(*map(_named, columns)), self.stage)
        constants = {name: one for name, one in self.constants.items() if name in columns}
        return SparkRows(self.varying.select(*map(_named, varying)), self.stage, constants)

    def fields(self, struct: str) -> list[str]:
        return self.varying.select(f"{struct}.*").columns if struct in self.columns else []

    def project(self, columns: Mapping[str, Sequence[str]]) -> "SparkRows":
        return SparkRows(self.frame.select(*(_named(*path).alias(name) for name, path in columns.items())), self.stage)

    def unwrap(self) -> DataFrame:
        return self.frame

    def extend(self, compute: Transform, added: pa.Schema, drop: Sequence[str] = ()) -> "SparkRows":
        gone = *drop, *added.names
        schema = StructType([*(one for one in self.varying.schema if one.name not in gone), *from_arrow_schema(added)])
        frame = self._map(partial(_extend, compute, added, (*drop, *self.constants)), schema)
        return SparkRows(frame, self.stage, {name: one for name, one in self.constants.items() if name not in gone})

    def map_partitions(self, transform: PartitionTransform, schema: pa.Schema) -> "SparkRows":
        return SparkRows(self._map(partial(_transform, transform, schema), from_arrow_schema(schema)), self.stage)

    def union(self, other: Rows) -> "SparkRows":
        assert isinstance(other, SparkRows)
        return SparkRows(self.frame.unionByName(other.frame), self.stage)

    def repartition_by(self, *columns: str) -> "SparkRows":
        keys = [F.col(name) for name in columns if name not in self.constants] or [F.lit(0)]
        return replace(self, varying=self.varying.repartition(self.stage.partitions, *keys))

    def persist(self, name: str) -> "SparkRows":
        return replace(self, varying=self.stage.persist(self.varying, name))

    def map_once(self, transform: PartitionTransform, schema: pa.Schema, folder: Folder) -> "SparkRows":
        place = folder.child("rows")
        if not folder.exists("done"):
            self.map_partitions(transform, schema).varying.write.mode("overwrite").parquet(place.uri)
            folder.write("done", b"")
        return SparkRows(self.stage.spark.read.schema(from_arrow_schema(schema)).parquet(place.pattern), self.stage)

    def look_up(self, other: Rows, by: str) -> "SparkRows":
        assert isinstance(other, SparkRows)
        return replace(self, varying=self.varying.join(other.frame, by, "left"))

    def share(self, value: T) -> Callable[[], T]:
        return self.stage.share(value)

    def collect(self) -> pa.Table:
        return to_arrow(self.frame)

    def top(self, n: int, largest: str, then: str) -> pa.Table:
        return to_arrow(self.frame.orderBy(F.desc(largest), then).limit(n))

    def _map(self, transform: PartitionTransform, schema: StructType) -> DataFrame:
        return self.varying.mapInArrow(self.stage.ship(partial(_on_pieces, transform, self.constants)), schema)


def _named(*path: str) -> Column:
    """The column or field of exactly this name, whatever marks it has."""
    return F.col(".".join("`" + name.replace("`", "``") + "`" for name in path))


def _on_pieces(
    transform: PartitionTransform, constants: Mapping[str, pa.Scalar], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for table in transform(_with_constants(piece, constants) for piece in pieces(batches)):
        yield from table.to_batches()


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
