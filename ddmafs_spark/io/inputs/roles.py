"""Which of an input's columns is the text, the id and so on. The schema alone settles this, for tables and Spark."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import types

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.lookup import Found, find, require, wrong_type
from ddmafs_spark.io.inputs.names import simplified
from ddmafs_spark.io.inputs.time_forms import from_pattern
from ddmafs_spark.io.inputs.times import is_pattern
from ddmafs_spark.io.inputs.values import ML_VECTOR

# The columns of assignments/, which kept columns stand beside.
_OUTPUT_COLUMNS = ("id", "source", "cluster", "probability", "score", "status", "run_id")


@dataclass(frozen=True)
class Roles:
    """The columns that a source uses, each of a type that can serve. `kept` has them by their names in the output."""

    text: Found
    id: Found | None
    time: Found | None
    language: Found | None
    pin: Found | None
    by: Found | None
    vector: Found | None
    kept: dict[str, Found]

    @property
    def has_written_times(self) -> bool:
        """Whether the times are text or numbers, which have yet to be read."""
        return self.time is not None and not types.is_temporal(self.time.type)


def roles_of(schema: pa.Schema, source: Source, subject: str) -> Roles:
    """Find the source's columns, or say which is missing or unfit."""

    def column(
        setting: str, fits: Callable[[pa.DataType], bool] = is_flat, wanted: str = "text or numbers"
    ) -> Found | None:
        name = getattr(source, setting)
        found = require(schema, name, setting, subject) if name else find(schema, "id") if setting == "id_col" else None
        if found and not fits(found.type):
            raise wrong_type(found, setting, wanted)
        return found

    if is_pattern(source.time_format):
        from_pattern(source.time_format)
    return Roles(
        _text(require(schema, source.text_col, "text_col", subject)),
        column("id_col"),
        column("time_col", _may_be_time, "times, dates, numbers or text"),
        column("language_col"),
        column("pin_col"),
        column("by"),
        column("vector_col", _may_be_vector, "a list of numbers in each row"),
        _kept(schema, source.keep_cols, subject),
    )


def is_flat(kind: pa.DataType) -> bool:
    """Whether a column holds one value in each row."""
    return not types.is_nested(kind)


def _is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_null(kind)


def _is_number(kind: pa.DataType) -> bool:
    return types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)


def _may_be_time(kind: pa.DataType) -> bool:
    return _is_text(kind) or _is_number(kind) or types.is_timestamp(kind) or types.is_date(kind)


def _may_be_vector(kind: pa.DataType) -> bool:
    if types.is_struct(kind):
        return sorted(field.name for field in kind) == sorted(ML_VECTOR)
    return _is_number(kind.value_type) or types.is_null(kind.value_type) if types.is_list(kind) else _is_text(kind)


def _text(found: Found) -> Found:
    if found.is_in_list:
        raise UserError(
            f"--text-col {found.name} is inside a list, so its values could be documents or tokens. "
            "Give each document a row of its own, or give the tokens a column that is an array of strings."
        )
    kind = found.type
    if not (types.is_binary(kind) or _is_text(kind.value_type if types.is_list(kind) else kind)):
        raise wrong_type(found, "text_col", "text or an array of strings")
    return found


def _kept(schema: pa.Schema, names: tuple[str, ...], subject: str) -> dict[str, Found]:
    kept: dict[str, Found] = {}
    for name in dict.fromkeys(names):
        alias = name.replace("`", "").replace(".", "_")
        if simplified(alias) in _OUTPUT_COLUMNS:
            raise UserError(
                f"--keep-cols cannot keep {name!r}: the assignments have a column of that name, among "
                f"{', '.join(_OUTPUT_COLUMNS)}. Leave it out, or rename it in the input."
            )
        if simplified(alias) in map(simplified, kept):
            raise UserError(f"--keep-cols would give two columns called {alias!r}. Leave one out.")
        kept[alias] = require(schema, name, "keep_cols", subject)
    return kept
