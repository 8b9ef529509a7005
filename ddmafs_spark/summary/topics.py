"""The table of all topics, and that of the clusters, which are some of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.corpus.tables import with_columns
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.assignments import NO_TOPIC
from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary import layout
from ddmafs_spark.summary.coherence import coherence
from ddmafs_spark.summary.examples import example_columns, sample_of
from ddmafs_spark.summary.lasting import catch_alls, lasting_columns
from ddmafs_spark.summary.marks import Marks
from ddmafs_spark.summary.sample import Sample
from ddmafs_spark.summary.scan import Scan
from ddmafs_spark.summary.themes import theme_table

_STRINGS, _IDS = pa.list_(pa.string()), pa.list_(pa.int32())
_SIZES = pa.list_(pa.struct({"source": pa.string(), "rows": pa.int64()}))
_CLUSTERS = (
    *("cluster", "label", "n_short", "n_long", "sizes", "top_words", "top_phrases", "typical_texts", "best_documents"),
    *("coherence", "related", "x", "y", "theme", "theme_label", "support", "muted"),
    *("level", "n_weak", "catch_all", "weak_texts", "peak_texts", "first_seen", "last_seen", "n_total"),
)


@dataclass(frozen=True)
class Texts:
    """What a scan found of each finest topic. In the sample, `cluster` is a position among the finest topics.

    Attributes:
        sizes, n_weak: (S, F) rows, and the weak fits among them.
        sample, is_long: the picks that are no weak fits, the short ones first, and (D,) which are long.
    """

    sizes: np.ndarray
    n_weak: np.ndarray
    sample: Sample
    is_long: np.ndarray

    @classmethod
    def of(cls, found: Scan, model: TopicModel) -> "Texts":
        """Weigh the picks, so that each topic has its true share."""
        picks = found.picks.filter(pc.invert(found.picks["is_weak"]))
        (source, finest), is_long = _cells(picks, model), np.array([one.is_long for one in model.sources])
        sizes, n_weak = (_sums(found.counts, name, model) for name in ("rows", "weak"))
        n_weak[is_long] = 0
        weight = (sizes - n_weak)[source, finest] / _sums(picks, "rows", model)[source, finest]
        order = np.argsort(is_long[source], kind="stable")
        sample = Sample.of(picks.take(order), finest[order], weight[order], model.vocabulary)
        return cls(sizes, n_weak, sample, is_long[source][order])


def topics_table(model: TopicModel, levels: list[Marks], texts: Texts) -> pa.Table:
    """A row for each topic of each level, in the order of their ids. The examples are those of the model's history."""
    examples = sample_of(model, model.history.examples)
    return pa.concat_tables(_level(model, marks, texts, examples) for marks in levels).sort_by("topic").combine_chunks()


def cluster_tables(model: TopicModel, levels: list[Marks], topics: pa.Table) -> dict[str, pa.Table]:
    """The tables "clusters" and "themes"."""
    ids = np.array([cluster.id for cluster in model.clusters], np.int32)
    rows = topics.take(positions(ids, topics["topic"].to_numpy()))
    profiles = sp.vstack([one.profiles for one in levels], "csr")[positions(ids, np.array(list(model.topics.by_id)))]
    themes, theme_of = theme_table(model, topics, rows["n_short"].to_numpy(), rows["n_long"].to_numpy())
    x, y = (pa.array(one, from_pandas=True) for one in layout.positions(profiles, model.sizes.sum(axis=0)).T)
    more = {"related": _related(ids, profiles), "theme": theme_of, "theme_label": themes["label"].take(theme_of)}
    clusters = with_columns(rows, cluster=ids, x=x, y=y, **more).select(_CLUSTERS)
    return {"clusters": clusters.sort_by("cluster"), "themes": themes}


