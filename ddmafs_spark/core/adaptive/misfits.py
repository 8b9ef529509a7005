"""Finding the short texts that the clusters explain worst, wherever they live."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ddmafs_spark.core.data import FREE, Block, Engine
from ddmafs_spark.core.labels import label
from ddmafs_spark.core.results import Parameters
from ddmafs_spark.core.sample import Gathered


@dataclass(frozen=True)
class _Worst:
    """At most `limit` documents, with each one's shortfall. Keys break ties, so the order of a sum does not matter."""

    limit: int
    blocks: tuple[Block, ...] = ()
    shortfalls: tuple[np.ndarray, ...] = ()

    def __add__(self, other: "_Worst") -> "_Worst":
        blocks, shortfalls = self.blocks + other.blocks, self.shortfalls + other.shortfalls
        if sum(map(len, blocks)) <= self.limit:
            return _Worst(self.limit, blocks, shortfalls)
        order = np.lexsort((np.concatenate([block.keys for block in blocks]), -np.concatenate(shortfalls)))
        is_kept = np.zeros(len(order), bool)
        is_kept[order[: self.limit]] = True
        kept = [np.flatnonzero(part) for part in np.split(is_kept, np.cumsum([len(block) for block in blocks])[:-1])]
        parts = [(b.take(rows), s[rows]) for b, s, rows in zip(blocks, shortfalls, kept, strict=True) if len(rows)]
        return _Worst(self.limit, *map(tuple, zip(*parts, strict=True)))


def gather_misfits(engine: Engine, parameters: Parameters, usual_score: float, limit: int) -> list[Block]:
    """The `limit` unpinned short texts that fall furthest below `usual_score` a word: a block for each source.

    A shortfall is counted in standard errors, so a long text that nothing explains goes before an unlucky short one.
    """
    worst = engine.run(_find_worst, (parameters, usual_score, limit))
    return Gathered(worst.blocks).by_source(len(parameters.is_long))


def _find_worst(blocks: Iterable[Block], shared: tuple[Parameters, float, int]) -> _Worst:
    parameters, usual_score, limit = shared
    every, temperature = np.arange(parameters.n_components), np.ones(len(parameters.is_long))
    worst, waiting, floor = _Worst(limit), _Worst(2**62), -np.inf
    for block in blocks:
        if not parameters.is_long[block.source]:
            scores = label(block, parameters, every, temperature).score
            shortfalls = (usual_score - scores) * np.sqrt(np.diff(block.indptr))
            rows = np.flatnonzero((shortfalls >= floor) & (block.pins == FREE))
            waiting += _Worst(limit, (block.take(rows),), (shortfalls[rows],))
        # Sorting only now and then, and skipping what can no longer get in, keeps this as cheap as a sweep.
        if sum(map(len, waiting.blocks)) > limit:
            worst, waiting = worst + waiting, _Worst(2**62)
            floor = min(part.min() for part in worst.shortfalls)
    return worst + waiting
