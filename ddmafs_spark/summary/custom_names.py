"""Naming topics with a function of the user's, such as a call to a language model."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import TopicModel

NameFunction = Callable[[list[str], list[str]], str | None]


def names_from(
    function: NameFunction, model: TopicModel, tables: Mapping[str, pa.Table], level: int | None = None
) -> dict[int, str]:
    """Call `function(words, examples)` for each cluster that has no name and is not muted, and return the names by id.

    Args:
        tables: those of the model's run. One of an earlier release has only the clusters.
        function: given a topic's top phrases and words, and its typical texts. It returns a name, or None to keep the
            label. A name that another topic has gets this one's id after it.
        level: name this level's topics, and not the clusters.
    """
    if not callable(function):
        raise UserError(
            f"Give a function that takes a topic's words and examples and returns a name, not {function!r}."
        )
    if "clusters" not in tables:
        raise UserError("The model was opened without its tables, which hold the examples. Open a whole OUTPUT.")
    table, key = (tables["topics"], "topic") if "topics" in tables else (tables["clusters"], "cluster")
    rows, names, taken = {row[key]: row for row in table.to_pylist()}, {}, set(model.topics.names.values())
    for id_ in _unnamed(model, level):
        name = _checked(function(*_evidence(rows[id_])), id_)
        if name:
            # A name that is a number would be taken for an id.
            while name in taken or name.isdecimal():
                name += f" ({id_})"
            names[id_] = name
            taken.add(name)
    return names


def _unnamed(model: TopicModel, level: int | None) -> list[int]:
    n_levels = len(model.topics.paths)
    if level is not None and level not in range(1, n_levels + 1):
        raise UserError(f"The model has no level {level!r}. Give a whole number from 1 to {n_levels}.")
    chosen = model.clusters if level is None else [topic for topic in model.topics.all if topic.level == level]
    return sorted(topic.id for topic in chosen if not topic.name and not topic.muted)


def _evidence(row: dict) -> tuple[list[str], list[str]]:
    examples = row["typical_texts"] or row["best_documents"]
    return [*row["top_words"], *row["top_phrases"]], [one["text"] for one in examples]


def _checked(name: object, id_: int) -> str:
    if not isinstance(name, str | None):
        raise UserError(f"The naming function must return text or None, but for topic {id_} it returned {name!r}.")
    return " ".join((name or "").split())
