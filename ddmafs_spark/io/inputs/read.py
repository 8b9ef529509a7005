"""From a local path or glob to standard rows, with no Spark."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

import pyarrow as pa

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.arrow_input import LocalInput, standardise_table
from ddmafs_spark.io.inputs.contents import (
    check_agreement,
    common_schema,
    conformed,
    partition_fields,
    schemas_by_file,
    summarised,
    with_partitions,
)
from ddmafs_spark.io.inputs.files import read_chosen, start_of
from ddmafs_spark.io.inputs.formats import choose, without_columns
from ddmafs_spark.io.inputs.locate import local_files, spark_reason
from ddmafs_spark.io.inputs.lookup import simplified
from ddmafs_spark.io.inputs.reading import Reading


def read_local(source: Source) -> LocalInput:
    """Read and check one input. Its rows come in the order of the files' names, and of the rows in each."""
    table, reading = _read(source, uses_all=False)
    found = standardise_table(table, without_columns(reading.formats, source))
    record = {"path": source.path, "format": reading.format, **found.record}
    return LocalInput(found.table, record, [*summarised(reading.warnings), *found.warnings])


def read_columns(source: Source) -> pa.Table:
    """All the columns of a local input, as its files have them. A header is the row that names the `text_col`."""
    return _read(source, uses_all=True)[0]


def _read(source: Source, uses_all: bool) -> tuple[pa.Table, Reading]:
    if reason := spark_reason(source):
        raise UserError(f"Spark is needed, because {reason}.")
    files, kind = local_files(source)
    chosen = choose(files, source, kind, partial(start_of, _opened, source.encoding))
    reading = Reading(source, chosen.format, uses_all=uses_all, warnings=list(chosen.warnings))
    pieces = list(read_chosen(chosen, reading, _opened))
    schemas = schemas_by_file((file, table.schema) for file, table in pieces)
    common, partitions = common_schema(schemas, source), partition_fields(chosen.files, chosen.format)
    reading.warnings += check_agreement(schemas, common, source)
    if "parquet" not in reading.formats and any(_differs(table.schema, common) for _, table in pieces):
        # How a JSON value is written as a string cannot be told from its Arrow value.
        pieces.clear()
        pieces.extend(read_chosen(chosen, replace(reading, schema=common), _opened))
    try:
        common = _common_to_parquet(schemas.values(), common) if "parquet" in reading.formats else common
        schema = with_partitions(common, partitions)
        return pa.concat_tables(conformed(file, table, schema, partitions) for file, table in pieces), reading
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise UserError(
            f"The files of {source.path} disagree on a column's type ({error}). Save them all with the same one."
        ) from error


@contextmanager
def _opened(file: str) -> Iterator[IO[bytes]]:
    try:
        with open(file, "rb") as stream:
            yield stream
    except OSError as error:
        raise UserError(f"{file} cannot be read: {error.strerror or error}.") from error


def _differs(schema: pa.Schema, common: pa.Schema) -> bool:
    types = {simplified(field.name): field.type for field in common}
    return any(field.type not in (types[simplified(field.name)], pa.null()) for field in schema)


def _common_to_parquet(schemas: Iterable[pa.Schema], common: pa.Schema) -> pa.Schema:
    """Parquet has types of its own, which are widened where that loses nothing, and never made strings."""
    names = {simplified(name): name for name in common.names}
    renamed = [
        pa.schema({names[simplified(one.name)]: one.type for one in schema}) for schema in dict.fromkeys(schemas)
    ]
    return pa.unify_schemas(renamed, promote_options="permissive")
