"""Input rows from plain Python strings."""

from collections.abc import Iterable

import pyarrow as pa

from ddmafs_spark.errors import UserError

INPUT = pa.schema(
    [
        ("id", pa.string()),
        ("source", pa.string()),
        ("text", pa.string()),
        ("tokens", pa.list_(pa.string())),
        ("language", pa.string()),
        ("time", pa.timestamp("us", "UTC")),
        ("pin", pa.string()),
    ]
)
# Only a source with --vector-col has this column.
VECTOR = pa.field("vector", pa.list_(pa.float32()))


def input_table(source: str, texts: Iterable[str | None], **columns: Iterable[object]) -> pa.Table:
    """Rows as the readers give them. `columns` are others of `INPUT`, or `vector`; without ids, rows are numbered."""
    if isinstance(texts, str | bytes):
        raise UserError("Expected a list of texts, but got one string. Put it in a list.")
    try:
        text = pa.array(_listed(texts), pa.string(), from_pandas=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise UserError(f"Each text must be a string or None ({error}).") from error
    given = {"id": map(str, range(len(text))), "source": [source] * len(text), **columns}
    schema = INPUT.append(VECTOR) if VECTOR.name in given else INPUT
    arrays = {"text": text, **{name: _column(values, schema.field(name)) for name, values in given.items()}}
    if len(arrays.get(VECTOR.name, text)) != len(text):
        raise UserError(f"There are {len(text):,} texts, but {len(arrays[VECTOR.name]):,} vectors.")
    return pa.table([arrays.get(one.name, pa.nulls(len(text), one.type)) for one in schema], schema=schema)


def _column(values: Iterable[object], field: pa.Field) -> pa.Array:
    try:
        return pa.array(_listed(values), field.type, from_pandas=True)
    except pa.ArrowException as error:
        raise UserError(f"Each {field.name} must be a {field.type} or None ({error}).") from error


def _listed(values: Iterable[object]) -> list[object]:
    return values.to_pylist() if isinstance(values, pa.Array | pa.ChunkedArray) else list(values)
