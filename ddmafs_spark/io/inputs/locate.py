"""What an INPUT names, as far as that can be told without Spark."""

import glob
import os
import re
from collections.abc import Iterator

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import is_remote
from ddmafs_spark.io.inputs.decoding import CODECS
from ddmafs_spark.io.inputs.formats import FORMATS, GLOB, HADOOP_CODECS, UNREAD, extension, is_hidden

NAME_PART = r"(?:[\w-]+|`[^`]+`)"

_TABLE_NAME = re.compile(rf"{NAME_PART}(?:\.{NAME_PART}){{0,2}}")
_PARTITIONS_AND_GLOBS = re.compile(r"(?<=[^/:])(/[^/]*[=*?][^/]*)+/?$")
# Text is about this many times as large once it is unpacked.
_PACKING = 5


def spark_reason(source: Source) -> str | None:
    """Why only Spark can read a source, as a clause, or None if `read_local` can."""
    path = source.path
    if source.input_format == "table" or (source.input_format in (None, "delta") and needs_catalog(path)):
        return f"{path} is no file or folder, so it is taken for a catalog table"
    if is_remote(path):
        return f"{path} is a remote path"
    if source.input_format == "delta" or (source.input_format is None and needs_delta(path)):
        return f"{path} is a Delta table"
    if source.where:
        return "--where is Spark SQL"
    # Only this log tells which of the files of a streaming query were committed.
    if os.path.isdir(os.path.join(_local(path), "_spark_metadata")):
        return f"{path} is the output of a streaming query"
    framed = next((file for file in _files(path) if file.endswith(HADOOP_CODECS)), None)
    return framed and f"{framed} is packed with a codec that only Hadoop has"


def input_bytes(source: Source) -> int:
    """About how large a local input is once it is unpacked. What only Spark can find counts as nothing."""
    packed = (*CODECS, ".zip", ".xlsx", ".parquet", ".parq", ".pq")
    files = [] if is_remote(source.path) else filter(os.path.exists, _files(source.path))
    return sum(os.path.getsize(file) * (_PACKING if file.lower().endswith(packed) else 1) for file in files)


def needs_delta(path: str) -> bool:
    """Guess whether reading `path` may need Delta's jars."""
    return is_remote(path) or needs_catalog(path) or os.path.exists(os.path.join(_local(path), "_delta_log"))


def needs_catalog(path: str) -> bool:
    """Guess whether `path` is the name of a table."""
    return may_be_table(path) and extension(path) not in (*FORMATS, *UNREAD) and not path.endswith(tuple(CODECS))


def may_be_table(path: str) -> bool:
    """Whether `path` is spelled as a table's name is, and is no local file's."""
    return bool(_TABLE_NAME.fullmatch(path)) and not os.path.exists(path)


def folder_above(path: str) -> str:
    """The path without the partitions and globs that it ends in."""
    return _PARTITIONS_AND_GLOBS.sub("", path)


def inside_delta(path: str, table: str) -> UserError:
    """The error for a part of a Delta table. Read as Parquet, it would bring back rows that were deleted."""
    return UserError(f"{path} is inside the Delta table {table}. Give that, and select rows with --where.")


def check_found(source: Source, files: list[str] | None) -> list[str]:
    """Refuse a path that matches nothing, which None stands for, or no file."""
    path = source.path
    if not path.strip():
        raise UserError(f"The input {source.name!r} has no path. Give a path, a glob or a table's name.")
    if files is None:
        raise UserError(f"No file or folder matches {path}. Check the spelling.")
    if not files:
        raise UserError(f"{path} has no file to read. Names that start with _ or a dot are skipped; rename any such.")
    return files


def local_files(source: Source) -> tuple[list[str], str]:
    """The files of a local input, in order, and whether it is a file, a folder or a glob."""
    path = _local(source.path)
    files = check_found(source, _files(source.path) if source.path.strip() and _matches(path) else None)
    if pipe := next((file for file in files if os.path.exists(file) and not os.path.isfile(file)), None):
        raise UserError(f"{pipe} is a pipe or a device, which cannot be read twice. Save its content to a file.")
    above = folder_above(path)
    if source.input_format != "parquet" and above != path and needs_delta(above):
        raise inside_delta(source.path, above)
    return files, "file" if os.path.isfile(path) else "folder" if os.path.isdir(path) else "glob"


def _local(path: str) -> str:
    return os.path.abspath(os.path.expanduser(re.sub("^file:/+", "/", path))).replace(os.sep, "/")


def _files(path: str) -> list[str]:
    found = (file for match in _matches(_local(path)) for file in _below(match)) if path.strip() else ()
    return sorted({file.replace(os.sep, "/") for file in found})


def _matches(path: str) -> list[str]:
    """Expand a glob as Hadoop does, with {a,b} and [^a]. A name that exists is no glob."""
    if os.path.lexists(path) or not GLOB.search(path):
        return [path] if os.path.lexists(path) else []
    if choice := re.search(r"\{([^{}]*)\}", path):
        return [
            one
            for word in choice[1].split(",")
            for one in _matches(path[: choice.start()] + word + path[choice.end() :])
        ]
    return glob.glob(
        re.sub(r"\\(.)", lambda escaped: glob.escape(escaped[1]), path.replace("[^", "[!")), recursive="/**/" in path
    )


def _below(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield from () if is_hidden(os.path.basename(path)) else (path,)
        return

    def refuse(error: OSError) -> None:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}.")

    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not is_hidden(name)]
        yield from (os.path.join(folder, name) for name in names if not is_hidden(name))
