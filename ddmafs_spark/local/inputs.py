"""From what Python's callers hold, and their keyword arguments, to sources and settings."""

import difflib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ddmafs_spark.config.fields import Declared, declared
from ddmafs_spark.config.job import INHERITED, SOURCE_KEYS
from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import spark_reason
from ddmafs_spark.model.topics import SourceKind
from ddmafs_spark.pipeline.batch import Part

SOURCE_SETTINGS = (*declared(Source), *(replace(one, name=f"long_{one.name}") for one in declared(Source)))


def checked(settings: Mapping[str, Any], known: Sequence[Declared], caller: str) -> dict[str, Any]:
    """Keyword arguments as the values of settings."""
    by_name = {one.name: one for one in known}
    check_names(settings, by_name, caller)
    if settings.get("engine") in ("rdd", "dataframe"):
        raise UserError(f"The {settings['engine']} engine needs Spark. Use ddmafs_spark.DDMAfs, or the command.")
    return {name: by_name[name].from_python(value) for name, value in settings.items()}


def check_names(given: Iterable[str], known: Collection[str], caller: str) -> None:
    """Refuse a keyword argument that is no setting."""
    for name in sorted(set(given) - set(known)):
        close = difflib.get_close_matches(name, known, n=1)
        cure = f"Did you mean {close[0]}?" if close else f"It has: {', '.join(known)}."
        raise UserError(f"{caller} has no setting {name}. {cure}")


def parts_of(short: Any, long: Any, values: Mapping[str, Any], earlier: Mapping[str, Any] = {}) -> list[Part]:
    """A part for each source. `earlier` is the `inputs` of a model's record, whose columns hold by default."""
    parts, shared = [], long is not None or isinstance(short, Mapping)
    for kind, given, prefix in ("short", short, ""), ("long", long, "long_"):
        own = {key: values[prefix + key] for key in SOURCE_KEYS if prefix + key in values}
        inherited = {key: values[key] for key in INHERITED if key in values}
        before = _first(earlier, kind == "long")
        for name, data in _named(given, kind, {**before, **inherited, **own}.get("text_col", "text")).items():
            source = Source.pick({**inherited, **own}, name=name, is_long=kind == "long", shares_columns=shared)
            recalled = {key: value for key, value in earlier.get(name, before).items() if key not in inherited | own}
            parts.append(_part(source, data, recalled))
    return parts


def part_to_label(data: Any, kind: SourceKind, vector_col: str | None, earlier: Mapping[str, Any]) -> Part | None:
    """A table or a `Path` as a part, which has the text and the language where the `earlier` inputs had them."""
    source = Source(kind.name, kind.is_long, vector_col=vector_col)
    before = earlier.get(kind.name) or _first(earlier, kind.is_long)
    recalled = {key: before[key] for key in ("text_col", "language_col") if key in before}
    if isinstance(data, Mapping) and recalled.get("text_col", "text") not in data:
        return None
    data = data if isinstance(data, os.PathLike) else _table(data, source)
    return None if data is None else _part(source, data, recalled)


def _first(inputs: Mapping[str, Any], is_long: bool) -> Mapping[str, Any]:
    return next((one for one in inputs.values() if one["is_long"] == is_long), {})


def _named(given: Any, kind: str, text_col: str) -> Mapping[str, Any]:
    """A dict holds sources by name, unless it has the text column and so is a table."""
    if isinstance(given, Mapping) and text_col not in given:
        return given
    return {} if given is None else {kind: given}


def _part(source: Source, data: Any, recalled: Mapping[str, Any]) -> Part:
    if isinstance(data, str | os.PathLike):
        source = replace(source, path=os.fspath(data), text_col=recalled.get("text_col", source.text_col))
        if reason := spark_reason(source):
            raise UserError(f"Spark is needed, because {reason}. Use ddmafs_spark.DDMAfs, or the command.")
        return Part(source)
    if source.where:
        raise UserError("--where is SQL, which needs Spark. Select the rows before you pass them.")
    table = _table(data, source)
    if table is None:
        return Part(replace(source, text_col="text", id_col=None), _texts(data, source))
    has = {key for key in ("text_col", "id_col", "time_col", "language_col") if recalled.get(key) in table.column_names}
    has |= {"time_format"} & recalled.keys() if "time_col" in has else set()
    return Part(replace(source, **{key: recalled[key] for key in has}), table)


def _table(data: Any, source: Source) -> pa.Table | None:
    """The data as an Arrow table, if it has columns."""
    if hasattr(type(data), "sparkSession"):
        raise UserError(f"The {source.name} input is a Spark DataFrame. Use DDMAfs().fit and its Model's transform.")
    if hasattr(type(data), "collect"):
        data = data.collect()
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = pd.DataFrame(list(data), dtype=object)
    if isinstance(data, pd.DataFrame):
        data = data.reset_index() if any(name and name not in data for name in data.index.names) else data
        return pa.table([_column(one) for _, one in data.items()], names=list(map(str, data.columns)))
    if isinstance(data, Mapping):
        if len({len(one) for one in data.values()}) > 1:
            raise UserError(f"The columns of the {source.name} input differ in length.")
        return pa.table({str(name): _column(one) for name, one in data.items()})
    if isinstance(data, pa.RecordBatch):
        return pa.Table.from_batches([data])
    if isinstance(data, pa.RecordBatchReader):
        return data.read_all()
    table = data.to_arrow() if hasattr(type(data), "to_arrow") else data
    return table if isinstance(table, pa.Table) else None


def _column(values: Any) -> pa.Array:
    """A column whose values have no type in common, as in a sheet with a number among its texts, becomes text."""
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, UnicodeError, OverflowError):
        missing = pd.Series(list(values), dtype=object).isna()
        texts = (str(one).encode(errors="replace").decode() for one in values)
        return pa.array([None if gone else one for one, gone in zip(texts, missing, strict=True)], pa.string())


def _texts(data: Any, source: Source) -> pa.Table:
    """Texts, or lists of ready tokens, as a table of one column."""
    if isinstance(data, bytes) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) != 1:
        raise UserError(
            f"The {source.name} input is of type {type(data).__name__}. Give a list of texts, a pandas, Polars or "
            "Arrow table or column, or a path."
        )
    data = data.to_arrow() if hasattr(data, "to_arrow") else data
    if not isinstance(data, pa.Array | pa.ChunkedArray):
        data = _column(data if isinstance(data, pd.Series) else list(data))
    return pa.table({"text": data})
