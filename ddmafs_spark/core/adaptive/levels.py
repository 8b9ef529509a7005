"""How many clusters there are: looking finer, and coarser, than where the cheap merges end."""

import numpy as np

from ddmafs_spark.core.adaptive.search import Search

# Splitting goes on while it multiplies the clusters by more than this. Less finds a few more, and is slower.
GROWING = 1.15
# The same for a sample of a larger corpus, where a round is a small part of the fit and a topic is many texts.
GROWING_IN_SAMPLE = 1.02
# The share of their clarity that more clusters must keep, and the least clarity. Less lets chance splits multiply.
AS_CLEAR, CLEAR = 0.9, 1.2
# Tries at a better grouping into the same number, in a sample of up to this many words. More is slower, and steadier.
POLISHES, POLISHED_WORDS = 3, 400_000
# How much a level's cost counts against its gain. More prefers a few broad clusters.
THRIFT = 0.63
# The merit by which a coarser level must win. Against the first level it is multiplied by that one's clarity.
BROADER_BY = 0.014
# A fall in merit that shows that real topics were joined, so that no coarser level is tried. More is bolder.
HOPELESS = 0.09


def refine(search: Search, limit: int, is_sample: bool = False) -> None:
    """Split every cluster and merge again, which parts topics that began as one. Repeat while that finds many.

    Parting topics leaves the clusters about as clear. Many more clusters that are less clear are chance, and undone.
    """
    while True:
        before, clarity, snapshot = search.n_clusters, search.clarity(), search.snapshot()
        search.split()
        search.coarsen(limit=limit)
        if search.n_clusters <= (GROWING_IN_SAMPLE if is_sample else GROWING) * before:
            return
        if search.clarity() < max(AS_CLEAR * clarity, CLEAR):
            search.restore(snapshot)
            return


def broaden(search: Search) -> None:
    """Go on merging at any price, and end at a coarser level if that one explains nearly as much with far less.

    Any texts can be split by whether they have some word, so a dear merge does not prove two topics. A level's merit
    is the log of its gain, less `THRIFT` times the log of the cost of naming a cluster, both against the first level.
    """
    first, snapshot = _measures(search), search.snapshot()
    best, to_beat = 0.0, BROADER_BY * max(search.clarity(), 1)
    while search.gain() > 0 and search.n_holding() > 3 and search.merge_round(target=1):
        gain, *costs = _measures(search) - first
        # The cost must fall by both counts, or swallowing tiny clusters would pass for thrift.
        merit = gain - THRIFT * max(costs)
        if merit > to_beat and search.n_holding() >= 3:
            best, to_beat, snapshot = merit, merit + BROADER_BY, search.snapshot()
        if merit < best - HOPELESS:
            break
    search.restore(snapshot)


def polish(search: Search) -> None:
    """Split and merge back to as many clusters, and keep the result if it explains more. A small sample tries more."""
    target, limit = search.n_holding(), search.n_clusters
    for _ in range(POLISHES if len(search.documents.words) <= POLISHED_WORDS else 1):
        gain, snapshot = search.gain(), search.snapshot()
        search.split()
        search.coarsen(target, limit)
        if search.gain() < gain or search.n_holding() < target:
            search.restore(snapshot)


def _measures(search: Search) -> np.ndarray:
    """The logs of the gain, and of two costs of naming a cluster: by their sizes, and as if all were of one size."""
    return np.log(np.maximum([search.gain(), search.entropy(), np.log(search.n_holding())], 1e-9))
