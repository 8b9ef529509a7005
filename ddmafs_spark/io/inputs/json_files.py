"""JSON files as a DataFrame."""

import functools
import json
from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, DoubleType, StringType, StructField, StructType

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.decoding import UTF_8, is_utf8
from ddmafs_spark.io.inputs.json_records import merged, read_objects
from ddmafs_spark.io.inputs.locate import Place, partition_values
from ddmafs_spark.io.inputs.names import simplified
from ddmafs_spark.io.inputs.streams import parsed, read_text

_CORRUPT = "_ddmafs_corrupt"
# Spark reads a line's first value and drops the rest. Valid JSON has this sequence nowhere, in a string or out.
_SECOND_OBJECT = r'\}\s*\{\s*"\w'


def read_json(spark: SparkSession, place: Place, source: Source) -> DataFrame:
    """Sound JSON Lines in UTF-8 stay in the JVM. Python reads the other layouts, and names the line of any fault."""
    if source.encoding == UTF_8 and not _has_doubtful_line(spark, place):
        reader = spark.read.options(recursiveFileLookup=not place.is_partitioned, columnNameOfCorruptRecord=_CORRUPT)
        schema = reader.json(place.target).schema
        if schema.names and _CORRUPT not in schema.names:
            return reader.schema(_exact_ids(schema, source)).json(place.target)
    schema = _exact_ids(_schema(spark, place, source), source)
    objects = parsed(spark, place.target, source.encoding, _as_lines, ["json"])
    return objects.select(F.inline(F.array(F.from_json("json", schema))))


def _has_doubtful_line(spark: SparkSession, place: Place) -> bool:
    line = F.col("value")
    doubtful = ~is_utf8(line.cast("binary")) | line.rlike(_SECOND_OBJECT)
    return not read_text(spark, place.target).where(doubtful).isEmpty()


def _schema(spark: SparkSession, place: Place, source: Source) -> StructType:
    examples = parsed(spark, place.target, source.encoding, _example, ["json"]).collect()
    example = functools.reduce(merged, (json.loads(row[0]) for row in examples), None)
    if not example:
        raise UserError(f"{source.path} is empty. Export it again.")
    written = F.lit(json.dumps(example))
    return spark.range(1).select(F.inline(F.array(F.from_json(written, F.schema_of_json(written))))).schema


def _example(file: str, lines: Iterator[str]) -> list[tuple[str]]:
    example = functools.reduce(merged, read_objects(file, lines), None)
    return [(json.dumps(example and {**partition_values(file), **example}),)]


def _as_lines(file: str, lines: Iterator[str]) -> Iterator[tuple[str]]:
    constants = partition_values(file)
    return ((json.dumps({**constants, **one}),) for one in read_objects(file, lines))


def _exact_ids(schema: StructType, source: Source) -> StructType:
    """Read ids as they are written where one such as 1.2E+18 would make doubles of them all."""
    id_name = simplified((source.id_col or "id").strip("`").rpartition(".")[2])

    def exact(kind: DataType, name: str) -> DataType:
        if isinstance(kind, StructType):
            return StructType([StructField(field.name, exact(field.dataType, field.name)) for field in kind])
        if isinstance(kind, ArrayType):
            return ArrayType(exact(kind.elementType, name))
        return StringType() if isinstance(kind, DoubleType) and simplified(name) == id_name else kind

    return StructType([StructField(field.name, exact(field.dataType, field.name)) for field in schema])
