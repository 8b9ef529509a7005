"""A run's topics, or its labelled rows, as one flat sheet."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.io.names_file import unused_names
from ddmafs_spark.io.output import Run
from ddmafs_spark.io.output.all_runs import AllRuns
from ddmafs_spark.io.output.layout import ASSIGNMENTS, HISTORY, LEDGER, PRIVATE, Layout, n_rows_of, read_record
from ddmafs_spark.io.sheets import check_target, header_of, write_sheet
from ddmafs_spark.model.assignments import UNMUTED
from ddmafs_spark.model.batches import HASH
from ddmafs_spark.report.tree import Row, in_order, topic_rows
from ddmafs_spark.text.spelling import unescaped

File = str | os.PathLike[str]

_N_EXAMPLES = 3
_TOPICS = pa.schema(
    {
        "topic": pa.int32(),
        "label": pa.string(),
        "new_name": pa.string(),
        "level": pa.int32(),
        "parent": pa.int32(),
        "parent_label": pa.string(),
        "is_cluster": pa.bool_(),
        **dict.fromkeys(["n_short", "n_long", "n_weak"], pa.int64()),
        **dict.fromkeys(["catch_all", "muted"], pa.bool_()),
        **dict.fromkeys(["top_words", "top_phrases"], pa.string()),
        **{f"example_{number + 1}": pa.string() for number in range(_N_EXAMPLES)},
        **dict.fromkeys(["exported_label", "model_id"], pa.string()),
    }
)


def export_run(run: Run, path: File, rows: bool = False, all_runs: bool = False) -> int:
    """Write a published run's topics or labelled rows, or the rows of all runs, and return how many there are."""
    if all_runs and not rows:
        raise UserError("--all-runs goes with --rows. The sheet of topics is that of the latest model.")
    check_target(path, run.n_rows if rows else 0)
    if all_runs:
        return _export_all_rows(AllRuns(run), path)
    if missing := {"clusters", ASSIGNMENTS if rows else "clusters"} - set(run.layout.tables):
        raise UserError(f"The run in {run.folder.uri} has no table {min(missing)}, so there is nothing to export.")
    tables: dict[str, pa.Table] = {
        name: run.table(name) for name in ("clusters", "topics") if name in run.layout.tables
    }
    if rows:
        return export_rows(partial(run.parts, ASSIGNMENTS), run.record, tables, path)
    return export_topics(tables, path, run.record)


def export_topics(tables: Mapping[str, pa.Table], path: File, record: Mapping[str, Any] = {}) -> int:
    """Write a row for each topic, with its children below it and the largest first. Return how many there are."""
    check_target(path)
    if _check_free(path, [record], _TOPICS.names, "new_name") and (names := unused_names(path, tables)):
        raise UserError(
            f"{path} has names that the model has not been given, such as {names[0]!r}. "
            "Give it to `ddmafs edit --names-from` first, or export to another file."
        )
    topics = topic_rows(tables)
    children: dict[str | None, list[Row]] = {}
    for row in in_order(topics.values()):
        children.setdefault(row["parent"], []).append(row)

    def below(parent: Row) -> Iterable[Row]:
        for row in children.get(parent.get("key"), ()):
            yield _flat_topic(row, parent) | {"exported_label": row["label"], "model_id": record.get("model_id")}
            yield from below(row)

    write_sheet([pa.Table.from_pylist(list(below({})), _TOPICS)], path, "topics")
    return len(topics)


def export_rows(
    parts: Callable[[], Iterable[pa.Table]], record: Mapping[str, Any], tables: Mapping[str, pa.Table], path: File
) -> int:
    """Write the table "assignments" with the label beside each topic's id, and return how many rows it has.

    `parts` fetches the table, and is not called if the file cannot hold it.
    """
    check_target(path, n_rows_of(record))
    topics = topic_rows(tables).values()
    labels, n_levels = {row["topic"]: row["label"] for row in topics}, max(row["level"] for row in topics)
    flat = (_flat_rows(part, labels, record, n_levels) for part in parts())
    _write_rows(
        (part.select([name for name in part.column_names if name != "run_id"]) for part in flat), [record], path
    )
    return n_rows_of(record)


