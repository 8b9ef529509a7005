"""Parquet files, through Spark's own reader, which splits a large file and skips what --where rules out."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from ddmafs_spark.config.source import Source
from ddmafs_spark.io.inputs.contents import check_agreement, common_schema, partition_fields, table_root
from ddmafs_spark.io.inputs.decoding import CODECS, UTF_8
from ddmafs_spark.io.inputs.formats import HADOOP_CODECS
from ddmafs_spark.io.inputs.lookup import listed
from ddmafs_spark.io.inputs.reading import Reading, named_columns
from ddmafs_spark.io.inputs.values import pandas_columns
from ddmafs_spark.spark.inputs.columns import arrow_schema, column, find, named
from ddmafs_spark.spark.inputs.files import Files, file_name, with_scheme

# Files are told apart by which columns are null throughout. One file of each of so many kinds is opened again.
_MOST_KINDS = 10
_PANDAS_COLUMNS = r'"numpy_type": ?"period\[|"kind": ?"range", ?"name": ?"'
_PANDAS_JSON = r'\{"index_columns".*?"pandas_version"'
_NANOSECONDS = r'"field_name": ?("(?:[^"\\]|\\.)*"), ?"pandas_type": ?"datetime(tz)?", ?"numpy_type": ?"datetime64\[ns'
_PACKED = *CODECS, *HADOOP_CODECS, ".gzip", ".zstd"


class Footer(NamedTuple):
    """What the first file says of itself that Spark's reader would miss.

    Attributes:
        needs_pandas: whether it has `pandas_columns`.
        nanoseconds: its columns of times in that unit, and whether each has a zone.
    """

    needs_pandas: bool
    nanoseconds: dict[str, bool]


def read_footer(files: Files) -> Footer:
    """From the file's schema or, where only Spark can reach it, from the JSON that pandas leaves in it."""
    first = files.names[0]
    with suppress(pa.ArrowException, OSError):
        if first.startswith("/"):
            schema = pq.read_schema(first)
            times = (one for one in schema if pa.types.is_timestamp(one.type) and one.type.unit == "ns")
            return Footer(any(pandas_columns(schema)), {one.name: bool(one.type.tz) for one in times})
    # Read as text, a file with a name such as a.parquet.gz would be unpacked.
    one = replace(files.only(first), encoding=UTF_8, way="stored" if first.endswith(_PACKED) else "split")
    found = F.regexp_extract(F.col("data").cast("string"), _PANDAS_JSON, 0).alias("json")
    stored = "".join(row.json for row in one.fetched().select(found).where(F.col("json") != "").take(1))
    nanoseconds = {json.loads(name): bool(zone) for name, zone in re.findall(_NANOSECONDS, stored)}
    return Footer(bool(re.search(_PANDAS_COLUMNS, stored)), nanoseconds)


def with_times(frame: DataFrame, footer: Footer) -> DataFrame:
    """Make times again of the nanoseconds that Spark has read as numbers."""
    for name, has_zone in footer.nanoseconds.items():
        if (name, "bigint") in frame.dtypes:
            micros = (named(name).cast("decimal(20)") / 1000).cast("bigint")
            local = F.expr("TIMESTAMP_NTZ '1970-01-01'") + F.expr("INTERVAL '0.000001' SECOND") * micros
            frame = frame.withColumn(name, F.timestamp_micros(micros) if has_zone else local)
    return frame


def read_parquet(files: Files, reading: Reading) -> DataFrame:
    """The columns of the files, and those of their folders that they do not have themselves."""
    partitions = partition_fields(files.names, "parquet")
    stored = files.spark.read.option("recursiveFileLookup", True).parquet(*files.patterns)
    known = [field.name for field in partitions]
    if len(files.names) > 1 and not all(name in known or find(stored.schema, name) for name in _names(reading.source)):
        # Spark takes one file's columns for all. Merging reads every footer, and fails if any column has two types.
        try:
            stored = files.spark.read.options(recursiveFileLookup=True, mergeSchema=True).parquet(*files.patterns)
        except (PySparkException, Py4JJavaError):
            reading.warnings.append(
                f"The files of {reading.source.path} disagree on a column's type, so only the columns of one of them "
                f"are read: {listed(stored.columns)}."
            )
    added = [
        StructField(one.name, from_arrow_type(one.type)) for one in partitions if not find(stored.schema, one.name)
    ]
    root = table_root(files.names)
    if root is None or not added:
        return stored
    reader = files.spark.read.schema(StructType([*stored.schema, *added]))
    return reader.option("basePath", with_scheme(root, files.patterns[0])).parquet(*files.patterns)


def compare_files(files: Files, frame: DataFrame, reading: Reading) -> None:
    """Check that the files agree on their columns. Spark gives nulls for one that a file lacks."""
    used = [column(found) for name in _names(reading.source) if (found := find(frame.schema, name))]
    if len(files.names) == 1 or not used:
        return
    is_empty = F.array(*(F.count(values) == 0 for values in used)).alias("is_empty")
    by_file = frame.groupBy(F.col("_metadata.file_path").alias("file")).agg(is_empty)
    names = sorted(file_name(row[1]) for row in by_file.groupBy("is_empty").agg(F.min("file")).take(_MOST_KINDS))
    schemas = {one: arrow_schema(files.spark.read.parquet(*files.only(one).patterns).schema) for one in names}
    if len(schemas) > 1:
        reading.warnings += check_agreement(schemas, common_schema(schemas, reading.source), reading.source)


def _names(source: Source) -> list[str]:
    return [*named_columns(source).values(), *source.keep_cols]
