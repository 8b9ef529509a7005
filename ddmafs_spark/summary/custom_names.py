"""Naming topics with a function of the user's."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.topics import topic_rows

NameFunction = Callable[[list[str], list[str]], str | None]


def names_from(
    function: NameFunction, model: TopicModel, tables: Mapping[str, pa.Table], level: int | None = None
) -> dict[int, str]:
    """Call `function(words, examples)` for each topic that has no name and is not muted, and return the names by id.

    Args:
        function: given a topic's top words and phrases, and its typical texts. It returns a name, or None to keep the
            label. A name that another topic has gets this one's id after it.
        tables: those of the model's run.
        level: name this level's topics alone.
    """
    if not callable(function):
        raise UserError(
            f"Give a function that takes a topic's words and examples and returns a name, not {function!r}."
        )
    rows, names, taken = topic_rows(tables), {}, set(model.topics.names.values())
    for id_ in _unnamed(model, level):
        name = _checked(function(words_of(rows[id_]), examples_of(rows[id_])), id_)
        if name:
            # A name that is a number would be taken for an id.
            while name in taken or name.isdecimal():
                name += f" ({id_})"
            names[id_] = name
            taken.add(name)
    return names


def words_of(row: dict) -> list[str]:
    """A topic's top words and phrases."""
    return [*row["top_words"], *row["top_phrases"]]


def examples_of(row: dict) -> list[str]:
    """A topic's typical texts, or else the starts of its best long documents."""
    return [one["text"] for one in row["typical_texts"] or row["best_documents"]]


def _unnamed(model: TopicModel, level: int | None) -> list[int]:
    """The clusters come first, and so get the plain names. A topic and its only child are asked about once."""
    topics, clusters = model.topics, {cluster.id for cluster in model.clusters}
    if level is not None and level not in range(1, len(topics.paths) + 1):
        raise UserError(f"The model has no level {level!r}. Give a whole number from 1 to {len(topics.paths)}.")
    chosen: dict[int, int] = {}
    for topic in sorted(topics.all, key=lambda topic: (topic.id not in clusters, topic.id)):
        if level in (None, topic.level) and not topic.name and not topic.muted:
            chosen.setdefault(topics.aliases(topic.id)[0], topic.id)
    return list(chosen.values())


def _checked(name: object, id_: int) -> str:
    if not isinstance(name, str | None):
        raise UserError(f"The naming function must return text or None, but for topic {id_} it returned {name!r}.")
    return " ".join((name or "").split())