def topic_rows(tables: Mapping[str, pa.Table]) -> dict[int, dict[str, Any]]:
    """Each topic's row, by its id. A run with a model of format 1 has only the clusters, which are all its topics."""
    if "clusters" not in tables:
        raise UserError("The model was opened without its tables, which hold the examples. Open a whole OUTPUT.")
    if "topics" in tables:
        return {row["topic"]: row for row in tables["topics"].to_pylist()}
    return {row["cluster"]: {"n_weak": 0, **row} for row in tables["clusters"].to_pylist()}


def _level(model: TopicModel, marks: Marks, texts: Texts, examples: Sample) -> pa.Table:
    topics, clusters = [model.topics.by_id[id_] for id_ in marks.ids.tolist()], {one.id for one in model.clusters}
    sizes, n_weak = (_by_group(counts, marks.group_of) for counts in (texts.sizes, texts.n_weak))
    names, is_long = [one.name for one in model.sources], np.array([one.is_long for one in model.sources])
    n_short, n_long = sizes[~is_long].sum(axis=0), sizes[is_long].sum(axis=0)
    return pa.table(
        {
            "topic": marks.ids,
            "parent": pa.array([topic.parent for topic in topics], pa.int32()),
            "level": pa.array([topic.level for topic in topics], pa.int32()),
            "label": marks.labels,
            "top_words": pa.array(marks.top_words, _STRINGS),
            "n_short": n_short,
            "n_long": n_long,
            "n_weak": n_weak.sum(axis=0),
            "name": pa.array(marks.names, pa.string()),
            "description": pa.array(marks.descriptions, pa.string()),
            "category": model.categories.of_groups(model.topics, marks.group_of),
            "is_cluster": [topic.id in clusters for topic in topics],
            "catch_all": catch_alls(model, marks.group_of),
            "muted": [topic.muted for topic in topics],
            "sizes": pa.array([list(zip(names, rows, strict=True)) for rows in sizes.T.tolist()], _SIZES),
            "top_phrases": pa.array(marks.top_phrases, _STRINGS),
            "coherence": _coherence(marks, texts, by_long=(n_short == 0) & (n_long > 0)),
            **example_columns(model, examples, marks),
            **lasting_columns(model, marks.group_of),
            "related": _related(marks.ids, marks.profiles),
            "support": _support(_by_group(model.fit.counts.documents, marks.group_of[model.fit.leaf_of]), is_long),
        }
    )


def _coherence(marks: Marks, texts: Texts, by_long: np.ndarray) -> np.ndarray:
    """Each topic's among the short texts, or where `by_long` says that it has none, among the long documents."""
    masks = texts.is_long & by_long.any(), ~texts.is_long
    has_word, weight = texts.sample.has_word, texts.sample.weight
    return np.where(by_long, *(coherence(has_word[mask], weight[mask], marks.words) for mask in masks))


def _related(ids: np.ndarray, profiles: sp.csr_matrix) -> pa.Array:
    return pa.array([ids[some].tolist() for some in layout.related(profiles)], _IDS)


def _support(documents: np.ndarray, is_long: np.ndarray) -> pa.Array:
    has_short, has_long = (documents[sources].sum(axis=0) > 0 for sources in (~is_long, is_long))
    return pa.array(np.select([has_short & has_long, has_short, has_long], ["both", "short", "long"], "none").tolist())


def _by_group(counts: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(group_of, row) for row in counts], counts.dtype)


def _cells(table: pa.Table, model: TopicModel) -> tuple[np.ndarray, np.ndarray]:
    """The index of each row's source and finest topic."""
    sources = pc.index_in(table["source"], pa.array([source.name for source in model.sources]))
    return sources.to_numpy(), positions(table["topic"].to_numpy(), model.topics.finest)


def _sums(table: pa.Table, column: str, model: TopicModel) -> np.ndarray:
    """(S, F) sums of a column."""
    assigned = table.filter(pc.not_equal(table["topic"], NO_TOPIC))
    sums = np.zeros((len(model.sources), len(model.topics.finest)), np.int64)
    np.add.at(sums, _cells(assigned, model), assigned[column].to_numpy())
    return sums
