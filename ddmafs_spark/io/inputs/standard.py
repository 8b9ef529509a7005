"""Give any DataFrame the columns that the rest of the product expects."""

from dataclasses import dataclass
from typing import Any

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, NullType, StringType, StructType

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.columns import Found, column_names, find, require, wrong_type
from ddmafs_spark.io.inputs.decoding import decoded
from ddmafs_spark.io.inputs.failures import explained, reason
from ddmafs_spark.io.inputs.ids import as_text, id_findings, id_warnings, with_made_up_ids
from ddmafs_spark.io.inputs.names import simplified
from ddmafs_spark.io.inputs.survey import Survey
from ddmafs_spark.io.inputs.times import Times
from ddmafs_spark.io.inputs.tweets import unwrap_tweets

# The columns of assignments/, which kept columns stand beside.
_OUTPUT_COLUMNS = ("id", "source", "cluster", "probability", "score", "status", "run_id")


@dataclass(frozen=True)
class Input:
    """One source's rows, what the run record says of them, and what the user should be told.

    `frame` has id, source, text, tokens, language, time and pin, and the struct `kept` if columns are kept.
    """

    frame: DataFrame
    record: dict[str, Any]
    warnings: list[str]


def standardise(frame: DataFrame, source: Source) -> Input:
    """Select the source's rows and columns, after one pass that checks their ids and times."""
    subject = source.path or f"The {source.name} input"
    with explained(source.path or f"the {source.name} input"):
        frame = _selected(unwrap_tweets(frame, source.text_col), source.where, subject)
        schema = frame.schema
        columns = row_columns(schema, source, subject)
        id_column = require(schema, source.id_col, "id_col", subject) if source.id_col else find(schema, "id")
        ids = as_text(id_column, "id_col") if id_column else None
        times = _times(schema, source, subject)
        frame = times.with_readings(frame) if times else frame
        found = Survey(frame, ids, {**id_findings(ids), **(times.evidence() if times else {})})
        warnings = id_warnings(found, subject)
        if ids is not None:
            columns["id"] = ids
        if times:
            columns["time"] = times.settle(found)
        if missing := found.counts.get("no_time"):
            warnings.append(f"{subject} has {missing:,} row(s) with no time. They are left out of volume over time.")
        frame = frame.select(*(column.alias(name) for name, column in columns.items()))
        if ids is None or found.counts["no_id"]:
            frame = with_made_up_ids(frame, some_have_ids=ids is not None)
    return Input(frame, {"rows": found.rows, "id_column": id_column and id_column.name}, warnings)


def _selected(frame: DataFrame, where: str | None, subject: str) -> DataFrame:
    if not where:
        return frame
    try:
        selected = frame.where(where)
        _ = selected.select(F.lit(1)).schema  # Connect checks a plan only when it is asked for a new schema.
    except (AnalysisException, ParseException) as error:
        raise UserError(
            f"--where {where!r} is not a SQL condition on these rows: {reason(str(error))}. Write one such as "
            f"\"lang = 'en'\". {subject} has the columns: {column_names(frame.schema)}."
        ) from error
    return selected


def row_columns(schema: StructType, source: Source, subject: str) -> dict[str, Column]:
    """The standard columns as expressions, with no pass over the data. So `id` and `time` are still null."""
    nothing = F.lit(None).cast("string")

    def label(name: str | None, setting: str) -> Column:
        return F.trim(as_text(require(schema, name, setting, subject), setting)) if name else nothing

    columns = {
        "id": nothing,
        "source": F.lit(source.name),
        "text": nothing,
        "tokens": F.lit(None).cast("array<string>"),
        **_content(require(schema, source.text_col, "text_col", subject), source.encoding),
        "language": label(source.language_col, "language_col"),
        "time": F.lit(None).cast("timestamp"),
        "pin": label(source.pin_col, "pin_col"),
    }
    return {**columns, "kept": _kept(schema, source.keep_cols, subject)} if source.keep_cols else columns


def _content(found: Found, encoding: str) -> dict[str, Column]:
    if found.is_in_list:
        raise UserError(
            f"--text-col {found.name} is inside a list, so its values could be documents or tokens. "
            "Give each document a row of its own, or give the tokens a column that is an array of strings."
        )
    if isinstance(found.type, StringType | NullType):
        return {"text": found.column.cast("string")}
    if isinstance(found.type, BinaryType):
        return {"text": decoded(found.column, encoding, F.lit(f"The column {found.name!r}"))}
    if isinstance(found.type, ArrayType) and isinstance(found.type.elementType, StringType | NullType):
        return {"tokens": found.column.cast("array<string>")}
    raise wrong_type(found, "text_col", "text or an array of strings")


def _times(schema: StructType, source: Source, subject: str) -> Times | None:
    return Times(require(schema, source.time_col, "time_col", subject), source.time_format) if source.time_col else None


def _kept(schema: StructType, names: tuple[str, ...], subject: str) -> Column:
    kept: dict[str, Column] = {}
    for name in dict.fromkeys(names):
        alias = name.replace("`", "").replace(".", "_")
        if simplified(alias) in _OUTPUT_COLUMNS:
            raise UserError(
                f"--keep-cols cannot keep {name!r}: the assignments have a column of that name, among "
                f"{', '.join(_OUTPUT_COLUMNS)}. Leave it out, or rename it in the input."
            )
        if simplified(alias) in kept:
            raise UserError(f"--keep-cols would give two columns called {alias!r}. Leave one out.")
        kept[simplified(alias)] = require(schema, name, "keep_cols", subject).column.alias(alias)
    return F.struct(*kept.values())
