"""Which clusters to join next.

Joining two clusters loses some log marginal likelihood of their words, and saves the nats that it took to say which
of the two each document was in. The first over the second is the pair's *price*. It does not grow with the corpus,
as the posterior odds do, so that more texts on the same topics do not give more clusters.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.special import betaln

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.arithmetic import F32, log_gamma_function
from ddmafs_spark.core.jit import compiled

# Clusters that can join for less than this are one topic. More swallows small topics; less leaves large ones split.
PRICE_LIMIT = 0.5
# Longer documents save as much as several of this length. More lets articles split a topic that short texts cannot.
PASSAGE_WORDS = 25
# A pair counts as at most this many times the passages of its shorter cluster. More lets a cluster of very long
# documents swallow a topic that only short texts have, and less keeps such a topic in pieces.
MOST_STRETCH = 4
# A cluster that takes in one of less than this share of its size keeps its prices, and may take in another.
SLIGHT = 0.1


class Pricer:
    """Prices pairs of a tally's clusters."""

    def __init__(self, tally: Tally, prior: Prior) -> None:
        self.tally, self.prior = tally, prior
        # Words that the sources use in like proportions share a bin, so that empty cells cost bins and not words.
        steps = np.round(2 * np.log(prior.ratios / prior.ratios[0])).astype(np.int64)
        bins = np.unique((steps * 101 ** np.arange(len(steps))[:, None]).sum(axis=0), return_inverse=True)[1]
        binned = sp.csr_matrix((prior.word_weights, (bins, np.arange(len(bins)))))
        bin_ratios = (binned @ (prior.ratios * prior.frequency).T) / (binned @ prior.frequency)[:, None]
        self._counts = (binned @ tally.words).astype(np.float64)
        # Under the model's flatter prior each cluster must first learn the background, which would favour any merge.
        self._shape = prior.mass * prior.frequency
        self._shapes = (binned @ self._shape)[:, None]
        self._exposures = (bin_ratios[:, :, None] * tally.tokens).sum(axis=1) / prior.mass

    def prices(self, clusters: np.ndarray | None = None) -> np.ndarray:
        """The price of joining each of these clusters, or of all, with every other. With itself it is infinite."""
        rows = np.arange(self._counts.shape[1]) if clusters is None else clusters
        loss = self.losses(rows)
        # Merges that gain go in the order of their gains, so that the halves of a topic join before strays do.
        return np.where(loss < 0, loss, loss / self._saving(rows))

    def losses(self, rows: np.ndarray) -> np.ndarray:
        """The log marginal likelihood that is lost by joining each of these clusters with every other."""
        counts, exposures = self._counts, self._exposures
        alone = self._exposure_cost(counts, exposures)
        loss = np.array([self._exposure_cost(counts + counts[:, [k]], exposures + exposures[:, [k]]) for k in rows])
        loss -= alone + alone[rows, None]
        loss -= _shared_words(self.tally.words, self._shape.astype(F32), self.prior.word_weights, rows)
        loss[np.arange(len(rows)), rows] = np.inf
        return loss

    def join(self, first: int, second: int) -> None:
        """Move the second cluster's counts to the first, in the tally's own arrays."""
        for table in self.tally.words, self.tally.tokens, self.tally.documents, self._counts, self._exposures:
            table[:, first] += table[:, second]
            table[:, second] = 0

    def _saving(self, rows: np.ndarray) -> np.ndarray:
        sizes = (self.prior.strengths[:, None] * self.tally.documents).sum(axis=0)
        tokens = self.tally.tokens.sum(axis=0)
        lengths = (tokens[rows, None] + tokens) / (sizes[rows, None] + sizes + 1e-9)
        most = MOST_STRETCH * np.maximum(tokens / (sizes + 1e-9) / PASSAGE_WORDS, 1)
        passages = np.clip(lengths / PASSAGE_WORDS, 1, np.minimum(most[rows, None], most))
        return (1 - betaln(sizes[rows, None] + 1, sizes + 1)) * passages

    def _exposure_cost(self, counts: np.ndarray, exposures: np.ndarray) -> np.ndarray:
        return ((self._shapes + counts) * np.log1p(exposures)).sum(axis=0)


def cheap_pairs(prices: np.ndarray, sizes: np.ndarray, n_named: int) -> Iterator[tuple[int, int, float]]:
    """Clusters with their cheapest partners, cheapest first, that can all join at once: the two, and the price.

    The first `n_named` clusters are never paired with one another, and come first in a pair.
    """
    prices, sizes = prices.copy(), sizes.copy()
    prices[:n_named, :n_named] = np.inf
    partners, best = prices.argmin(axis=1), prices.min(axis=1)
    is_changed = np.zeros(len(sizes), bool)
    for k in np.argsort(best, kind="stable"):
        kept, gone = sorted((int(k), int(partners[k])), key=lambda one: (one >= n_named, -sizes[one]))
        if best[k] < np.inf and not is_changed[kept] and not is_changed[gone]:
            is_changed[kept], is_changed[gone] = sizes[gone] > SLIGHT * sizes[kept], True
            sizes[kept] += sizes[gone]
            yield kept, gone, float(best[k])


@compiled
def _shared_words(table: np.ndarray, shape: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """What the words that two clusters share add to the log marginal likelihood when they join."""
    n_clusters = table.shape[1]
    gains, is_whole = np.zeros((len(rows), n_clusters)), len(rows) == n_clusters
    row_of, holders = np.zeros(n_clusters, np.int64), np.empty(n_clusters, np.uint32)
    for row in range(len(rows)):
        row_of[rows[row]] = row + 1
    counts, alone, terms = np.empty(n_clusters, F32), np.empty(n_clusters, F32), np.empty(n_clusters, F32)
    for v in range(len(shape)):
        if len(rows) == 1 and table[v, rows[0]] == 0:
            continue
        n, prior_count, at_zero = 0, shape[v], log_gamma_function(shape[v])
        for k in range(n_clusters):
            holders[np.uint32(n)], counts[np.uint32(n)] = k, table[v, k]
            n += table[v, k] > 0
        for j in range(n):
            alone[j] = log_gamma_function(prior_count + counts[j])
        for i in range(n):
            row, mine, constant = row_of[holders[i]] - 1, prior_count + counts[i], at_zero - alone[i]
            # The whole table is symmetric, so half of it will do.
            n_others = 0 if row < 0 else i if is_whole else n
            for j in range(n_others):
                terms[j] = weights[v] * (log_gamma_function(mine + counts[j]) - alone[j] + constant)
            for j in range(n_others):
                gains[row, holders[j]] += terms[j]
    if is_whole:
        for i in range(n_clusters):
            for j in range(i):
                gains[j, i] = gains[i, j]
    return gains
