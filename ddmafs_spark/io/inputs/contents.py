"""Make one table of the files of an input, whose columns are matched by name or given by their folders."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import unquote

import pyarrow as pa

from ddmafs_spark.config.fields import flag
from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.json_columns import common_fields
from ddmafs_spark.io.inputs.lookup import Found, column_names, find, record_type, simplified
from ddmafs_spark.io.inputs.reading import named_columns
from ddmafs_spark.io.inputs.twitter import tweets_of, unwrap_tweets, wrapper_of
from ddmafs_spark.io.inputs.values import plain_type

_MOST_WARNINGS, _MOST_OF_A_KIND = 10, 3
# A folder such as day=2024-05-01/ is a partition, and stands for a column.
_FOLDER = re.compile(r"/([^/=]+)=([^/]*)(?=/)")
_LAST_FOLDERS = re.compile(r"(/[^/=]+=[^/]*)+/[^/]*$")
_NULL = "__HIVE_DEFAULT_PARTITION__"


def schemas_by_file(pieces: Iterable[tuple[str, pa.Schema]]) -> dict[str, pa.Schema]:
    """Each file's columns, from those of its pieces."""
    schemas: dict[str, pa.Schema] = {}
    for file, schema in pieces:
        known = schemas.setdefault(file, schema)
        if known != schema:
            schemas[file] = pa.schema(common_fields([*known, *schema]))
    return dict(sorted(schemas.items()))


def common_schema(schemas: Mapping[str, pa.Schema], source: Source) -> pa.Schema:
    """The columns of all the files."""
    if not schemas:
        raise UserError(f"{source.path} is empty. Export it again.")
    fields = common_fields(field for schema in dict.fromkeys(schemas.values()) for field in schema)
    return pa.schema([one.with_type(plain_type(one.type)) for one in fields])


def _partition_values(file: str) -> dict[str, str | None]:
    """The value that each of a file's folders gives its column."""
    return {unquote(name): None if value == _NULL else unquote(value) for name, value in _FOLDER.findall(file)}


def table_root(files: Sequence[str]) -> str | None:
    """The folder above the partitions, if the files lie in the partitions of one table, as Spark requires."""
    splits = [
        (file[: found.start()], *_partition_values(found[0])) if (found := _LAST_FOLDERS.search(file)) else None
        for file in files
    ]
    return splits[0][0] if splits[0] and len(set(splits)) == 1 else None


def partition_fields(files: Sequence[str], file_format: str) -> list[pa.Field]:
    """The columns, each of the narrowest type that holds its values. Beside the strings of CSV, they are strings."""
    root = table_root(files) if file_format == "parquet" else ""
    if root is None or file_format in ("lines", "files"):
        return []
    folders = [
        _partition_values(folder[len(root) :] + "/") for folder in sorted({one.rpartition("/")[0] for one in files})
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


def with_partitions(schema: pa.Schema, partitions: Sequence[pa.Field]) -> pa.Schema:
    """Add the folders' columns that the files do not have themselves."""
    return pa.schema([*schema, *(field for field in partitions if not find(schema, field.name))])


def conformed(file: str, table: pa.Table, schema: pa.Schema, partitions: Sequence[pa.Field]) -> pa.Table:
    """A piece of a file in the schema of them all. A column that it lacks is null, or has the value of its folder."""
    own = {simplified(name): column for name, column in zip(table.column_names, table.columns, strict=True)}
    folders = _partition_values(file)
    for field in partitions:
        if (key := simplified(field.name)) not in own or own[key].null_count == len(table):
            own[key] = pa.repeat(pa.scalar(folders.get(field.name), pa.string()), len(table)).cast(field.type)
    columns = [own.get(simplified(field.name), pa.nulls(len(table))).cast(field.type) for field in schema]
    return pa.table(columns, schema=schema)


def check_agreement(schemas: Mapping[str, pa.Schema], common: pa.Schema, source: Source) -> list[str]:
    """Refuse a file that has the text or the id under another name than the others. Warn of one that lacks a column."""
    first_with = {schema: file for file, schema in reversed(list(schemas.items()))}
    if len(first_with) < 2:
        return []
    wrapper = wrapper_of(common, source.text_col)
    read = {file: _as_read(schema, wrapper, common, source) for schema, file in first_with.items()}
    views = {file: view for file in sorted(read) if (view := read[file]) is not None}
    warnings = []
    for setting, name in [*named_columns(source).items(), *(("keep_cols", name) for name in source.keep_cols)]:
        having = [file for file, view in views.items() if find(view, name)]
        known = {simplified(column) for file in having for column in views[file].names}
        for file in (file for file in views if having and file not in having):
            cause = f"{file} has no column {name!r}, which {having[0]} has."
            if setting in ("text_col", "id_col") and not known.issuperset(map(simplified, views[file].names)):
                raise UserError(
                    f"{cause} Its columns are: {column_names(schemas[file])}. Rename the one for {flag(setting)}, or "
                    "leave the file out."
                )
            warnings.append(f"{cause} It is blank in that file's rows.")
    return warnings


def _as_read(schema: pa.Schema, wrapper: Found | None, common: pa.Schema, source: Source) -> pa.Schema | None:
    """A file's columns once tweets are unwrapped, as far as they are in all the files together. None: an empty page."""
    own = find(schema, wrapper.name) if wrapper else None
    if own and not record_type(own.type):
        return None
    if wrapper and not own:
        return pa.schema([(f"{name} (outside {wrapper.name})", pa.null()) for name in schema.names])
    is_unwrapped = wrapper or (tweets_of(common, source.text_col, None) and not wrapper_of(schema, source.text_col))
    return unwrap_tweets(schema.empty_table(), source.text_col).schema if is_unwrapped else schema


def summarised(warnings: Iterable[str]) -> list[str]:
    """A few of each kind of warning about single files, in an order that does not depend on who read which."""
    every = sorted(set(warnings))
    kinds: dict[str, list[str]] = {}
    for warning in every:
        kinds.setdefault(warning.rpartition(". ")[2], []).append(warning)
    shown = [warning for some in kinds.values() for warning in some[:_MOST_OF_A_KIND]][:_MOST_WARNINGS]
    more = len(every) - len(shown)
    return shown + ([f"There are {more:,} more warning(s) about single files."] if more else [])
