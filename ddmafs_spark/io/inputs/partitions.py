"""Columns that the names of folders stand for, as in day=2024-05-01/."""

import contextlib
import re
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa

_FOLDER = re.compile(r"/([^/=]+)=([^/]*)(?=/)")
_LAST_FOLDERS = re.compile(r"(/[^/=]+=[^/]*)+/[^/]*$")
_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_values(file: str) -> dict[str, str | None]:
    """The value that each of a file's folders gives its column."""
    return {unquote(name): None if value == _NULL else unquote(value) for name, value in _FOLDER.findall(file)}


def table_root(files: Sequence[str]) -> str | None:
    """The folder above the partitions, if the files lie in the partitions of one table, as Spark requires."""
    splits = [
        (file[: found.start()], *partition_values(found[0])) if (found := _LAST_FOLDERS.search(file)) else None
        for file in files
    ]
    return splits[0][0] if splits[0] and len(set(splits)) == 1 else None


def partition_fields(files: Sequence[str], file_format: str) -> list[pa.Field]:
    """The columns, each of the narrowest type that holds its values. Beside the strings of CSV, they are strings."""
    root = table_root(files) if file_format == "parquet" else ""
    if root is None or file_format in ("lines", "files"):
        return []
    folders = [
        partition_values(folder[len(root) :] + "/") for folder in sorted({one.rpartition("/")[0] for one in files})
    ]
    columns = {
        name: [one.get(name) for one in folders] for name in dict.fromkeys(name for one in folders for name in one)
    }
    is_typed = file_format in ("parquet", "json")
    return [pa.field(name, _narrowest(values) if is_typed else pa.string()) for name, values in columns.items()]


def _narrowest(values: list[str | None]) -> pa.DataType:
    if all(
        re.fullmatch(r"-?\d{1,18}(\.\d+)?|\d{4}-\d\d-\d\d", value, re.ASCII) for value in values if value is not None
    ):
        for kind in (pa.int32(), pa.int64(), pa.float64(), pa.date32()):
            with contextlib.suppress(pa.ArrowInvalid):
                return pa.array(values, pa.string()).cast(kind).type
    return pa.string()
