"""Columns as Spark expressions. What takes more than a cast is done by the functions of `io.inputs`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructType, TimestampType, UserDefinedType

from ddmafs_spark.config.source import Source
from ddmafs_spark.io.inputs import lookup
from ddmafs_spark.io.inputs.lookup import Found
from ddmafs_spark.io.inputs.roles import is_flat, roles_of
from ddmafs_spark.io.inputs.standard import standard_columns
from ddmafs_spark.io.inputs.values import EXACT_BELOW, TIME, VECTOR, as_vectors


def arrow_schema(schema: StructType) -> pa.Schema:
    """A DataFrame's columns in Arrow's types, in which they are looked up."""
    return pa.schema([(field.name, _arrow_type(field.dataType)) for field in schema])


def _arrow_type(kind: DataType) -> pa.DataType:
    if isinstance(kind, UserDefinedType):
        return _arrow_type(kind.sqlType())
    if isinstance(kind, StructType):
        return pa.struct(arrow_schema(kind))
    if isinstance(kind, ArrayType):
        return pa.list_(_arrow_type(kind.elementType))
    if isinstance(kind, MapType):
        return pa.map_(_arrow_type(kind.keyType), _arrow_type(kind.valueType))
    if isinstance(kind, TimestampType):
        return TIME
    try:
        return pa.string() if isinstance(kind, StringType) else to_arrow_type(kind)
    except TypeError:
        # Such as varchar or an interval, which Spark can cast to a string.
        return pa.string()


def find(schema: StructType, name: str) -> Found | None:
    """Look up a column or a nested field, whatever its letter case."""
    return lookup.find(arrow_schema(schema), name)


def require(schema: StructType, name: str, setting: str, subject: str) -> Found:
    """Look up the column that `setting` names, or say which ones there are."""
    return lookup.require(arrow_schema(schema), name, setting, subject)


def named(*path: str) -> Column:
    """The column or field of exactly this name, whatever marks it has."""
    return F.col(".".join("`" + name.replace("`", "``") + "`" for name in path))


def column(found: Found) -> Column:
    """The expression that selects what was found."""
    return named(*found.path)


def through_arrow(
    values: Column, given: pa.DataType, convert: Callable[[pa.ChunkedArray], pa.ChunkedArray], kind: pa.DataType
) -> Column:
    """Convert a column of strings or bytes with a function on Arrow arrays."""

    def on_series(series: pd.Series) -> pd.Series:
        converted = convert(pa.chunked_array([pa.array(series, given)]))
        return converted.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    return F.pandas_udf(on_series, from_arrow_type(kind))(values)  # type: ignore[call-overload]


def as_text(found: Found, setting: str) -> Column:
    """A column of ids, names or codes as strings, with null for a blank, as `values.as_text` gives it."""
    if not is_flat(found.type):
        raise lookup.wrong_type(found, setting, "text or numbers")
    values = column(found)
    if pa.types.is_binary(found.type):
        return F.lower(F.hex(values))
    if pa.types.is_timestamp(found.type) and found.type.tz:
        return F.to_utc_timestamp(values, F.current_timezone()).cast("string")
    text = values.cast("string")
    if found.type in EXACT_BELOW:
        is_whole = (F.abs(values) < EXACT_BELOW[found.type]) & (values % 1 == 0)
        return F.when(is_whole, values.cast("long").cast("string")).when(~F.isnan(values), text)
    return F.when(F.trim(text) != "", text)


def row_columns(schema: StructType, source: Source, subject: str) -> dict[str, Column]:
    """The standard columns as expressions, with no pass over the data."""
    # An `id` of any type may stand in the rows, since it is not read here.
    readable = [field for field in arrow_schema(schema) if field.name.lower() != "id" or is_flat(field.type)]
    return standard_columns(Expressions(), roles_of(pa.schema(readable), source, subject), source)


class Expressions:
    """The `Operations` on a DataFrame's columns."""

    def constant(self, value: Any, kind: pa.DataType) -> Column:
        return F.lit(value).cast(from_arrow_type(kind))

    def values(self, found: Found, kind: pa.DataType | None = None) -> Column:
        return column(found).cast(from_arrow_type(kind)) if kind else column(found)

    def text(self, found: Found) -> Column:
        return as_text(found, "")

    def trimmed(self, strings: Column) -> Column:
        return F.trim(strings)

    def without(self, strings: Column, pattern: str) -> Column:
        return F.when(~strings.rlike(pattern), strings)

    def joined(self, columns: Sequence[Column]) -> Column:
        return F.concat_ws(" ", *columns)

    def converted(self, found: Found, convert: Callable[[pa.ChunkedArray], pa.ChunkedArray], kind: pa.DataType) -> Any:
        return through_arrow(column(found), found.type, convert, kind)

    def times(self, found: Found) -> Column:
        if getattr(found.type, "tz", None):
            return column(found)
        # A cast would take it to be in the session's zone.
        return F.try_to_timestamp(F.concat(column(found).cast("timestamp_ntz").cast("string"), F.lit("Z")))

    def vectors(self, found: Found) -> Column:
        if pa.types.is_string(found.type):
            return self.converted(found, functools.partial(as_vectors, name=found.name), VECTOR)
        if not pa.types.is_struct(found.type):
            return self.values(found, VECTOR)
        # Spark ML's own vector_to_array fails on a null.
        parts = F.unwrap_udt(column(found))
        sparse = F.map_from_arrays(parts["indices"], parts["values"])
        dense = F.transform(
            F.sequence(F.lit(0), parts["size"] - 1), lambda at: F.coalesce(F.try_element_at(sparse, at), F.lit(0.0))
        )
        return F.when(parts["indices"].isNull(), parts["values"]).otherwise(dense).cast("array<float>")

    def struct(self, fields: Mapping[str, Column]) -> Column:
        return F.struct(*(values.alias(name) for name, values in fields.items()))
