"""Where the topics that an update has opened go in the tree."""

import numpy as np

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.evidence import Evidence
from ddmafs_spark.core.search.hierarchy import fits
from ddmafs_spark.core.update.splits import are_apart

UNPLACED = -1


def placed(
    broader: np.ndarray, earlier: Evidence, batch: Evidence, prior: Prior, n_strict: int, sizes: np.ndarray
) -> np.ndarray:
    """Fill in the (levels, K) ancestors of the components that are `UNPLACED`, from the finest level up.

    One goes under the earlier topic, or the larger newcomer, that explains its texts best, if any does so better than
    the background. Otherwise it gets a parent, numbered on from the level's earlier size. In the last `n_strict` levels
    a wave gets one too.
    """
    broader, groups, total = broader.copy(), np.arange(broader.shape[1]), earlier + batch
    for depth in range(len(broader) - 1, -1, -1):
        row, is_loose = broader[depth], broader[depth] == UNPLACED
        if not is_loose.any():
            break
        n_known, loose = sizes[depth], np.flatnonzero(is_loose)
        row[loose] = n_known + np.unique(groups[loose], return_inverse=True)[1]
        row[loose] = n_known + _leaders(total.regrouped(row, row.max() + 1), n_known, prior)[row[loose] - n_known]
        parents = _parents(row, n_known, earlier, batch, prior, depth >= len(broader) - n_strict)
        for component, parent in zip(loose, parents[row[loose] - n_known], strict=True):
            if parent != UNPLACED:
                broader[: depth + 1, component] = broader[: depth + 1, np.argmax(row == parent)]
        groups = row
    return broader


def _leaders(counts: Evidence, n_known: int, prior: Prior) -> np.ndarray:
    """For each topic after the first `n_known`, the largest of those that it follows, counted from there too."""
    sizes = counts.documents.sum(axis=0)
    scores = fits(counts.take(np.arange(n_known, len(sizes))), counts, prior)
    scores[:, n_known:][sizes[n_known:, None] >= sizes[n_known:]] = -np.inf
    leaders = np.arange(len(scores))
    for one in np.argsort(-sizes[n_known:], kind="stable"):
        if scores[one].max() > 0 and scores[one].argmax() >= n_known:
            leaders[one] = leaders[scores[one].argmax() - n_known]
    return leaders


def _parents(
    row: np.ndarray, n_known: int, earlier: Evidence, batch: Evidence, prior: Prior, is_strict: bool
) -> np.ndarray:
    """For each topic of a level after the first `n_known`, the one of those that it belongs to, or `UNPLACED`."""
    earlier, batch = (one.regrouped(row, row.max() + 1) for one in (earlier, batch))
    total, new = earlier + batch, np.arange(n_known, row.max() + 1)
    scores = fits(total.take(new), total.take(np.arange(n_known)), prior)
    scores[:, ~total.documents[:, :n_known].any(axis=0)] = -np.inf
    best, belongs = scores.argmax(axis=1), scores.max(axis=1) > 0
    if is_strict:
        belongs &= ~are_apart(Tally.of(earlier, prior), Tally.of(batch, prior), np.array([new, best]), prior)
    return np.where(belongs, best, UNPLACED)
