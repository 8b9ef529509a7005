"""Clusters gathered into themes, by cutting the model's merge tree."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ddmafs_spark.core.tree import cut
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.naming import Namer, unique_labels

# As many broad themes as a reader can tell apart by colour.
MOST_BROAD = 12
# With more clusters than this, broad themes are too large to read, and are divided once more.
_NARROW_FROM = 100


@dataclass(frozen=True)
class _Theme:
    members: np.ndarray
    parent: int | None
    label: str
    words: list[str]


def theme_table(model: TopicModel, n_short: np.ndarray, n_long: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """The themes, and each cluster's narrowest one. They depend on the model alone; only their sizes do not."""
    n_clusters = len(model.clusters)
    n_broad = min(round(math.sqrt(n_clusters)), MOST_BROAD)
    tree, namer = model.tree, Namer(model)
    themes = _level(model, namer, cut(tree, n_broad), None)
    theme_of = _narrowest(themes, n_clusters)
    if n_clusters > _NARROW_FROM:
        narrow = _level(model, namer, cut(tree, round(math.sqrt(n_broad * n_clusters))), theme_of)
        themes += [one for one in narrow if 1 < len(one.members) < np.sum(theme_of == one.parent)]
    numbers = range(len(themes))
    table = pa.table(
        {
            "theme": pa.array(numbers, pa.int32()),
            "parent": pa.array([one.parent for one in themes], pa.int32()),
            "label": unique_labels([[one.label] for one in themes], [None] * len(themes), numbers),
            "top_words": pa.array([one.words for one in themes], pa.list_(pa.string())),
            "n_clusters": [len(one.members) for one in themes],
            "n_short": [n_short[one.members].sum() for one in themes],
            "n_long": [n_long[one.members].sum() for one in themes],
        }
    )
    return table, _narrowest(themes, n_clusters)


def _level(model: TopicModel, namer: Namer, group_of: np.ndarray, parent_of: np.ndarray | None) -> list[_Theme]:
    """One cut of the tree, with the theme that the model saw most documents of first."""
    of_component = group_of[model.cluster_of]
    labels, words, _ = namer.groups(of_component, model.cluster_of)
    documents = np.bincount(of_component, model.fit.evidence.documents.sum(axis=0), len(words))
    groups = [(at, np.flatnonzero(group_of == at)) for at in np.argsort(-documents, kind="stable")]
    return [
        _Theme(members, None if parent_of is None else int(parent_of[members[0]]), labels[at], words[at])
        for at, members in groups
    ]


def _narrowest(themes: list[_Theme], n_clusters: int) -> np.ndarray:
    theme_of = np.zeros(n_clusters, np.int32)
    for number, theme in enumerate(themes):
        theme_of[theme.members] = number
    return theme_of
