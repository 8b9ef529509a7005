"""From the DataFrames that `fit` is given to sources, each with its rows and its columns."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from ddmafs_spark.config.source import INHERITED, OWN, SHORT_TEXTS, Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.ml.params import COLUMN_SETTINGS, SourceSettings, camel
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.pipeline.batch import Part
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.spark.backend import SparkBackend
from ddmafs_spark.spark.inputs.columns import as_text, find, require

log = logging.getLogger(__name__)

Frames = DataFrame | Mapping[str, DataFrame]

# Each source has word counts of its own in every task. A column with more values than this is the wrong column.
MOST_SOURCES = 32
_OPTIONAL_COLUMNS = "id_col", "time_col", "language_col", "pin_col", "vector_col", "by", "link_col"


@dataclass(frozen=True)
class Given:
    """The arguments of `fit`, which pyspark.ml hands on as if they were one DataFrame."""

    short: Frames | None
    long: Frames | None = None
    earlier: Result | None = None


def parts_of(given: Given, values: Mapping[str, Any], chosen: Collection[str] = ()) -> list[Part]:
    """Name the sources, and say which columns each one uses. Only `chosen` settings win over what a model remembers."""
    settings = SourceSettings.pick(values)
    origins = {name: OWN for name in COLUMN_SETTINGS if name in chosen}
    template = Source.pick({name: values[name] for name in COLUMN_SETTINGS}, origins=origins)
    parts = [] if given.short is None else list(_named(given.short, template))
    if settings.source_col and parts:
        if isinstance(given.short, Mapping):
            raise UserError("sourceCol splits one DataFrame into sources, and fit was given a dict. Use one of them.")
        parts = _split(parts[0], settings.source_col, settings.long_sources)
    if given.long is not None:
        text_col, vector_col = settings.long_text_col or template.text_col, settings.long_vector_col
        origins = origins | {name: SHORT_TEXTS for name in INHERITED if name in chosen}
        origins |= {"text_col": OWN} if "long_text_col" in chosen else {}
        long = replace(template, name="long", is_long=True, text_col=text_col, origins=origins)
        for part in _named(given.long, replace(long, vector_col=vector_col) if vector_col else long):
            if vector_col:
                require(part.data.schema, vector_col, "long_vector_col", f"The {part.source.name} input")
            parts.append(part)
    elif settings.long_vector_col and settings.source_col:
        raise UserError("With sourceCol, all the sources' vectors are in vectorCol. Leave out longVectorCol.")
    sources = (_with_address(part.source, settings.long_link_col) for part in parts)
    return [Part(with_own_columns(one, part.data.schema), part.data) for one, part in zip(sources, parts, strict=True)]


def _with_address(source: Source, long_link_col: str | None) -> Source:
    """linkCol holds the links of short texts, which are never a long document's address."""
    origins = {name: origin for name, origin in source.origins.items() if name != "link_col"}
    origins |= {"link_col": OWN} if long_link_col is not None else {}
    return replace(source, link_col=long_link_col, origins=origins) if source.is_long else source


def with_own_columns(source: Source, schema: StructType) -> Source:
    """Drop the optional columns that these rows lack, as articles lack the times of posts, and new texts lack pins."""
    lacking = [name for name in _OPTIONAL_COLUMNS if getattr(source, name) and not find(schema, getattr(source, name))]
    lacking += ["time_format"] if "time_col" in lacking else []
    origins = {name: origin for name, origin in source.origins.items() if name not in lacking}
    return replace(source, origins=origins, **dict.fromkeys(lacking))  # type: ignore[arg-type]


def remembered_columns(record: Mapping[str, Any], kind: SourceKind | None = None) -> dict[str, Any]:
    """The settings with which `transform` reads rows as the model's run read this source, or else its first ones."""
    short, long = Source().recalling(record), Source("long", True).recalling(record)
    own = Source(kind.name, kind.is_long).recalling(record) if kind else short
    short, long = (short, own) if own.is_long else (own, long)
    is_other = long.is_recalled("text_col") and long.text_col != short.text_col
    return {
        "text_col": short.text_col,
        "long_text_col": long.text_col if is_other else None,
        "language_col": own.language_col,
        "link_col": short.link_col,
    }


def warn_of_lost_columns(
    schema: StructType, record: Mapping[str, Any], kind: SourceKind | None, values: Mapping[str, Any]
) -> None:
    """Say so if the rows lack a column that the model's earlier rows of their source had, and `transform` can spare."""
    for setting in ("language_col",) if kind and kind.is_long else ("language_col", "link_col"):
        column = remembered_columns(record, kind)[setting]
        if column and column == values[setting] and not find(schema, column):
            log.warning(
                "The DataFrame has no column %r, which the model's earlier rows had. Set %s.", column, camel(setting)
            )


def source_names(schema: StructType, source_col: str) -> Column:
    """Each row's source. A row that names none is a short text."""
    return F.coalesce(as_text(require(schema, source_col, "source_col", "The DataFrame"), "source_col"), F.lit("short"))


def check_frame(frame: Any) -> None:
    """Refuse what is no Spark DataFrame. Spark 3.5's Connect DataFrame has no base class in common with the other."""
    if not hasattr(type(frame), "sparkSession"):
        kind = f"{type(frame).__module__}.{type(frame).__name__}".removeprefix("builtins.")
        raise UserError(
            f"Expected a Spark DataFrame, but got a {kind}. Make one with spark.createDataFrame, "
            "or use ddmafs_spark.fit, which needs no Spark."
        )


def _named(frames: Frames, template: Source) -> Iterator[Part]:
    for name, frame in (frames if isinstance(frames, Mapping) else {template.name: frames}).items():
        check_frame(frame)
        if frame.isStreaming:
            raise UserError("fit reads its rows many times, so it cannot take a stream. Fit a table, then transform.")
        yield Part(replace(template, name=name), frame)


def _split(whole: Part, source_col: str, long_sources: tuple[str, ...]) -> list[Part]:
    column = source_names(whole.data.schema, source_col)
    names = sorted(row[0] for row in whole.data.select(column).distinct().limit(MOST_SOURCES + 1).collect())
    if len(names) > MOST_SOURCES:
        raise UserError(f"sourceCol {source_col!r} has over {MOST_SOURCES} values. Pick a column that names sources.")
    if long_sources != SourceSettings().long_sources and (absent := sorted(set(long_sources) - set(names))):
        raise UserError(f"longSources has {absent[0]!r}, but the values of {source_col!r} are: {', '.join(names)}.")
    sources = (replace(whole.source, name=name, is_long=name in long_sources) for name in names)
    return [Part(source, whole.data.where(column == source.name)) for source in sources]


def backend_of(parts: list[Part]) -> SparkBackend:
    """The session that the DataFrames belong to."""
    return SparkBackend(parts[0].data.sparkSession if parts else None)


def check_columns(parts: list[Part], values: Mapping[str, Any]) -> None:
    """Refuse a column that no source has."""
    long = [part for part in parts if part.source.is_long]
    if long and values.get("long_link_col") and not any(part.source.link_col for part in long):
        require(long[0].data.schema, values["long_link_col"], "long_link_col", f"The {long[0].source.name} input")
    for setting in _OPTIONAL_COLUMNS:
        if parts and values.get(setting) and not any(getattr(part.source, setting) for part in parts):
            require(parts[0].data.schema, values[setting], setting, f"The {parts[0].source.name} input")
