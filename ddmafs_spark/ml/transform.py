"""Adding labels to a caller's DataFrame.

Only the columns that the model reads go to Python. The others stay in the JVM, so they keep their types and metadata,
a stream keeps its watermark, and Spark can still prune and filter them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StructType

from ddmafs_spark.config.fields import declared
from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.ml.params import OutputColumns, camel
from ddmafs_spark.ml.sources import source_names, with_own_columns
from ddmafs_spark.model.assignments import column_names
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.spark.inputs.columns import column, find, named, row_columns
from ddmafs_spark.spark.inputs.twitter import unwrap_tweets

_PRIVATE = "_ddmafs_labels"


def with_labels(
    frame: DataFrame,
    label: Callable[[Column], Column],
    outputs: Mapping[str, str],
    source: SourceKind | None,
    values: Mapping[str, Any],
    vector_col: str | None,
) -> DataFrame:
    """Add the output columns. `label` is the model's UDF; without `source`, rows are short texts or name their own."""
    schema = frame.schema
    text_col = (source and source.is_long and values["long_text_col"]) or values["text_col"]
    columns = Source(text_col=text_col, language_col=values["language_col"], pin_col=values["pin_col"])
    columns = replace(columns, link_col=values["link_col"], has_links=values["has_links"])
    names = F.lit(source.name if source else "short")
    if source is None and values["source_col"] and find(schema, values["source_col"]):
        names = source_names(schema, values["source_col"])

    readable, own = _with_whole_tweets(frame, text_col)
    columns = replace(with_own_columns(columns, readable.schema), vector_col=vector_col)
    read = row_columns(readable.schema, columns, "The DataFrame")
    # As bytes, a text is neither decoded nor encoded on its way through pandas.
    given = {"id": _ids(readable.schema, values["id_col"]), "source": names, "text": read["text"].cast("binary")}
    given |= {name: read[name] for name in ("tokens", "language", "pin", "links", "vector") if name in read}
    labelled = readable.withColumn(_PRIVATE, label(F.struct(*(one.alias(name) for name, one in given.items()))))
    added = (F.col(_PRIVATE)[field].alias(name) for field, name in outputs.items())
    return labelled.select(*own, *added).drop(_PRIVATE)


def _ids(schema: StructType, id_col: str | None) -> Column:
    """Ids, which serve only to point at a text that is too large."""
    found = find(schema, id_col or "id")
    return (column(found) if found and not pa.types.is_nested(found.type) else F.lit(None)).cast("string")


def output_columns(values: Mapping[str, Any], taken: Sequence[str]) -> dict[str, str]:
    """For each field of the labels that is wanted, the name of its column."""
    outputs: dict[str, str] = {}
    for setting in declared(OutputColumns):
        field, name = setting.name.removesuffix("_col").replace("prediction", "cluster"), values[setting.name]
        if not name or (field == "runners_up" and not values["runners_up"]):
            continue
        if name.lower() in map(str.lower, (*taken, *outputs.values())):
            param = camel(setting.name)
            raise UserError(
                f"There is a column {name!r} already. Set {param} to another name, or to '' to leave it out."
            )
        outputs[field] = name
    if values["keep_vectors"]:
        outputs["vector"] = column_names([*taken, *outputs.values()])["vector"]
    return outputs


def _with_whole_tweets(frame: DataFrame, text_col: str) -> tuple[DataFrame, list[Column]]:
    """Complete the texts of tweets as `fit` does, and give the expressions that restore the caller's columns."""
    unwrapped = unwrap_tweets(frame, text_col)
    if unwrapped is frame:
        return frame, [F.col("*")]
    if page := _exploded(frame.schema, unwrapped.schema):
        raise UserError(f"Each row holds a list of texts, in {page!r}. Give each text a row: use F.inline({page!r}).")
    copies = {f"{_PRIVATE}_{index}": field for index, field in enumerate(frame.schema)}
    saved = frame.withColumns({copy: named(one.name) for copy, one in copies.items()})
    return unwrap_tweets(saved, text_col), [F.col(copy).alias(one.name) for copy, one in copies.items()]


def _exploded(before: StructType, after: StructType) -> str | None:
    records = {one.name.lower() for one in after if isinstance(one.dataType, StructType)}
    return next(
        (one.name for one in before if isinstance(one.dataType, ArrayType) and one.name.lower() in records), None
    )
