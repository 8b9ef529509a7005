"""The standard columns as Spark expressions. What takes more than a cast is done by the functions of `io.inputs`."""

import functools
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructType, TimestampType, UserDefinedType

from ddmafs_spark.config.source import Source
from ddmafs_spark.io.inputs import lookup
from ddmafs_spark.io.inputs.lookup import Found
from ddmafs_spark.io.inputs.roles import Roles, is_flat, roles_of
from ddmafs_spark.io.inputs.values import EXACT_BELOW, TIME, VECTOR, as_vectors, decoded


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


def column(found: Found | str) -> Column:
    """The expression that selects what was found, or the top-level column of a name."""
    path = (found,) if isinstance(found, str) else found.path
    return F.col(".".join("`" + part.replace("`", "``") + "`" for part in path))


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


def label(found: Found | None) -> Column:
    """A column as trimmed strings, or nulls if there is none."""
    return F.trim(as_text(found, "")) if found else F.lit(None).cast("string")


def row_columns(schema: StructType, source: Source, subject: str) -> dict[str, Column]:
    """The standard columns as expressions, with no pass over the data. So `id` and `time` are still null."""
    # An `id` of any type may stand in the rows, since it is not read here.
    readable = [field for field in arrow_schema(schema) if field.name.lower() != "id" or is_flat(field.type)]
    return standard_columns(roles_of(pa.schema(readable), source, subject), source)


def standard_columns(roles: Roles, source: Source) -> dict[str, Column]:
    """`row_columns`, for roles that are known."""
    text, is_tokens = column(roles.text), pa.types.is_list(roles.text.type)
    if pa.types.is_binary(roles.text.type):
        decode = functools.partial(decoded, encoding=source.encoding, name=f"The column {roles.text.name!r}")
        text = through_arrow(text, pa.binary(), decode, pa.string())
    columns = {
        "id": label(None),
        "source": F.lit(source.name),
        "text": label(None) if is_tokens else text.cast("string"),
        "tokens": (text if is_tokens else F.lit(None)).cast("array<string>"),
        "language": label(roles.language),
        "time": F.lit(None).cast("timestamp"),
        "pin": label(roles.pin),
    }
    if roles.kept:
        kept = {name: label(None) if pa.types.is_null(one.type) else column(one) for name, one in roles.kept.items()}
        columns["kept"] = F.struct(*(values.alias(name) for name, values in kept.items()))
    if roles.by:
        columns["by"] = label(roles.by)
    if roles.vector:
        columns["vector"] = _vectors(roles.vector)
    return columns


def _vectors(found: Found) -> Column:
    if pa.types.is_string(found.type):
        return through_arrow(column(found), pa.string(), functools.partial(as_vectors, name=found.name), VECTOR)
    if not pa.types.is_struct(found.type):
        return column(found).cast("array<float>")
    # Spark ML's own vector_to_array fails on a null.
    parts = F.unwrap_udt(column(found))
    sparse = F.map_from_arrays(parts["indices"], parts["values"])
    dense = F.transform(
        F.sequence(F.lit(0), parts["size"] - 1), lambda at: F.coalesce(F.try_element_at(sparse, at), F.lit(0.0))
    )
    return F.when(parts["indices"].isNull(), parts["values"]).otherwise(dense).cast("array<float>")
