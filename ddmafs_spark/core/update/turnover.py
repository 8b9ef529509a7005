"""Which components give way: to the upper bound, or to one that they have come to resemble."""

import numpy as np

from ddmafs_spark.core.search.merge_costs import MergeCosts


def make_room(sizes: np.ndarray, freshness: np.ndarray, is_held: np.ndarray, limit: int) -> np.ndarray:
    """Which of the known components, and of the born ones after them, stay within `limit`.

    `sizes` are all components' documents in the batch. A born one takes the place of the stalest known one that has
    fewer of them, and is refused if there is none. Held components always stay.
    """
    n_known = len(is_held)
    stays = np.arange(len(sizes)) < n_known
    stalest = [k for k in np.argsort(freshness, kind="stable") if not is_held[k]]
    excess = max(n_known - limit, 0)
    stays[stalest[:excess]], stalest = False, stalest[excess:]
    for born in n_known + np.argsort(-sizes[n_known:], kind="stable"):
        if stays.sum() >= limit:
            place = next((k for k in stalest if stays[k] and sizes[k] < sizes[born]), None)
            if place is None:
                break
            stays[place] = False
        stays[born] = True
    return stays


def pair_off(merges: MergeCosts, rows: np.ndarray, may_take: np.ndarray, limit: float) -> dict[int, int]:
    """Pair each of `rows` with its cheapest partner of those that `may_take`, if below `limit`. None pairs twice."""
    pairs = merges.near_pairs(rows)
    pairs = pairs[:, may_take[pairs[1]]]
    costs, found, taken = merges.costs(pairs), {}, set[int]()
    for one, partner in pairs.T[np.argsort(costs, kind="stable")[: np.count_nonzero(costs < limit)]].tolist():
        if not {one, partner} & taken:
            found[one] = partner
            taken |= {one, partner}
    return found
