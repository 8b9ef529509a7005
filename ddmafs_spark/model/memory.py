"""What a model remembers so that it can be updated. All of it is bounded."""

from dataclasses import dataclass, field

import numpy as np

# What one update leaves of freshness. More keeps a topic through a longer silence, and a new word out for longer.
FRESHNESS_KEPT = 0.7
# Fingerprints of batches that are kept. More catches an older repeat, at 25 bytes each.
REMEMBERED_BATCHES = 500


@dataclass(frozen=True)
class Waiting:
    """Terms outside the vocabulary that may yet earn a place in it. Only their hashes are kept.

    Attributes:
        hashes: uint64, rising.
        documents: how many documents have had each.
    """

    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    documents: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    freshness: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Memory:
    """Freshness is a sum of shares of each batch, in which the older batches count for less.

    Attributes:
        next_id: no cluster has ever had this id, or a higher one.
        word_freshness: (V,).
        component_freshness: (K,).
        updates: batches folded in since the fit.
        batches: a fingerprint of each source of the latest batches, the oldest first.
    """

    next_id: int
    word_freshness: np.ndarray
    component_freshness: np.ndarray
    updates: int = 0
    batches: tuple[str, ...] = ()
    waiting: Waiting = field(default_factory=Waiting)

    def batches_after(self, fingerprints: list[str]) -> tuple[str, ...]:
        """The fingerprints to keep once these have been seen."""
        older = (one for one in self.batches if one not in fingerprints)
        return (*older, *sorted(fingerprints))[-REMEMBERED_BATCHES:]


def shares(counts: np.ndarray) -> np.ndarray:
    """The freshness that one batch gives."""
    return counts / max(float(counts.sum()), 1.0)
