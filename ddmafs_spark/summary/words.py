"""The words that mark a cluster, or any group of the model's components."""

from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.config.text import NO_LANGUAGE
from ddmafs_spark.kernels.sparse import sorted_product
from ddmafs_spark.mixture.counts import selection
from ddmafs_spark.mixture.parameters import Fit
from ddmafs_spark.model.topics import TopicModel

TOP_WORDS = 10
# Words that describe a group when it is compared with others. More sees fainter likeness, and takes longer.
_PROFILE_WORDS = 200
# Taken from each count, and documents added to each group, so that the rare words of one stray document do not
# outweigh the common words of many. Higher values slight small clusters' own words.
_DISCOUNT, _PRIOR_DOCUMENTS = 0.9, 10
# Keeps frequency as the order where no word stands out, as with a single cluster.
_LEAST_LOG_LIFT = 0.01
# A label's weight for the commonest word that is no noun, "like", and for the rarest that is listed.
_NOT_A_NOUN = 0.15, 0.8
_WEAK = 150


class LevelScores(NamedTuple):
    """The scores of a level's topics.

    Attributes:
        plain: their `word_scores`.
        shared: those for top words, where the words that a topic's children share come first.
        label: their `label_scores`.
    """

    plain: sp.csr_matrix
    shared: sp.csr_matrix
    label: sp.csr_matrix


def level_scores(model: TopicModel) -> list[LevelScores]:
    """The scores of each level, from broad to fine."""
    levels: list[LevelScores] = []
    for level in range(1, len(model.topics.paths) + 1):
        plain, shared = word_scores(model.fit, model.topics.groups(level)[1][model.fit.leaf_of], _parts(model, level))
        size = plain.shape[0]
        parent_of = np.zeros(size, np.intp)
        if levels:
            parent_of[model.topics.groups(level)[1]] = model.topics.groups(level - 1)[1]
        label = label_scores(model, shared, parent_of)
        if levels:
            # An only child is labelled as its parent is, against that one's siblings.
            rows = np.where(np.bincount(parent_of)[parent_of] == 1, size + parent_of, np.arange(size))
            label = sp.vstack([label, levels[-1].label], "csr")[rows]
        levels.append(LevelScores(plain, shared, label))
    return levels


def label_scores(model: TopicModel, scores: sp.csr_matrix, parent_of: np.ndarray) -> sp.csr_matrix:
    """Word scores that favour nouns, and the words that a group's siblings lack. A row's entries stand best first.

    A score is multiplied by the group's share of that word's scores among the siblings. The best word is
    spared, so that a label still makes sense away from its parent.
    """
    rows = np.repeat(np.arange(scores.shape[0]), np.diff(scores.indptr))
    values = scores.data * _noun_weights(model)[scores.indices]
    cells = np.unique(parent_of[rows].astype(np.int64) * scores.shape[1] + scores.indices, return_inverse=True)[1]
    shares = np.maximum(values, 1e-300) / np.bincount(cells, np.maximum(values, 1e-300))[cells]
    shares[np.lexsort((-values, rows))[scores.indptr[:-1][np.diff(scores.indptr) > 0]]] = 1
    values *= shares
    order = np.lexsort((-values, rows))
    return sp.csr_matrix((values[order], scores.indices[order], scores.indptr), scores.shape)


def word_scores(
    fit: Fit, group_of: np.ndarray, child_of: np.ndarray | None = None
) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """(groups, V): what each word adds to a group's divergence from the corpus, p log(p / q), short plus long.

    `group_of` is each component's group. The second matrix weighs those scores by how evenly the parts of a group
    share the word, if `child_of` gives each component's part. A row has only the group's best words, best first.
    """
    n_groups = int(group_of.max()) + 1
    plain = shared = sp.csr_matrix((n_groups, fit.counts.words[0].shape[0]))
    for sources in filter(np.any, (~fit.parameters.is_long, fit.parameters.is_long)):
        counts = fit.counts.pooled(sources)
        part = _divergence(_by_group(counts, group_of, n_groups), fit.counts.documents[sources].sum())
        plain = plain + part
        if child_of is not None:
            shared = shared + part.multiply(_sharing(counts, group_of, n_groups, child_of))
    plain = _profiles(plain)
    return plain, plain if child_of is None else _profiles(shared)


def top_words(scores: sp.csr_matrix, is_shown: np.ndarray | None = None) -> list[np.ndarray]:
    """The indices of each group's best words, best first, of those that a (V,) mask lets through."""
    rows = np.split(scores.indices, scores.indptr[1:-1])
    return [(row if is_shown is None else row[is_shown[row]])[:TOP_WORDS] for row in rows]


def _profiles(scores: sp.csr_matrix) -> sp.csr_matrix:
    scores.sort_indices()
    best = [start + _best(scores.data[start:stop]) for start, stop in pairwise(scores.indptr)]
    cells, starts = np.concatenate(best), np.cumsum([0, *map(len, best)])
    return sp.csr_matrix((scores.data[cells], scores.indices[cells], starts), scores.shape)


