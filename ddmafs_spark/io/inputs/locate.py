"""Find what an INPUT names, and its format."""

import os
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.connect import is_connect
from ddmafs_spark.io.folder import open_folder

_FORMATS = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".csv": "csv",
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".txt", ".text", ".md", ".html", ".htm"), "text"),
}
# Hadoop picks the codec by these endings, in lower case alone.
_COMPRESSED = (".gz", ".bz2", ".zst", ".deflate", ".snappy", ".lz4")
_UNREAD = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "Save the sheet as CSV UTF-8."),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".xz", ".7z", ".rar"), "Unpack it, or compress each file with gzip."),
    **dict.fromkeys((".gz", ".bz2"), "Write that ending in lower case."),
    **dict.fromkeys((".pdf", ".doc", ".docx"), "Save its text as a .txt file."),
}
_NAME_PART = r"(?:[\w-]+|`[^`]+`)"
_TABLE_NAME = re.compile(rf"{_NAME_PART}(?:\.{_NAME_PART}){{0,2}}")
_GLOB = re.compile(r"[*?\[{]")
_PARTITIONS_AND_GLOBS = re.compile(r"(?<=[^/:])(/[^/]*[=*?][^/]*)+/?$")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:/")


@dataclass(frozen=True)
class Place:
    """An input that exists. `target` is what Spark's reader of that format takes; `files` are decoded URIs."""

    format: str
    target: str
    files: tuple[str, ...] = ()

    @property
    def is_partitioned(self) -> bool:
        """Whether the files lie in folders such as day=2024-05-01/. Spark reads no other subfolder unless told to."""
        return all("=" in file.split("/")[-2] for file in self.files)


def needs_delta(path: str) -> bool:
    """Guess, without Spark, whether reading `path` may need Delta's jars."""
    if _SCHEME.match(path) and not path.startswith("file:"):
        return True
    return needs_catalog(path) or open_folder(path, None).exists("_delta_log")


def needs_catalog(path: str) -> bool:
    """Guess, without Spark, whether `path` is the name of a table."""
    return _may_be_table(path) and _extension(path) not in (*_FORMATS, *_UNREAD)


def locate(spark: SparkSession, source: Source) -> Place:
    """Find the source's table or files. This runs no Spark job, unless there are many folders to list."""
    path, chosen = source.path, source.input_format
    if not path.strip():
        raise UserError(f"The input {source.name!r} has no path. Give a path, a glob or a table's name.")
    if chosen == "table" or (chosen in (None, "delta") and _may_be_table(path)):
        if _is_table(spark, path):
            return Place("table", _quoted(path))
        if chosen == "table":
            raise UserError(f"The catalog has no table {path}. Check its name, as in CATALOG.SCHEMA.TABLE.")
    uri, pattern, is_delta = _resolved(spark, path)
    if is_delta and chosen in (None, "delta"):
        return Place("delta", uri)
    # Read as Parquet, a part of a Delta table would bring back rows that were deleted.
    above = _PARTITIONS_AND_GLOBS.sub("", uri)
    if chosen != "parquet" and above != uri and _resolved(spark, above)[2]:
        raise UserError(f"{path} is inside the Delta table {above}. Give that, and select rows with --where.")
    files = _files(spark, pattern)
    if files is None:
        table = ", and the catalog has no such table" if _may_be_table(path) else ""
        raise UserError(f"No file or folder matches {path}{table}. Check the spelling.")
    if chosen == "delta":
        raise UserError(f"{path} is not a Delta table: it has no _delta_log. Check the path and --input-format.")
    if not files:
        raise UserError(f"{path} has no file to read. Spark skips names that start with _ or a dot; rename any such.")
    return Place(chosen or _format(files, source, is_glob=uri == pattern and bool(_GLOB.search(uri))), pattern, files)


def _may_be_table(path: str) -> bool:
    return bool(_TABLE_NAME.fullmatch(path)) and not os.path.exists(path)


def _quoted(name: str) -> str:
    return ".".join(f"`{part.strip('`')}`" for part in re.findall(_NAME_PART, name))


def _is_table(spark: SparkSession, name: str) -> bool:
    try:
        return bool(_TABLE_NAME.fullmatch(name)) and spark.catalog.tableExists(_quoted(name))
    except AnalysisException:
        return False


def _resolved(spark: SparkSession, path: str) -> tuple[str, str, bool]:
    """The full path, the same as a pattern, and whether it is a Delta table. A name that exists is no glob."""
    on_connect = is_connect(spark)
    if not (on_connect and _SCHEME.match(path)):
        folder = open_folder(path, spark)
        if folder.exists():
            return folder.uri, folder.pattern, not folder.is_file() and folder.exists("_delta_log")
        path = folder.uri
    # A Connect server may see files that this process does not.
    return path, path, on_connect and not _GLOB.search(path) and _files(spark, path + "/_delta_log") is not None


def _files(spark: SparkSession, pattern: str) -> tuple[str, ...] | None:
    try:
        listing = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)
        return tuple(sorted(map(unquote, listing.inputFiles())))
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return None
        raise


def _extension(file: str) -> str:
    stem, last = posixpath.splitext(file)
    extension = (posixpath.splitext(stem)[1] if last in _COMPRESSED else last).lower()
    # What follows a dot in a name such as report.2024 is no extension.
    return "" if extension[1:].isdigit() else extension


def _format(files: tuple[str, ...], source: Source, is_glob: bool) -> str:
    is_single = len(files) == 1 and not is_glob and files[0].endswith("/" + posixpath.basename(source.path))
    examples = {_format_of(file, source, is_single): posixpath.basename(file) for file in files}
    if len(examples) > 1:
        raise UserError(
            f"{source.path} holds files of several formats, such as {' and '.join(sorted(examples.values()))}. "
            f"Pick one with a glob, such as '*{_extension(max(files, key=_extension))}' in that folder."
        )
    (found,) = examples
    if found != "text":
        return found
    by_spark = all(posixpath.basename(file).startswith("part-") for file in files)
    return "lines" if is_single or by_spark or (is_glob and not source.is_long) else "files"


def _format_of(file: str, source: Source, is_single: bool) -> str:
    extension, name = _extension(file), posixpath.basename(file)
    if extension in _UNREAD:
        raise UserError(f"{name} cannot be read as it is. {_UNREAD[extension]}")
    found = _FORMATS.get(extension, "text" if not extension and not is_single else None)
    if source.delimiter and found in ("text", None):
        return "csv"
    if found is None:
        raise UserError(
            f"The name of {name} does not tell its format. Give --input-format: parquet, json, csv, tsv, "
            "lines (one document a line) or files (one document a file)."
        )
    return found


def partition_values(file: str) -> dict[str, str]:
    """The columns that a file's folders stand for, as in day=2024-05-01/."""
    return {name: unquote(value) for name, value in re.findall(r"/(\w+)=([^/]*)(?=/)", file)}
