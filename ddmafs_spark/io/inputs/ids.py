"""Ids: strings, never null, and the same from run to run."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, DataType, DoubleType, FloatType, MapType, StructType

from ddmafs_spark.io.inputs.columns import Found, wrong_type
from ddmafs_spark.io.inputs.survey import Survey

# Above these, a float no longer tells neighbouring whole numbers apart.
_EXACT_BELOW: dict[DataType, int] = {FloatType(): 2**24, DoubleType(): 2**53}
_ROUNDED = r"^\d[.,]\d+[eE]\+?\d\d?$"
_ROUNDED_CURE = "The ids were rounded, as spreadsheets do to long numbers. Export the column again as text."


def as_text(found: Found, setting: str) -> Column:
    """A column of ids, names or codes as strings, with null for a blank."""
    if isinstance(found.type, StructType | ArrayType | MapType):
        raise wrong_type(found, setting, "text or numbers")
    column = found.column
    if isinstance(found.type, BinaryType):
        return F.lower(F.hex(column))
    text = column.cast("string")
    if found.type in _EXACT_BELOW:
        # pandas stores whole numbers as floats once one is missing.
        is_whole = (F.abs(column) < _EXACT_BELOW[found.type]) & (column % 1 == 0)
        return F.when(is_whole, column.cast("long").cast("string")).when(~F.isnan(column), text)
    return F.when(F.trim(text) != "", text)


def with_made_up_ids(frame: DataFrame, some_have_ids: bool) -> DataFrame:
    """Give each row without an id the hash of its text, and its rank among the rows of that hash.

    The rank follows the other columns, so only rows that are alike in everything can swap ids.
    """
    lacking = frame.where(F.col("id").isNull()) if some_have_ids else frame
    digest = F.xxhash64("text", "tokens")
    # Kept columns may be maps, which have no order.
    order = [
        F.to_json(name) if name == "kept" else F.col(name) for name in frame.columns if name not in ("id", "source")
    ]
    rank = F.row_number().over(Window.partitionBy(digest).orderBy(*order))
    named = lacking.withColumn("id", F.format_string("%016x-%d", digest, rank))
    return frame.where(F.col("id").isNotNull()).unionByName(named) if some_have_ids else named


def id_findings(ids: Column | None) -> dict[str, Column]:
    """What the survey should count."""
    return {} if ids is None else {"no_id": F.when(ids.isNull(), 0), "rounded": F.when(ids.rlike(_ROUNDED), ids)}


def id_warnings(found: Survey, subject: str) -> list[str]:
    """Tell the user where the ids will not serve for a join."""
    warnings = []
    rounded = found.counts.get("rounded")
    if found.repeats:
        cure = _ROUNDED_CURE if rounded else "To tell them apart, pick another --id-col or add --keep-cols."
        warnings.append(
            f"{subject} has repeated ids: {found.repeats:,} row(s) have the id of another, "
            f"such as {found.repeated_id!r:.60}. Every row is kept. {cure}"
        )
    elif rounded:
        warnings.append(f"{subject} has {rounded:,} id(s) such as {found.example('rounded')}. {_ROUNDED_CURE}")
    if missing := found.counts.get("no_id"):
        warnings.append(f"{subject} has {missing:,} row(s) with no id. They were given made-up ids.")
    return warnings
