"""The tables that describe a run."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary import layout
from ddmafs_spark.summary.coherence import coherence
from ddmafs_spark.summary.examples import best_documents, typical_texts
from ddmafs_spark.summary.phrases import top_phrases
from ddmafs_spark.summary.sample import Sample
from ddmafs_spark.summary.scan import UNASSIGNED, Scan, scan, summed
from ddmafs_spark.summary.themes import theme_table
from ddmafs_spark.summary.volume import volume_table
from ddmafs_spark.summary.words import top_words, unique_labels, word_scores, written

_STRINGS = pa.list_(pa.string())
_SIZES = pa.list_(pa.struct({"source": pa.string(), "rows": pa.int64()}))


@dataclass(frozen=True)
class _Marks:
    """What the model alone says of each cluster: its top words, its profile, and how like each other one it is."""

    words: list[np.ndarray]
    profiles: sp.csr_matrix
    likeness: np.ndarray

    @classmethod
    def of(cls, model: TopicModel) -> "_Marks":
        scores = word_scores(model.fit, model.fit.cluster_of, len(model.clusters))
        words, profiles = top_words(scores), layout.profiles(scores)
        return cls(words, profiles, layout.likeness_of(profiles))


def summarise(labelled: Rows, model: TopicModel) -> dict[str, pa.Table]:
    """Describe labelled rows in one pass: "clusters", "themes", "statuses" and, if they have times, "volume"."""
    found = scan(labelled, tuple(source.name for source in model.sources if source.is_long), len(model.clusters))
    sizes = _sizes(found.counts, model)
    is_long = np.array([source.is_long for source in model.sources])
    n_short, n_long = sizes[~is_long].sum(axis=0), sizes[is_long].sum(axis=0)
    marks = _Marks.of(model)
    themes, theme_of = theme_table(model, marks.likeness, n_short, n_long)
    columns = {
        "cluster": pa.array([cluster.id for cluster in model.clusters], pa.int32()),
        "label": _labels(model, marks.words),
        "n_short": n_short,
        "n_long": n_long,
        "sizes": _sizes_column(sizes, model),
        **_descriptions(model, marks, *_samples(found, sizes, model), by_long=(n_short == 0) & (n_long > 0)),
        "theme": theme_of,
        "theme_label": themes["label"].take(theme_of),
        "support": _support(model),
        "muted": [cluster.muted for cluster in model.clusters],
    }
    statuses = summed(found.counts, "source", "status").sort_by([("source", "ascending"), ("status", "ascending")])
    tables = {"clusters": pa.table(columns).sort_by("cluster"), "themes": themes, "statuses": statuses}
    return tables | ({"volume": volume_table(found.volume)} if len(found.volume) else {})


def cluster_labels(model: TopicModel) -> list[str]:
    """A unique label for each of `model.clusters`. It depends on the model alone, so every batch gets the same."""
    return _labels(model, top_words(word_scores(model.fit, model.fit.cluster_of, len(model.clusters))))


def _labels(model: TopicModel, words: list[np.ndarray]) -> list[str]:
    names, ids = [cluster.name for cluster in model.clusters], [cluster.id for cluster in model.clusters]
    return unique_labels(written(words, model.vocabulary), names, ids)


def _descriptions(
    model: TopicModel, marks: _Marks, short: Sample, long: Sample, by_long: np.ndarray
) -> dict[str, pa.Array]:
    """Describe each cluster by its short texts, or where `by_long` says that it has none, by its long documents."""
    ids, words = np.array([cluster.id for cluster in model.clusters]), marks.words
    phrases, coherences = top_phrases(short, model), coherence(short.has_word, short.weight, words)
    if by_long.any():
        of_long = top_phrases(long, model)
        phrases = [of_long[index] if by_long[index] else some for index, some in enumerate(phrases)]
        coherences = np.where(by_long, coherence(long.has_word, long.weight, words), coherences)
    x, y = layout.positions(marks.likeness, model.sizes.sum(axis=0)).T
    return {
        "top_words": pa.array(written(words, model.vocabulary), _STRINGS),
        "top_phrases": pa.array(phrases, _STRINGS),
        "typical_texts": typical_texts(short, marks.profiles),
        "best_documents": best_documents(long, len(ids)),
        "coherence": pa.array(coherences),
        "related": pa.array([ids[some].tolist() for some in layout.related(marks.likeness)], pa.list_(pa.int32())),
        "x": pa.array(x, from_pandas=True),
        "y": pa.array(y, from_pandas=True),
    }


def _cells(table: pa.Table, model: TopicModel) -> tuple[np.ndarray, np.ndarray]:
    """The index of each row's source and cluster."""
    sources = pc.index_in(table["source"], pa.array([source.name for source in model.sources]))
    clusters = pc.index_in(table["cluster"], pa.array([cluster.id for cluster in model.clusters], pa.int32()))
    return sources.to_numpy(), clusters.to_numpy()


def _sizes(table: pa.Table, model: TopicModel) -> np.ndarray:
    """(S, C) sums of `rows`."""
    assigned = table.filter(pc.not_equal(table["cluster"], UNASSIGNED))
    sizes = np.zeros((len(model.sources), len(model.clusters)), np.int64)
    np.add.at(sizes, _cells(assigned, model), assigned["rows"].to_numpy())
    return sizes


def _sizes_column(sizes: np.ndarray, model: TopicModel) -> pa.Array:
    names = [source.name for source in model.sources]
    return pa.array([list(zip(names, rows, strict=True)) for rows in sizes.T.tolist()], _SIZES)


def _samples(found: Scan, sizes: np.ndarray, model: TopicModel) -> tuple[Sample, Sample]:
    """The short and the long picks, weighted so that each cluster has its true share."""
    source, cluster = _cells(found.picks, model)
    weight = sizes[source, cluster] / _sizes(found.picks, model)[source, cluster]
    is_long = np.array([one.is_long for one in model.sources])[source]
    short, long = (
        Sample.of(found.picks.filter(mask), cluster[mask], weight[mask], model.vocabulary)
        for mask in (~is_long, is_long)
    )
    return short, long


def _support(model: TopicModel) -> pa.Array:
    documents, is_long = model.sizes, np.array([source.is_long for source in model.sources])
    has_short, has_long = (documents[sources].sum(axis=0) > 0 for sources in (~is_long, is_long))
    return pa.array(np.select([has_short & has_long, has_short, has_long], ["both", "short", "long"], "none").tolist())