def _export_all_rows(history: AllRuns, path: File) -> int:
    """A row keeps the ids that its run gave it, and gets the latest labels that these have had."""
    rows, records = history.fetched(ASSIGNMENTS), [run.record for run in history.runs]
    check_target(path, len(rows))
    labels: dict[str | None, dict[int, str]] = {}
    order = {record["run_id"]: at for at, record in enumerate(records)}
    for name, column in ("clusters", "cluster"), ("topics", "topic"):
        if any(name in run.layout.tables for run in history.runs):
            for row in sorted(
                history.fetched(name, [column, "label"]).to_pylist(), key=lambda row: order[row["run_id"]]
            ):
                labels.setdefault(row["model_id"], {})[row[column]] = row["label"]
    n_levels = max(len(record.get("levels", {}).get("sizes", [])) for record in records)
    model_ids = rows["model_id"].fill_null("")
    parts = (
        _flat_rows(rows.filter(pc.equal(model_ids, model_id or "")), labels.get(model_id, {}), records[-1], n_levels)
        for model_id in dict.fromkeys(record.get("model_id") for record in records)
    )
    _write_rows(parts, records, path)
    return len(rows)


def _write_rows(parts: Iterator[pa.Table], records: Sequence[Mapping[str, Any]], path: File) -> None:
    first = next(parts)
    _check_free(path, records, [*first.column_names, "run_id", "model_id"], "cluster_label")
    write_sheet(chain([first], parts), path, "rows")


def _check_free(path: File, records: Sequence[Mapping[str, Any]], columns: Sequence[str], telling: str) -> bool:
    """Refuse a place that a later run clears, and any file but an earlier export. Return whether there is one.

    An earlier export has the `telling` column, and none but those that are about to be written.
    """
    target = Path(path).expanduser().resolve()
    for inner, folder in pairwise([target, *target.parents]):
        layout = Layout.of(read_record(open_folder(str(folder), None)))
        if layout.sequence and inner.name in (*layout.entries, *layout.shared, HISTORY, LEDGER, PRIVATE):
            raise UserError(f"{inner} belongs to the runs in {folder}, which replace it. Export to another folder.")
    if not target.is_file() or not target.stat().st_size:
        return False
    inputs = (Path(one.get("path") or "") for record in records for one in record.get("inputs", {}).values())
    if any(one.expanduser().resolve() == target for one in inputs):
        raise UserError(f"{path} is an input of the model. Export to another file.")
    header = [name for name in header_of(target) if not re.fullmatch(r"(ddmafs_)*level_[0-9]+(_label)?", name)]
    if telling not in header or not set(header) <= set(columns):
        raise UserError(f"{path} holds more than an earlier export of this kind. Export to another file, or delete it.")
    return True


def _flat_topic(row: Row, parent: Row) -> Row:
    examples = [unescaped(one["text"] or "") for one in [*row["typical_texts"], *row["best_documents"]]]
    return {
        **row,
        "parent": parent.get("topic"),
        "parent_label": parent.get("label"),
        **{name: ", ".join(row[name]) for name in ("top_words", "top_phrases")},
        **{f"example_{number}": text for number, text in enumerate(examples, 1)},
    }


def _flat_rows(part: pa.Table, labels: Mapping[int, str], record: Mapping[str, Any], n_levels: int) -> pa.Table:
    """A column that is added here gives way to a kept one of the same name."""
    columns, path_column = {}, record.get("columns", {}).get("topic_path")

    def add(name: str, values: pa.ChunkedArray) -> None:
        while name in part.column_names:
            name = f"ddmafs_{name}"
        columns[name] = values

    def labelled(ids: pa.ChunkedArray) -> pa.ChunkedArray:
        return pa.array(labels.values(), pa.string()).take(pc.index_in(ids, pa.array(labels, ids.type)))

    for name, column in zip(part.column_names, part.columns, strict=True):
        if name == path_column:
            for level in range(n_levels if n_levels > 1 else 0):
                add(f"level_{level + 1}", ids := _at_level(column, level))
                add(f"level_{level + 1}_label", labelled(ids))
        elif name not in (HASH.name, UNMUTED.name, record.get("columns", {}).get("vector")):
            columns[name] = column
        if name == "cluster":
            add("cluster_label", labelled(column))
    return pa.table(columns)


def _at_level(paths: pa.ChunkedArray, level: int) -> pa.Array:
    lengths = pc.list_value_length(paths).fill_null(0).to_numpy()
    starts = np.cumsum(lengths) - lengths
    return pc.list_flatten(paths).take(pa.array(starts + level, mask=lengths <= level))