def _best(scores: np.ndarray) -> np.ndarray:
    """The positions of a profile's scores, best first. Of equal scores the earlier wins."""
    least = np.partition(scores, -_PROFILE_WORDS)[-_PROFILE_WORDS] if len(scores) > _PROFILE_WORDS else -np.inf
    high = np.flatnonzero(scores >= least)
    return high[np.argsort(-scores[high], kind="stable")[:_PROFILE_WORDS]]


def is_weak(word: str) -> bool:
    """Whether it is one of the commonest English words that are no nouns, such as "use" and "new"."""
    return word in _not_nouns()[:_WEAK]


def _noun_weights(model: TopicModel) -> np.ndarray:
    """(V,) 1 for a noun or an unknown word. Other words weigh less, the commoner they are in English."""
    if model.settings.text.language not in ("en", NO_LANGUAGE):
        return np.ones(len(model.vocabulary))
    listed = pa.array(_not_nouns())
    weights = np.r_[np.sqrt(np.linspace(_NOT_A_NOUN[0] ** 2, _NOT_A_NOUN[1] ** 2, len(listed))), 1]
    return weights[pc.index_in(model.vocabulary.words, listed).fill_null(-1).to_numpy()]


@cache
def _not_nouns() -> list[str]:
    return (Path(__file__).parent / "lists/not_nouns.txt").read_text("utf-8").split()


def _parts(model: TopicModel, level: int) -> np.ndarray | None:
    """(K,) each component's part of its topic at a level. The finest topics have none."""
    tree, group_of = model.topics, model.topics.groups(level)[1]
    if level == len(tree.paths):
        return None
    # An only child says nothing of what is shared, so go down to where a topic divides.
    children = tree.finest
    for row in tree.paths[level:-1][::-1]:
        divides = np.bincount(group_of[np.unique(row, return_index=True)[1]]) > 1
        children = np.where(divides[group_of], row, children)
    return np.unique(children, return_inverse=True)[1][model.fit.leaf_of]


def _by_group(counts: sp.csr_matrix, group_of: np.ndarray, n_groups: int) -> sp.csr_matrix:
    """(groups, V) sums of (V, K) counts."""
    return sorted_product(counts, selection(group_of, n_groups)).T.tocsr().astype(np.float64, copy=False)


def _divergence(cells: sp.csr_matrix, n_documents: int) -> sp.csr_matrix:
    """Scaled by the root of the documents' length: a word is a far smaller share of an article than of a post."""
    of_word, total = np.asarray(cells.sum(axis=0)).ravel(), cells.data.sum()
    length, ends = total / max(n_documents, 1), cells.indptr[1:-1]
    # A group at a time and in place, or this would be the driver's peak of memory on a large corpus.
    for words, row in zip(np.split(cells.indices, ends), np.split(cells.data, ends), strict=True):
        of_group = row.sum()
        log_lift = np.log(row / of_group * total / of_word[words])
        # An update that forgets leaves counts below 1.
        share = (row - _DISCOUNT * np.minimum(row, 1)) / (of_group + _PRIOR_DOCUMENTS * length)
        row[:] = share * np.maximum(log_lift, _LEAST_LOG_LIFT) * np.sqrt(length)
    return cells


def _sharing(counts: sp.csr_matrix, group_of: np.ndarray, n_groups: int, child_of: np.ndarray) -> sp.csr_matrix:
    """(groups, V) a factor that is 1 for a word that all of a group's children use alike, and small for one child's.

    With a child's weight a and the word's share p of it, the breadth (Σ a √p)² / Σ a p is the weight of the children
    that use the word. The factor is its square, times what weighing children by a and not by size does to the share.
    """
    cells = _by_group(counts, child_of, child_of.max() + 1)
    sizes, parent_of = np.asarray(cells.sum(axis=1)).ravel(), np.zeros(cells.shape[0], np.intp)
    parent_of[child_of] = group_of
    shares = sp.diags(1 / np.where(sizes > 0, sizes, 1)) @ cells

    def means(weights: np.ndarray, values: sp.csr_matrix) -> sp.csr_matrix:
        totals = np.bincount(parent_of, weights, n_groups)[parent_of]
        places = parent_of, np.arange(len(sizes))
        return sp.csr_matrix((weights / np.where(totals > 0, totals, 1), places), (n_groups, len(sizes))) @ values

    # By the root of its size, a large child counts for more than a small one, but cannot outvote the rest.
    roots, evenly, by_size = means(np.sqrt(sizes), shares.sqrt()), means(np.sqrt(sizes), shares), means(sizes, shares)
    return roots.power(4).multiply(_inverse(evenly.multiply(by_size)))


def _inverse(cells: sp.csr_matrix) -> sp.csr_matrix:
    return sp.csr_matrix((1 / cells.data, cells.indices, cells.indptr), cells.shape)
