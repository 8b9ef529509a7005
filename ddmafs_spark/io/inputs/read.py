"""From a path, a glob or a table's name to standard rows."""

from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.config.source import Source
from ddmafs_spark.io.inputs.csv_files import read_csv
from ddmafs_spark.io.inputs.failures import explained
from ddmafs_spark.io.inputs.json_files import read_json
from ddmafs_spark.io.inputs.locate import Place, locate
from ddmafs_spark.io.inputs.plain import read_files, read_lines
from ddmafs_spark.io.inputs.standard import Input, standardise
from ddmafs_spark.io.inputs.tables import read_delta, read_table


def read_source(spark: SparkSession, source: Source, delta_version: int | None = None) -> Input:
    """Read and check one input. A Delta table is read at `delta_version`, or else as it is now."""
    with explained(source.path):
        place = locate(spark, source)
        frame, version = _read(spark, place, source, delta_version)
    if place.format in ("lines", "files"):
        # These have no columns of their own, and the settings may be meant for another source.
        source = replace(source, text_col="text", id_col=None)
    found = standardise(frame, source)
    pinned = {} if version is None else {"delta_version": version}
    return replace(found, record={"path": source.path, "format": place.format, **pinned, **found.record})


def _read(spark: SparkSession, place: Place, source: Source, version: int | None) -> tuple[DataFrame, int | None]:
    match place.format:
        case "delta":
            return read_delta(spark, place.target, version)
        case "table":
            return read_table(spark, place.target, version)
        case "parquet":
            return spark.read.option("recursiveFileLookup", not place.is_partitioned).parquet(place.target), None
        case "json":
            return read_json(spark, place, source), None
        case "lines":
            return read_lines(spark, place, source.encoding), None
        case "files":
            return read_files(spark, place, source.encoding), None
    return read_csv(spark, place, source), None
