"""What the model alone says of each topic of each level: its label, its words and its profile."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary import layout
from ddmafs_spark.summary.naming import Namer
from ddmafs_spark.summary.words import LevelScores, level_scores


@dataclass(frozen=True)
class Marks:
    """One level's topics.

    Attributes:
        group_of: (F,) each finest topic's position in `ids`.
        words: the indices of each topic's `top_words`.
    """

    ids: np.ndarray
    group_of: np.ndarray
    labels: list[str]
    top_words: list[list[str]]
    words: list[np.ndarray]
    profiles: sp.csr_matrix


def marks_of(model: TopicModel, scores: Sequence[LevelScores] = ()) -> list[Marks]:
    """The marks of each level, from broad to fine. Labels are unique within a level, and among the clusters."""
    namer = Namer(model)
    levels = [_level(model, namer, level, own) for level, own in enumerate(scores or level_scores(model), 1)]
    unnamed, uses = {one.id for one in model.clusters if not one.name}, Counter(one.name for one in model.clusters)
    for marks in levels:
        for at, id_ in enumerate(marks.ids.tolist()):
            if id_ in unnamed:
                marks.labels[at] += f" ({id_})" if uses[marks.labels[at]] else ""
                uses[marks.labels[at]] += 1
    return levels


def topic_labels(model: TopicModel) -> dict[int, str]:
    """Each topic's label by its id. It depends on the model alone, so every batch gets the same."""
    return {id_: label for one in marks_of(model) for id_, label in zip(one.ids.tolist(), one.labels, strict=True)}


def _level(model: TopicModel, namer: Namer, level: int, scores: LevelScores) -> Marks:
    ids, group_of = model.topics.groups(level)
    return Marks(ids, group_of, *namer.level(level, scores.naming), layout.profiles(scores.plain))
