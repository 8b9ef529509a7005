"""The alerts of an update: which topics are new, growing or fading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.memory import FRESHNESS_KEPT
from ddmafs_spark.model.topic_history import topic_sums
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.marks import Marks
from ddmafs_spark.summary.scan import Scan
from ddmafs_spark.summary.volume import chance_of_so_many

# A topic is growing if it has this many times the texts expected, and fading if it has as many times fewer.
TREND_RATIO = 2
# The chance that a batch like the ones before it has any cluster that grows, or any that fades.
_FALSE_TREND = 0.01
# Earlier rows weigh no more than a few batches do, or this many. So a large fit does not set the usual for ever.
_LEAST_RECENT = 10_000
# The texts with which a topic has half a say in how large the batch is, and the rounds in which that settles.
_HALF_A_VOTE, _ROUNDS = 10, 3
# Topics that rise or fade together are one story if their profiles have this cosine. Lower joins unlike ones too.
_SAME_STORY = 0.3
_UNTOLD, _TINY = -1, 1e-3
_TRENDS = pa.schema(
    {
        "cluster": pa.int32(),
        "topic": pa.int32(),
        "label": pa.string(),
        "trend": pa.string(),
        "n_short": pa.int64(),
        "expected": pa.float64(),
        "also": pa.list_(pa.int32()),
    }
)


@dataclass(frozen=True)
class Trends:
    """A batch beside the recent ones, by finest topic.

    Attributes:
        model: it has not recorded the batch yet.
        seen, weak, pinned: (F,) the batch's firm fits that are not pinned, its weak fits, and its pinned rows.
        usual: (F,) the recent batches' firm fits.
        is_new: (F,) whether the topic came with this batch.
        most: (F,) the most rows that the batch's words leave room for in its cluster, or NaN if they do not tell.
    """

    model: TopicModel
    seen: np.ndarray
    weak: np.ndarray
    pinned: np.ndarray
    usual: np.ndarray
    is_new: np.ndarray
    most: np.ndarray

    @classmethod
    def of(cls, model: TopicModel, fresh: Scan, leeways: Mapping[int, float]) -> "Trends":
        """`fresh` has the short texts that the model has just counted."""
        finest, history = model.topics.finest, model.history
        rows, weak, pinned = (topic_sums(fresh.counts, name, finest) for name in ("rows", "weak", "pinned"))
        is_new = ~np.isin(finest, history.tallies["topic"].to_numpy())
        most = np.bincount(model.cluster_of_finest, rows)[model.cluster_of_finest]
        most += [leeways.get(id_, np.nan) for id_ in model.topics.cluster_ids.tolist()]
        return cls(model, rows - weak - pinned, weak, pinned, history.tally("recent", finest), is_new, most)

    def remembered(self) -> tuple[np.ndarray, np.ndarray]:
        """(F,) the tallies `recent` and `faded`, by which the next batch does not repeat an alert."""
        usual, cluster_of = self.usual, self.model.cluster_of_finest
        if not (self.seen.any() and usual.any()):
            return usual + self.seen + self.pinned * (not usual.any()), self._had_faded
        moves = self._cluster_moves
        is_low = np.bincount(cluster_of, self.seen - usual * self._scale)[cluster_of] < 0
        # The usual moves up to where today's level is no growth, and a return to half of it is no fading.
        usual = np.where(self.is_new | (moves > 0), self.seen / self._scale / np.sqrt(TREND_RATIO), usual)
        most = max(self.seen.sum() / (1 - FRESHNESS_KEPT), _LEAST_RECENT)
        recent = usual * min(FRESHNESS_KEPT, most / max(usual.sum(), 1)) + self.seen
        return recent, ((moves < 0) | (is_low & (self._had_faded > 0))).astype(float)

    def table(self, described: pa.Table, levels: list[Marks]) -> pa.Table:
        """The table "trends", the most striking first. `described` is the table "topics". A catch-all is no news."""
        topics, records = self.model.topics, []
        told = described.select(["topic", "label"]).filter(pc.invert(described["catch_all"]))
        labels, expected = dict(zip(*told.to_pydict().values(), strict=True)), self.usual * self._scale
        ids, profiles = np.concatenate([one.ids for one in levels]), sp.vstack([one.profiles for one in levels], "csr")
        alerts = self._alerts(np.array(list(labels)))
        trend_of = {one: trend for trend, told in alerts.items() for one in np.unique(told).tolist() if one in labels}
        found = [topic for topic, trend in trend_of.items() if trend != "new" or self._is_news(topic)]
        found.sort(key=lambda topic: -abs((self.seen - expected)[topics.under(topic)].sum()))
        for trends in ("new", "growing"), ("fading",):
            some = [topic for topic in found if trend_of[topic] in trends]
            for topic, *also in _stories(some, profiles[positions(np.array(some, int), ids)]):
                own, held = topics.under(topic), np.isin(topics.paths, [topic, *also]).any(axis=0)
                cluster = np.bincount(topics.cluster_ids[own], (self.seen + expected)[own] + 1).argmax()
                sizes = int(self.seen[held].sum()), expected[held].sum()
                records.append((cluster, topic, labels[topic], trend_of[topic], *sizes, also))
        records.sort(key=lambda record: list(alerts).index(record[3]))
        return pa.Table.from_pylist([dict(zip(_TRENDS.names, one, strict=True)) for one in records], _TRENDS)

    def _is_news(self, topic: int) -> bool:
        """Whether a new topic has texts, and was not opened by the user's own pins or categories."""
        under = self.model.topics.under(topic)
        return self.seen[under].any() and not (self.model.topics.by_id[topic].name or self.pinned[under].any())

    @property
    def _had_faded(self) -> np.ndarray:
        return self.model.history.tally("faded", self.model.topics.finest)

    def _alerts(self, tellable: np.ndarray) -> dict[str, np.ndarray]:
        """For each trend, (F,) the topic that it is told of. Several give way to a broader one that has it too."""
        topics, cluster_of, scale = self.model.topics, self.model.cluster_of_finest, self._scale
        moves, is_heard = self._cluster_moves, ~topics.is_muted & np.isin(topics.cluster_ids, tellable)
        had_faded = np.bincount(cluster_of, self._had_faded)[cluster_of] > 0
        # New topics within a growing cluster are a part of that story.
        is_new = self.is_new & ~topics.is_muted & ~(is_heard & (moves > 0))
        alerts = {
            "new": np.where(is_new, topics.finest, _UNTOLD),
            "growing": np.where(is_heard & (moves > 0), topics.cluster_ids, _UNTOLD),
            "fading": np.where(is_heard & (moves < 0) & ~had_faded, topics.cluster_ids, _UNTOLD),
        }
        for depth in reversed(range(len(topics.paths))):
            ids, group_of = topics.paths[depth], topics.groups(depth + 1)[1]
            moves, is_all_new = self._moves(group_of, scale), np.bincount(group_of, ~self.is_new)[group_of] == 0
            for told, has_trend in zip(alerts.values(), (is_all_new, moves > 0, moves < 0), strict=True):
                is_told = told != _UNTOLD
                firsts = np.unique(told, return_index=True)[1]
                n_told = np.bincount(group_of[firsts], is_told[firsts], group_of.max() + 1)[group_of]
                is_raised = (n_told > 1) | (is_all_new & (depth >= topics.cluster_depths))
                told[:] = np.where(is_told & has_trend & is_raised, ids, told)
        return alerts

    @cached_property
    def _scale(self) -> float:
        """The batch's size beside the usual, among the topics that carry on.

        A large story that comes or goes changes every other topic's share. So the finest topics vote, with at most one
        vote each, and the clusters that stray from the median are then left out of both sizes.
        """
        cluster_of, of_old = self.model.cluster_of_finest, self.seen * ~self.is_new
        ratios = (of_old + _TINY) / (self.usual + _TINY)
        order = np.argsort(ratios)
        weights = np.sqrt(of_old / (of_old + _HALF_A_VOTE) * self.usual / (self.usual + _HALF_A_VOTE))
        votes = np.cumsum(weights[order])
        scale = ratios[order[np.searchsorted(votes, votes[-1] / 2)]]
        for _ in range(_ROUNDS):
            is_steady = self._moves(cluster_of, scale) == 0
            scale = (of_old[is_steady].sum() + _TINY) / (self.usual[is_steady].sum() + _TINY)
        return float(scale)

    @cached_property
    def _cluster_moves(self) -> np.ndarray:
        """The clusters' `_moves`. One whose words have not moved with it has only traded texts with others."""
        cluster_of = self.model.cluster_of_finest
        moves, expected = self._moves(cluster_of, self._scale), np.bincount(cluster_of, self.usual * self._scale)
        room = self.most / (expected[cluster_of] + _TINY)
        return np.where(np.where(moves > 0, room < TREND_RATIO, room >= 1), 0, moves)

    def _moves(self, group_of: np.ndarray, scale: float) -> np.ndarray:
        """(F,) 1 in the groups that have grown, -1 in those that have faded, and 0 in the rest.

        New topics make no growth, as they are told themselves. Nor does a flood of strays, some of which pass as firm.
        """
        counts = self.seen, self.seen * ~self.is_new, self.weak, self.usual
        seen, of_old, weak, usual = (np.bincount(group_of, one) for one in counts)
        expected, level = usual * scale, _FALSE_TREND / len(self.model.clusters)
        grows = (of_old > TREND_RATIO * expected) & (seen >= weak) & (chance_of_so_many(of_old, usual, scale) < level)
        fades = (seen * TREND_RATIO < expected) & (chance_of_so_many(usual, seen, 1 / scale) < level)
        return (grows.astype(int) - fades)[group_of]


def _stories(topics: list[int], profiles: sp.csr_matrix) -> Iterator[list[int]]:
    """Each topic that leads a story, with the later ones that are most like it and like it enough."""
    likeness, leader_of = (profiles @ profiles.T).toarray(), np.arange(len(topics))
    for at in range(1, len(topics)):
        if likeness[at, :at].max() >= _SAME_STORY:
            leader_of[at] = leader_of[likeness[at, :at].argmax()]
    return ([topics[at] for at in np.flatnonzero(leader_of == leader)] for leader in np.unique(leader_of))
