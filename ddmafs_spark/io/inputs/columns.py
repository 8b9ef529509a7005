"""Find the columns that the settings name."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from ddmafs_spark.config.fields import flag
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.names import listed, simplified


@dataclass(frozen=True)
class Found:
    """A column or a nested field: the names that lead to it, as the input spells them, and its type."""

    path: tuple[str, ...]
    type: DataType
    is_in_list: bool = False

    @property
    def name(self) -> str:
        """The path as users type it."""
        return ".".join(self.path)

    @property
    def column(self) -> Column:
        """The expression that selects it."""
        return F.col(".".join("`" + part.replace("`", "``") + "`" for part in self.path))


def find(kind: DataType, name: str) -> Found | None:
    """Look up `Text` or `data.text`. A column whose own name has a dot comes before a nested one."""
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType):
        inner = find(kind.elementType, name)
        return inner and Found(inner.path, ArrayType(inner.type), is_in_list=True)
    if isinstance(kind, MapType):
        return Found((name,), kind.valueType)
    if not isinstance(kind, StructType):
        return None
    if field := _field(kind, name):
        return Found((field.name,), field.dataType)
    first, _, rest = name.partition(".")
    if rest and (field := _field(kind, first)) and (inner := find(field.dataType, rest)):
        return Found((field.name, *inner.path), inner.type, inner.is_in_list)
    return None


def _field(struct: StructType, name: str) -> StructField | None:
    alike = [field for field in struct if simplified(field.name) == simplified(name.strip("`"))]
    return min(alike, key=lambda field: field.name != name, default=None)


def require(schema: StructType, name: str, setting: str, subject: str) -> Found:
    """Look up the column that `setting` names, or say which ones there are."""
    if found := find(schema, name):
        return found
    raise UserError(
        f"{subject} has no column {name!r}. Its columns are: {column_names(schema)}. Pick one with {flag(setting)}."
    )


def wrong_type(found: Found, setting: str, wanted: str) -> UserError:
    """The error for a column that cannot serve."""
    kind = found.type.simpleString()
    fields = f", such as {found.name}.{found.type.names[0]}" if isinstance(found.type, StructType) else ""
    return UserError(
        f"The column {found.name!r} is of type {kind[:80]}, but {flag(setting)} needs {wanted}. Pick another{fields}."
    )


def column_names(schema: StructType) -> str:
    """The columns, and after them the fields one level down, for a message."""
    return listed([*schema.names, *_nested_names(schema)])


def _nested_names(schema: StructType) -> Iterator[str]:
    for field in schema:
        kind = field.dataType.elementType if isinstance(field.dataType, ArrayType) else field.dataType
        if isinstance(kind, StructType):
            yield from (f"{field.name}.{inner}" for inner in kind.names)
