"""The columns that labelling gives a row, and what an edit makes of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.model.changes import finest_heirs
from ddmafs_spark.model.hierarchy import TopicTree, positions
from ddmafs_spark.model.topics import TopicModel

LABELS = pa.schema(
    [("cluster", pa.int32()), ("probability", pa.float64()), ("score", pa.float64()), ("status", pa.string())]
)
DETAILS = pa.schema([("topic_path", pa.list_(pa.int32())), ("weak_fit", pa.bool_()), ("category", pa.string())])
RUNNERS_UP = pa.field("runners_up", pa.list_(pa.struct({"cluster": pa.int32(), "probability": pa.float64()})))
# What a muted row gets back when its topic is unmuted. Only the assignments of a model with mutes have the column.
UNMUTED = pa.field("ddmafs_unmuted", pa.struct({"topic": pa.int32(), "probability": pa.float64(), "weak": pa.bool_()}))
NO_TOPIC = -1


def column_names(kept: Iterable[str]) -> dict[str, str]:
    """The name that each column beyond `LABELS` is written under. A column of the user's keeps its own."""
    taken, names = {name.lower() for name in kept}, {}
    for name in (*DETAILS.names, RUNNERS_UP.name, "vector"):
        names[name] = name
        while names[name] in taken:
            names[name] = f"ddmafs_{names[name]}"
    return names


def topic_paths(topics: TopicTree, finest: np.ndarray, has_topic: np.ndarray) -> pa.ListArray:
    """The column `topic_path`, from each row's position among the finest topics."""
    starts = np.r_[0, np.cumsum(has_topic) * len(topics.paths)].astype(np.int32)
    return pa.ListArray.from_arrays(
        pa.array(starts, mask=np.r_[~has_topic, False]), topics.paths.T[finest[has_topic]].ravel()
    )


def finest_ids(paths: pa.ChunkedArray) -> np.ndarray:
    """The last id of each path, or `NO_TOPIC`."""
    lengths = pc.list_value_length(paths).fill_null(0).to_numpy()
    ids = np.r_[NO_TOPIC, flat(paths).flatten().to_numpy()].astype(np.int32)
    return ids[np.where(lengths > 0, np.cumsum(lengths), 0)]


@dataclass(frozen=True)
class Reassigner:
    """Brings rows that were labelled before some edits up to date, with no text. Executors need only this.

    Attributes:
        before: the ids that the finest topics had.
        heirs: the position of each in `topics`.
        categories: (F,) that of each finest topic.
        columns: the name in the rows of each of `DETAILS`. Rows that an earlier release wrote may lack some.
    """

    before: np.ndarray
    heirs: np.ndarray
    topics: TopicTree
    categories: pa.Array
    columns: Mapping[str, str]

    @classmethod
    def of(cls, before: TopicModel, after: TopicModel, columns: Mapping[str, str]) -> "Reassigner":
        """Prepare for the edits that led from one model to the other."""
        return cls(before.topics.finest, finest_heirs(before, after), after.topics, after.category_of_finest, columns)

    @property
    def schema(self) -> pa.Schema:
        """The columns that change."""
        details = (one.with_name(self.columns[one.name]) for one in DETAILS if one.name in self.columns)
        return pa.schema([*(LABELS.field(name) for name in ("cluster", "probability", "status")), *details, UNMUTED])

    def applied_to(self, rows: Rows) -> Rows:
        """Some assignments, brought up to date."""
        names = [name for name in rows.columns if name != UNMUTED.name]
        return rows.extend(self, self.schema).select(*names, *([UNMUTED.name] if self.topics.is_muted.any() else []))

    def __call__(self, piece: pa.Table) -> pa.Table:
        """The columns of `schema` for some rows. Their probabilities stay those of the clusters that they had."""
        path_column, weak_column = self.columns.get("topic_path"), self.columns.get("weak_fit")
        ids = finest_ids(piece[path_column]) if path_column else piece["cluster"].fill_null(NO_TOPIC).to_numpy()
        held = flat(piece[UNMUTED.name]) if UNMUTED.name in piece.column_names else pa.nulls(len(piece), UNMUTED.type)
        held_id, held_probability, held_weak = held.flatten()
        probability = flat(pc.coalesce(piece["probability"], held_probability))
        is_weak = flat(pc.coalesce(piece[weak_column], held_weak)) if weak_column else held_weak
        at = positions(pc.coalesce(held_id, pa.array(ids, pa.int32())).to_numpy(), self.before)
        finest = self.heirs[at]
        is_muted = (at >= 0) & self.topics.is_muted[finest]
        has_topic = (at >= 0) & ~is_muted
        unmuted = pa.array(self.topics.finest[finest], pa.int32()), probability, is_weak
        details = {
            "topic_path": topic_paths(self.topics, finest, has_topic),
            "weak_fit": pc.if_else(has_topic, is_weak, None),
            "category": self.categories.take(pa.array(finest, mask=~has_topic)),
        }
        columns = [
            pa.array(self.topics.cluster_ids[finest], mask=~has_topic),
            pc.if_else(has_topic, probability, None),
            pc.if_else(is_muted, "muted", pc.if_else(has_topic, "ok", piece["status"])),
            *(details[name] for name in DETAILS.names if name in self.columns),
            pa.StructArray.from_arrays(unmuted, fields=list(UNMUTED.type), mask=pa.array(~is_muted)),
        ]
        return pa.table(columns, names=self.schema.names).cast(self.schema)
