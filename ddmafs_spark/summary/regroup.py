"""A run's tables after its model has been edited, worked out with no texts at hand."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ddmafs_spark.config.summary import UNITS
from ddmafs_spark.corpus.tables import with_columns
from ddmafs_spark.model.changes import finest_heirs
from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.topic_history import VOLUME
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.breakdown import breakdown_tables
from ddmafs_spark.summary.examples import LISTS, in_turn, mask_examples
from ddmafs_spark.summary.hidden import without_hidden
from ddmafs_spark.summary.marks import marks_of
from ddmafs_spark.summary.scan import Scan
from ddmafs_spark.summary.topics import Texts, cluster_tables, topic_rows, topics_table
from ddmafs_spark.summary.volume import volume_tables

Row = dict[str, Any]

_FROM_TEXTS = "top_phrases", *LISTS
# While a topic is muted, these tables are also kept as they would be without that, under names with a prefix.
_MUTABLE, _UNMUTED = ("topics", "breakdown", "topic_breakdown", "trends"), "unmuted_"
_MICROSECONDS = 60_000_000


def regroup(
    tables: Mapping[str, pa.Table], before: TopicModel, after: TopicModel
) -> tuple[dict[str, pa.Table], TopicModel]:
    """The tables of `describe` under the edited model, and the model to save. Other tables pass through.

    A merged topic has its parts' rows and examples, and the coherence of the largest.
    """
    tables = {name: tables.get(_UNMUTED + name, tables[name]) for name in tables if not name.startswith(_UNMUTED)}
    heirs, old = finest_heirs(before, after), topic_rows(tables)
    after = replace(after, history=replace(after.history, volume=_volume(tables, before, after)))
    levels, parts = marks_of(after), _parts(before, after, old)
    blank = topics_table(after, levels, Texts.of(Scan.empty(), after))
    rows = [_filled(row, parts[row["topic"]]) for row in blank.to_pylist()]
    for row, phrases in zip(rows, without_hidden(after, [row["top_phrases"] for row in rows]), strict=True):
        row["top_phrases"] = phrases
    mask_examples(after, rows)
    topics = pa.Table.from_pylist(rows, blank.schema)
    finest = before.topics.finest
    were_muted, muted = (
        [old[id_] for id_ in finest[one]] for one in (before.topics.is_muted, after.topics.is_muted[heirs])
    )
    result = {
        **{name: table for name, table in tables.items() if name not in ("volume", "topic_volume")},
        **cluster_tables(after, levels, topics),
        "topics": topics,
        "statuses": _statuses(tables["statuses"], were_muted, muted),
        **volume_tables(after.history.volume, after.topics),
        **(_breakdowns(tables, before, after) if "breakdown" in tables else {}),
        **({"trends": _trends(tables["trends"], before, after, topics)} if "trends" in tables else {}),
    }
    return without_muted(result, after), after


def without_muted(tables: Mapping[str, pa.Table], model: TopicModel) -> dict[str, pa.Table]:
    """Take the muted topics' rows out of a run's tables, and keep what `regroup` needs to put them back."""
    tree = model.topics
    if not tree.is_muted.any():
        return dict(tables)
    old, affected = topic_rows(tables), set(tree.paths[:, tree.is_muted].flat)
    parts = _parts(model, model, old, left_out=tree.is_muted)
    rows = [_filled(row, parts[id_]) if id_ in affected else row for id_, row in old.items()]
    topics = pa.Table.from_pylist(rows, tables["topics"].schema)
    muted = topics.filter(topics["muted"])["topic"].to_numpy()
    heard = {name: _without(tables[name], muted) for name in _MUTABLE if name in tables}
    return {
        **tables,
        **{_UNMUTED + name: tables[name] for name in heard},
        **heard,
        **(_breakdowns(heard, model, model) if "breakdown" in tables else {}),
        **cluster_tables(model, marks_of(model), topics),
        "topics": topics,
    }


def _topic_ids(table: pa.Table) -> pa.ChunkedArray:
    return table["topic" if "topic" in table.column_names else "cluster"]


def _without(table: pa.Table, ids: np.ndarray) -> pa.Table:
    return table.filter(~np.isin(_topic_ids(table).to_numpy(), ids))


def _parts(
    before: TopicModel, after: TopicModel, old: Mapping[int, Row], left_out: np.ndarray | bool = False
) -> dict[int, list[Row]]:
    """For each topic, the broadest earlier topics whose rows it now has all of, the largest first.

    `left_out` marks the finest topics whose rows no topic has.
    """
    heirs, parts = finest_heirs(before, after), defaultdict[int, list[Row]](list)
    for row in after.topics.paths:
        owners = np.where(left_out, -1, row)[heirs]
        is_placed = owners < 0
        for earlier in before.topics.paths:
            pairs = np.unique(np.column_stack([earlier, owners]), axis=0)
            is_whole = (np.bincount(pairs[:, 0])[earlier] == 1) & ~is_placed
            for part, owner in np.unique(np.column_stack([earlier, owners])[is_whole], axis=0).tolist():
                parts[owner].append(old[part])
            is_placed |= is_whole
    for some in parts.values():
        some.sort(key=lambda part: -part["n_short"])
    return parts


def _filled(blank: Row, parts: list[Row]) -> Row:
    """A topic's row as the model alone gives it, with what the texts gave its parts."""
    sizes = _sizes(parts)
    row = {
        **blank,
        **{name: sum(part[name] for part in parts) for name in ("n_short", "n_long", "n_weak")},
        "sizes": [{**one, "rows": sizes[one["source"]]} for one in blank["sizes"]],
        "coherence": (parts or [blank])[0]["coherence"],
    }
    for name in _FROM_TEXTS:
        lists = [part.get(name, []) for part in parts]
        row[name] = in_turn(lists)[: max(map(len, lists), default=0)]
    return row


