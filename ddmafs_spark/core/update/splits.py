"""Telling a new topic from one that an earlier cluster held all along."""

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.core.adaptive.prior import Prior
from ddmafs_spark.core.adaptive.tally import Tally
from ddmafs_spark.core.results import Evidence
from ddmafs_spark.core.update.evidence import from_tables

# The words by which a new cluster is looked for in earlier counts. More are steadier, and less its own.
MARKS = 10
# The fewest earlier documents in which a topic counts as seen. Fewer take chance words for a topic.
LEAST_DOCUMENTS = 3
# A new cluster is a split if its topic made up this share of an earlier one. Less calls more births splits.
SPLIT_SHARE = 0.1
# A wave has this many documents, and this share of an earlier cluster's. Less opens a cluster for each passing story.
WAVE_DOCUMENTS, WAVE_SHARE = 30, 0.2
# A word is foreign to a cluster that should have had it this often, and had less than this share of that.
FOREIGN_EXPECTED, FOREIGN_SEEN = 10, 0.1
# The share of a wave's weighted words that must be foreign. Less takes a change of wording for a new story.
FOREIGN_SHARE = 0.1


def forebears(earlier: Tally, batch: Tally, born: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each born cluster of a batch, the earlier cluster that held most of its topic, and what share that was."""
    frequency = earlier.words.sum(axis=1, dtype=np.float64) + batch.words.sum(axis=1)
    tokens, documents = earlier.words.sum(axis=0, dtype=np.float64) + 1e-9, earlier.documents.sum(axis=0)
    parents, shares = np.zeros(len(born), np.int64), np.zeros(len(born))
    for at, child in enumerate(born):
        words = np.flatnonzero(batch.words[:, child])
        if len(words):
            rates = batch.words[words, child] / batch.words[words, child].sum()
            marks = np.argsort(-rates * np.log(rates * frequency.sum() / frequency[words]), kind="stable")[:MARKS]
            # Each mark tells how many of a cluster's words came from this topic. The median ignores shared marks.
            held = np.median(earlier.words[words[marks]] / rates[marks, None], axis=0)
            parents[at] = held.argmax()
            shares[at] = min(held.max() / tokens[parents[at]], 1 - SPLIT_SHARE)
    return parents, np.where(shares * documents[parents] >= LEAST_DOCUMENTS, shares, 0.0)


def are_apart(earlier: Tally, batch: Tally, born: np.ndarray, prior: Prior) -> np.ndarray:
    """(born, earlier) whether a cluster of a batch is a wave of texts with words that an earlier cluster never had.

    A second earthquake shares most words with the first, so its price is low. That it came later tells them apart.
    """
    n_earlier, sizes = earlier.words.shape[1], batch.documents.sum(axis=0)
    apart = np.zeros((len(born), n_earlier), bool)
    for at in np.flatnonzero(sizes[born] >= WAVE_DOCUMENTS):
        words = np.flatnonzero(batch.words[:, born[at]])
        counts, ratios = batch.words[words, born[at]], prior.ratios[:, words].T
        # Were the two one topic, each word would have come at its rate in the batch, as far as each source uses it.
        exposure = ratios @ (batch.tokens[:, [born[at]]] + batch.tokens[:, :n_earlier])
        expected = counts[:, None] * (ratios @ earlier.tokens) / exposure
        is_foreign = (expected >= FOREIGN_EXPECTED) & (earlier.words[words] < FOREIGN_SEEN * expected)
        weighted = counts * prior.word_weights[words]
        apart[at] = weighted @ is_foreign >= FOREIGN_SHARE * weighted.sum()
    return apart & (sizes[born, None] >= WAVE_SHARE * earlier.documents.sum(axis=0))


def find_splits(earlier: Tally, batch: Tally, born: np.ndarray) -> dict[int, tuple[int, float]]:
    """The born clusters that are splits, each with its parent and its share of it."""
    found = zip(born.tolist(), *(part.tolist() for part in forebears(earlier, batch, born)), strict=True)
    return {child: (parent, share) for child, parent, share in found if share >= SPLIT_SHARE}


def hand_down(earlier: Evidence, batch: Evidence, splits: dict[int, tuple[int, float]]) -> Evidence:
    """Move to each child the earlier counts that its share of its parent accounts for."""
    tables, documents = list(earlier.words), earlier.documents.copy()
    new = batch.pooled(np.ones(len(tables), bool))
    for child, (parent, share) in splits.items():
        rates = new[:, [child]] / new[:, [child]].sum()
        move = sp.csr_matrix(([-1.0, 1.0], ([0, 0], [parent, child])), (1, documents.shape[1]))
        for source, table in enumerate(tables):
            held = table[:, [parent]]
            moved = held.minimum(rates * (share * held.sum()))
            tables[source] = table + moved @ move
            documents[source] += documents[source, parent] * moved.sum() / max(held.sum(), 1e-9) * move.toarray()[0]
    return from_tables(tables, documents)
