"""From what Python's callers hold, and their keyword arguments, to sources and settings."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ddmafs_spark.config.fields import Declared, declared, from_keywords
from ddmafs_spark.config.job import SOURCE_KEYS
from ddmafs_spark.config.source import INHERITED, Source
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import spark_reason
from ddmafs_spark.io.inputs.lookup import column_names, find
from ddmafs_spark.io.inputs.roles import INDEX
from ddmafs_spark.io.inputs.standard import NO_TEXT
from ddmafs_spark.io.inputs.values import without
from ddmafs_spark.local.backend import LocalBackend
from ddmafs_spark.local.frames import from_pandas, index_columns, to_column
from ddmafs_spark.model.labelling import vector_column
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.pipeline.batch import Part
from ddmafs_spark.pipeline.result import Result

log = logging.getLogger(__name__)

_LONGEST_LABEL = 100
SOURCE_SETTINGS: tuple[Declared, ...] = (
    *declared(Source),
    *(replace(one, name=f"long_{one.name}") for one in declared(Source)),
)


def checked(settings: Mapping[str, Any], known: Sequence[Declared], caller: str) -> dict[str, Any]:
    """Keyword arguments as the values of settings."""
    if settings.get("engine") in ("rdd", "dataframe"):
        raise UserError(f"The {settings['engine']} engine needs Spark. Use ddmafs_spark.DDMAfs, or the command.")
    return from_keywords(settings, {one.name: one for one in known}, caller)


def parts_of(short: Any, long: Any, values: Mapping[str, Any], earlier: Mapping[str, Any] = {}) -> list[Part]:
    """A part for each source. `earlier` is the record of the model that is being updated."""
    sources, shared = [], long is not None or isinstance(short, Mapping)
    for kind, given, prefix in ("short", short, ""), ("long", long, "long_"):
        own = {key: values[prefix + key] for key in SOURCE_KEYS if prefix + key in values}
        inherited = {key: values[key] for key in INHERITED if key in values}
        source = Source.of(own, inherited, name=kind, is_long=kind == "long", shares_columns=shared)
        # A dict holds sources by name, unless it has a column of texts and so is a table.
        is_named = isinstance(given, Mapping) and not {"text", source.recalling(earlier).text_col} & given.keys()
        for name, data in (given if is_named else {} if given is None else {kind: given}).items():
            sources.append((replace(source, name=name), data))
    indexes = index_columns([data for _, data in sources])
    parts = [_part(source, data, index) for (source, data), index in zip(sources, indexes, strict=True)]
    if len(parts) == 2 and parts[1].source.is_long and _are_labels(*parts):
        raise UserError(
            "The second argument takes long documents, but these look like a label for each text. To learn from "
            'labels, put them in a column of the table, and name it, as in fit(posts, pin_col="topic").'
        )
    return parts


def _are_labels(short: Part, long: Part) -> bool:
    """Whether a column is scikit-learn's y: a value for each text, with repeats, and none as long as a document."""
    if short.data is None or long.data is None or long.source.input_format != "lines":
        return False
    values = long.data["text"]
    if len(values) != len(short.data) or pa.types.is_nested(values.type):
        return False
    distinct = values.unique().to_pylist()
    return len(distinct) < len(values) and all(len(str(one)) <= _LONGEST_LABEL for one in distinct)


def rows_to_label(result: Result, kind: SourceKind, data: Any, vectors: Iterable[Any] | None) -> pa.Table:
    """The rows that `assign` was given. A table or a `Path` has its columns where the model's earlier rows had them."""
    model, vector_col = result.model, vector_column(result.model, kind)
    if vectors is not None and (not model.space or model.space.encoder):
        raise UserError("The model was not fitted with --vector-col, so it takes no vectors.")
    source = Source(kind.name, kind.is_long, vector_col=vector_col).recalling(result.record)
    source = replace(source, id_col=None, time_col=None, time_format=None, keep_cols=(), by=None)
    table = data if isinstance(data, os.PathLike) else _table(data, source)
    if table is None:
        if vectors is None and vector_col:
            log.warning("The model was fitted with vectors, and got none, so it goes by words alone. Pass vectors=.")
        rows = input_table(kind.name, data, **({} if vectors is None else {"vector": vectors}))
        return rows.set_column(rows.column_names.index("text"), "text", without(rows["text"], NO_TEXT))
    if vectors is not None:
        raise UserError("vectors= goes with a list of texts. A table has its vectors in a column.")
    if isinstance(table, pa.Table) and source.text_col != "text" and not find(table.schema, source.text_col):
        raise UserError(
            f"The table has no column {source.text_col!r}, which the model's earlier rows had. Its columns are: "
            f"{column_names(table.schema)}. Pass the one that holds the texts."
        )
    rows = LocalBackend().read(_part(source, table)).table
    if source.language_col and rows["language"].null_count == len(rows):
        log.warning("No row has a language in the column %r, as the model's earlier rows had.", source.language_col)
    return rows


def _part(source: Source, data: Any, index: pa.Array | None = None) -> Part:
    if isinstance(data, str | os.PathLike):
        source = replace(source, path=os.fspath(data))
        if reason := spark_reason(source):
            raise UserError(f"Spark is needed, because {reason}. Use ddmafs_spark.DDMAfs, or the command.")
        return Part(source)
    table = _table(data, source)
    if table is None:
        # The names of columns are meant for the other sources.
        origins = {name: origin for name, origin in source.origins.items() if name not in INHERITED}
        source = replace(source, text_col="text", id_col=None, input_format="lines", origins=origins)
        table = _texts(data, source)
    else:
        source = replace(source, input_format=None)
    table = table.drop_columns(INDEX) if INDEX in table.column_names else table
    return Part(source, table if index is None else table.append_column(INDEX, index))


def _table(data: Any, source: Source) -> pa.Table | None:
    """The data as an Arrow table, if it has columns."""
    if hasattr(type(data), "sparkSession"):
        raise UserError(f"The {source.name} input is a Spark DataFrame. Use DDMAfs().fit and its Model's transform.")
    if hasattr(type(data), "collect"):
        data = data.collect()
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = pd.DataFrame(list(data), dtype=object)
    if isinstance(data, pd.DataFrame):
        return from_pandas(data)
    if isinstance(data, Mapping):
        if len({len(one) for one in data.values()}) > 1:
            raise UserError(f"The columns of the {source.name} input differ in length.")
        return pa.table({str(name): to_column(one) for name, one in data.items()})
    if isinstance(data, pa.RecordBatch):
        return pa.Table.from_batches([data])
    if isinstance(data, pa.RecordBatchReader):
        return data.read_all()
    table = data.to_arrow() if hasattr(type(data), "to_arrow") else data
    return table if isinstance(table, pa.Table) else None


def _texts(data: Any, source: Source) -> pa.Table:
    """Texts, or lists of ready tokens, as a table of one column."""
    if isinstance(data, bytes) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) != 1:
        raise UserError(
            f"The {source.name} input is of type {type(data).__name__}. Give a list of texts, a pandas, Polars or "
            "Arrow table or column, or a path."
        )
    data = data.to_arrow() if hasattr(data, "to_arrow") else data
    if not isinstance(data, pa.Array | pa.ChunkedArray):
        data = to_column(data if isinstance(data, pd.Series) else list(data))
    return pa.table({"text": data})