def _sizes(rows: list[Row]) -> Counter[str]:
    return sum((Counter({one["source"]: one["rows"] for one in row["sizes"]}) for row in rows), Counter())


def _statuses(table: pa.Table, were_muted: list[Row], muted: list[Row]) -> pa.Table:
    counts = Counter({(row["source"], row["status"]): row["rows"] for row in table.to_pylist()})
    more = _sizes(muted)
    more.subtract(_sizes(were_muted))
    for source, rows in more.items():
        counts.update({(source, "ok"): -rows, (source, "muted"): rows})
    kept = [{"source": source, "status": status, "rows": rows} for (source, status), rows in sorted((+counts).items())]
    return pa.Table.from_pylist(kept, table.select(["source", "status", "rows"]).schema)


def _volume(tables: Mapping[str, pa.Table], before: TopicModel, after: TopicModel) -> pa.Table:
    """The volume for the model to keep. One of format 1 has none, and takes that of its run."""
    volume = after.history.volume
    if "volume" in tables and not len(before.history.volume) and len(before.topics.paths) == 1:
        table = tables["volume"]
        columns = [
            _heirs(table["cluster"], before, after),
            np.full(len(table), UNITS.index(table["unit"][0].as_py()), np.int32),
            table["period"].cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_numpy() // _MICROSECONDS,
            table["n_short"],
            table["n_weak"] if "n_weak" in table.column_names else np.zeros(len(table), np.int64),
        ]
        volume = pa.table(columns, schema=VOLUME)
    return volume


def _breakdowns(tables: Mapping[str, pa.Table], before: TopicModel, after: TopicModel) -> dict[str, pa.Table]:
    table = tables.get("topic_breakdown", tables["breakdown"])
    return breakdown_tables(with_columns(table, topic=_heirs(_topic_ids(table), before, after)), after.topics)


def _trends(table: pa.Table, before: TopicModel, after: TopicModel, topics: pa.Table) -> pa.Table:
    """The trends of the topics that hold what they held, in the cluster that they were in, under their labels now."""
    heirs, label_of = finest_heirs(before, after), topics.select(["topic", "label"]).to_pylist()
    labels = {row["topic"]: row["label"] for row in label_of}
    rows = [
        {**row, "label": labels[row["topic"]]}
        for row in table.to_pylist()
        if row["topic"] in labels
        and row["cluster"] in after.topics.cluster_ids
        and np.array_equal(before.topics.under(row["topic"]), after.topics.under(row["topic"])[heirs])
    ]
    return pa.Table.from_pylist(rows, table.schema)


def _heirs(ids: pa.ChunkedArray, before: TopicModel, after: TopicModel) -> np.ndarray:
    """The ids that some finest topics have now."""
    return after.topics.finest[finest_heirs(before, after)[positions(ids.to_numpy(), before.topics.finest)]]
