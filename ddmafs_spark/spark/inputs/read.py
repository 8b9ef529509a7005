"""From a path, a glob or a table's name to standard rows."""

import functools
import re
from dataclasses import replace

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.connect import is_connect
from ddmafs_spark.io.folder import SCHEME, open_folder
from ddmafs_spark.io.inputs.contents import summarised
from ddmafs_spark.io.inputs.files import read_long_posts
from ddmafs_spark.io.inputs.formats import GLOB, check_settings, choose, without_columns
from ddmafs_spark.io.inputs.locate import NAME_PART, check_found, folder_above, inside_delta, may_be_table
from ddmafs_spark.io.inputs.reading import Reading
from ddmafs_spark.spark.inputs.failures import explained
from ddmafs_spark.spark.inputs.files import Files, file_name, read_files
from ddmafs_spark.spark.inputs.frame_input import Input, standardise
from ddmafs_spark.spark.inputs.parquet import compare_files, read_footer, read_parquet, with_times
from ddmafs_spark.spark.inputs.tables import Table, read_delta, read_table

_DEEPEST = 10


def read_source(spark: SparkSession, source: Source, delta_version: int | None = None) -> Input:
    """Read and check one input. A Delta table is read at `delta_version`, or else as it is now."""
    with explained(source.path):
        if not source.path.strip():
            check_found(source, None)
        if name := _table_name(spark, source):
            return _of_table(read_table(spark, name, delta_version), "table", source)
        uri, pattern, is_delta = _resolved(spark, source.path)
        if is_delta and source.input_format in (None, "delta"):
            return _of_table(read_delta(spark, uri, delta_version), "delta", source)
        above = folder_above(uri)
        if source.input_format != "parquet" and above != uri and _resolved(spark, above)[2]:
            raise inside_delta(source.path, above)
        return _of_files(spark, source, uri, pattern)


def _of_table(table: Table, kind: str, source: Source) -> Input:
    check_settings(kind, source)
    found = standardise(table.frame, source)
    pinned = {} if table.version is None else {"delta_version": table.version}
    record = {"path": source.path, "format": kind, **pinned, **found.record}
    return replace(found, record=record, warnings=[*table.warnings, *found.warnings])


def _of_files(spark: SparkSession, source: Source, uri: str, pattern: str) -> Input:
    # Hadoop takes /**/ for exactly one folder.
    above, is_deep, below = pattern.partition("/**/")
    depths = ",".join("*/" * depth + below for depth in range(_DEEPEST + 1))
    listed = _listed(spark, above + "/{" + depths + "}" if is_deep else pattern)
    if listed is None and may_be_table(source.path):
        raise UserError(
            f"No file or folder matches {source.path}, and the catalog has no such table. Check the spelling."
        )
    names = check_found(source, listed)
    if source.input_format == "delta":
        raise UserError(f"{source.path} is not a Delta table: it has no _delta_log. Check the path and --input-format.")
    is_glob = uri == pattern and bool(GLOB.search(uri))
    is_file = len(names) == 1 and names[0].endswith("/" + uri.rpartition("/")[2])
    files = Files(spark, [pattern], tuple(names), source.encoding)
    chosen = choose(names, source, "glob" if is_glob else "file" if is_file else "folder", files.first_lines)
    if is_deep or chosen.files != files.names:
        files = files.only(*chosen.files)
    reading = Reading(source, chosen.format, warnings=list(chosen.warnings))
    reading.long_posts = read_long_posts(chosen.long_posts, files.chunks)
    if chosen.format == "parquet" and not (footer := read_footer(files)).needs_pandas:
        frame = read_parquet(files, reading)
        found = standardise(with_times(frame, footer), source, functools.partial(compare_files, files, frame, reading))
    else:
        found = standardise(read_files(files, reading), without_columns(reading.formats, source))
    record = {"path": source.path, "format": chosen.format, **found.record}
    return replace(found, record=record, warnings=[*summarised(reading.warnings), *found.warnings])


def _table_name(spark: SparkSession, source: Source) -> str | None:
    """The quoted name of the table that the source is, if it is one."""
    path, chosen = source.path, source.input_format
    if not (chosen == "table" or (chosen in (None, "delta") and may_be_table(path))):
        return None
    parts = re.findall(NAME_PART, path)
    name = ".".join(f"`{part.strip('`')}`" for part in parts)
    try:
        if ".".join(parts) == path and spark.catalog.tableExists(name):
            return name
    except AnalysisException:
        pass
    if chosen == "table":
        raise UserError(f"The catalog has no table {path}. Check its name, as in CATALOG.SCHEMA.TABLE.")
    return None


def _resolved(spark: SparkSession, path: str) -> tuple[str, str, bool]:
    """The full path, the same as a pattern, and whether it is a Delta table. A name that exists is no glob."""
    asks_spark = is_connect(spark)
    if not (asks_spark and SCHEME.match(path)):
        try:
            folder = open_folder(path, spark)
            if folder.exists():
                return folder.uri, folder.pattern, not folder.is_file() and folder.exists("_delta_log")
            path = folder.uri
        except (OSError, UserError):
            asks_spark = True
    # A Connect server may see files that this process does not. And Unity Catalog gives the credentials for an
    # external location to Spark's readers, and not to a direct call of Hadoop.
    return path, path, asks_spark and not GLOB.search(path) and _listed(spark, path + "/_delta_log") is not None


def _listed(spark: SparkSession, pattern: str) -> list[str] | None:
    try:
        listing = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)
        return sorted(set(map(file_name, listing.inputFiles())))
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return None
        raise
