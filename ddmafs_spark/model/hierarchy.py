"""The tree of topics as users know it: ids, names, mutes, and which topics are the clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

NOT_MOVED = -1


@dataclass(frozen=True)
class Topic:
    """A topic of any level, of which 1 is the broadest. It is muted if all that it holds is."""

    id: int
    level: int
    parent: int | None
    name: str | None
    muted: bool


@dataclass(frozen=True, eq=False)
class TopicTree:
    """L levels over F finest topics. A depth is a level counted from 0.

    Each finest topic lies in one cluster, which is the topic itself or one of its ancestors.

    Attributes:
        paths: (L, F) int32, the id of each finest topic's ancestor at each depth. The last row has their own ids.
        depth: that of the clusters, but for those that come of a split.
        cluster_depths: (F,) the depth of each finest topic's cluster.
        names: those that the user gave, by id.
        is_muted: (F,) bool.
        moved_from: (F,) the cluster that a merge took the finest topic from, or `NOT_MOVED`. A refit matches by it.
    """

    paths: np.ndarray
    depth: int
    cluster_depths: np.ndarray
    names: Mapping[int, str]
    is_muted: np.ndarray
    moved_from: np.ndarray

    @classmethod
    def of(cls, paths: np.ndarray | Sequence[Sequence[int]], depth: int = 0) -> "TopicTree":
        """A tree that no one has edited."""
        paths = np.asarray(paths, np.int32)
        size = paths.shape[1]
        return cls(paths, depth, np.full(size, depth), {}, np.zeros(size, bool), np.full(size, NOT_MOVED))

    @property
    def finest(self) -> np.ndarray:
        """(F,) the ids of the finest topics."""
        return self.paths[-1]

    @property
    def sizes(self) -> list[int]:
        """The number of topics at each level."""
        return [len(np.unique(row)) for row in self.paths]

    @cached_property
    def cluster_ids(self) -> np.ndarray:
        """(F,) the id of each finest topic's cluster."""
        return self.paths[self.cluster_depths, np.arange(self.paths.shape[1])]

    @cached_property
    def all(self) -> tuple[Topic, ...]:
        """Every topic, from the broadest level to the finest."""
        topics = []
        for depth, row in enumerate(self.paths):
            ids, group_of = distinct(row)
            firsts, n_heard = np.unique(group_of, return_index=True)[1], np.bincount(group_of, ~self.is_muted)
            parents = self.paths[depth - 1, firsts].tolist() if depth else [None] * len(ids)
            for id_, parent, heard in zip(ids.tolist(), parents, n_heard, strict=True):
                topics.append(Topic(id_, depth + 1, parent, self._shown_name(id_), not heard))
        return tuple(topics)

    @cached_property
    def by_id(self) -> dict[int, Topic]:
        """Every topic, in the order of `all`."""
        return {topic.id: topic for topic in self.all}

    def groups(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids of a level's topics in the order of `all`, and (F,) each finest topic's position among them."""
        return distinct(self.paths[level - 1])

    def under(self, topic: int) -> np.ndarray:
        """(F,) which finest topics this one holds."""
        return (self.paths == topic).any(axis=0)

    def holding_just(self, finest: np.ndarray) -> int | None:
        """The broadest topic that holds the finest topics of an (F,) mask and no others, if there is one."""
        path = self.paths[:, [finest.argmax()]]
        return next(iter(path[((self.paths == path) == finest).all(axis=1), 0].tolist()), None)

    def aliases(self, topic: int) -> list[int]:
        """The topics that hold just what this one does, itself included: a parent and its only child do."""
        return self._aliases[topic]

    def take(self, finest: np.ndarray) -> "TopicTree":
        """The tree over the finest topics at these positions."""
        paths = self.paths[:, finest]
        left = set(paths.ravel().tolist())
        names = {id_: name for id_, name in self.names.items() if id_ in left}
        return TopicTree(
            paths, self.depth, self.cluster_depths[finest], names, self.is_muted[finest], self.moved_from[finest]
        )

    def renumbered(self, ids: Mapping[int, int]) -> "TopicTree":
        """The same tree, given every topic's next id."""
        names = {ids[id_]: name for id_, name in self.names.items()}
        return replace(self, paths=np.vectorize(ids.__getitem__, [np.int32])(self.paths), names=names)

    def _shown_name(self, topic: int) -> str | None:
        return next((self.names[one] for one in (topic, *self.aliases(topic)) if one in self.names), None)

    @cached_property
    def _aliases(self) -> dict[int, list[int]]:
        # Of two topics that share a finest one, one holds the other. So the same size means the same contents.
        chains: dict[tuple[int, int], list[int]] = {}
        for row in self.paths:
            ids, firsts, sizes = (one.tolist() for one in np.unique(row, return_index=True, return_counts=True))
            for id_, first, size in zip(ids, firsts, sizes, strict=True):
                chains.setdefault((first, size), []).append(id_)
        return {id_: chain for chain in chains.values() for id_ in chain}


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in the order in which they first come, and the int32 position of each value among them."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return values[np.sort(firsts)], np.argsort(np.argsort(firsts)).astype(np.int32)[inverse]


def positions(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where each id stands among some distinct ones, or -1."""
    place = np.full(max(values.max(initial=0), known.max(initial=0)) + 2, -1, np.int32)
    place[known] = np.arange(len(known))
    return place[values]


def numbered(paths: np.ndarray) -> np.ndarray:
    """Rows of ids as `Fit.broader` has them, each numbered from 0."""
    return np.array([distinct(row)[1] for row in paths], np.int32).reshape(paths.shape)
