"""A bounded sample of the corpus, brought to the driver."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ddmafs_spark.core.data import FREE, Block, Corpus
from ddmafs_spark.core.draws import uniforms


@dataclass(frozen=True)
class Gathered:
    """Blocks that an engine's task sends to the driver."""

    blocks: tuple[Block, ...] = ()

    def __add__(self, other: "Gathered") -> "Gathered":
        return Gathered(self.blocks + other.blocks)

    def by_source(self, n_sources: int) -> list[Block]:
        """One block for each source, sorted by key. It is empty where nothing was gathered."""
        return [
            Block.join([b for b in self.blocks if b.source == source] or [Block.of(np.empty((0, 1)), source)])
            for source in range(n_sources)
        ]


def draw_sample(corpus: Corpus, sizes: Sequence[int], salt: np.uint64) -> list[Block]:
    """Draw about `sizes[s]` documents of each source s, or all of them if it has no more.

    Pinned documents are drawn first: up to about that many of them, beside the others.
    """
    wanted = np.asarray(sizes, np.float64)
    n_pinned = np.zeros_like(wanted) if corpus.n_pinned is None else corpus.n_pinned
    shares = wanted / np.maximum(corpus.n_documents, 1), wanted / np.maximum(n_pinned, 1)
    return corpus.engine.run(_thin, (*shares, salt)).by_source(len(sizes))


def _thin(blocks: Iterable[Block], shared: tuple[np.ndarray, np.ndarray, np.uint64]) -> Gathered:
    free_share, pinned_share, salt = shared
    kept = []
    for block in blocks:
        share = np.where(block.pins == FREE, free_share[block.source], pinned_share[block.source])
        kept.append(block.take(np.flatnonzero(uniforms(block.keys, salt) < share)))
    return Gathered(tuple(kept))
