"""Which components give way: to the upper bound, or to one that they have come to resemble."""

import numpy as np

from ddmafs_spark.core.adaptive.merging import Pricer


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


def pair_off(pricer: Pricer, rows: np.ndarray, may_take: np.ndarray, price: float) -> dict[int, int]:
    """Pair each of `rows` with its cheapest partner of those that `may_take`, if below `price`. None pairs twice."""
    if not len(rows):
        return {}
    prices = np.where(may_take, pricer.prices(rows), np.inf)
    pairs: dict[int, int] = {}
    for row in np.argsort(prices.min(axis=1), kind="stable"):
        one, partner = int(rows[row]), int(prices[row].argmin())
        if prices[row, partner] < price and not {one, partner} & {*pairs, *pairs.values()}:
            pairs[one] = partner
    return pairs
