"""The words that mark a cluster, or any group of the model's components, and the labels made of them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.core.results import Fit
from ddmafs_spark.core.update.evidence import selection
from ddmafs_spark.corpus.vocabulary import Vocabulary

TOP_WORDS = 10
LABEL_WORDS = 3
# Words that describe a group when it is compared with others. More sees fainter likeness, and takes longer.
_PROFILE_WORDS = 200
# Taken from each count, and documents added to each group, so that the rare words of one stray document do not
# outweigh the common words of many. Higher values slight small clusters' own words.
_DISCOUNT, _PRIOR_DOCUMENTS = 0.9, 10
# Keeps frequency as the order where no word stands out, as with a single cluster.
_LEAST_LOG_LIFT = 0.01
# Words that share a beginning this long, which is the whole of one of them, say the same thing in a label.
_SAME_ROOT = 4


def word_scores(fit: Fit, group_of: np.ndarray, n_groups: int) -> sp.csr_matrix:
    """(groups, V): what each word adds to a group's divergence from the corpus, p log(p / q), short plus long.

    `group_of` is each component's group. Only each group's best words are kept, and a row's entries stand best first.
    """
    members = selection(group_of, n_groups).T.tocsr()
    lengths = ~fit.parameters.is_long, fit.parameters.is_long
    short, long = (
        _divergence(members @ fit.evidence.pooled(sources).T, fit.evidence.documents[sources].sum())
        for sources in lengths
    )
    scores = short + long
    scores.sort_indices()
    best = [
        start + np.argsort(-scores.data[start:stop], kind="stable")[:_PROFILE_WORDS]
        for start, stop in zip(scores.indptr[:-1], scores.indptr[1:], strict=True)
    ]
    cells, starts = np.concatenate(best), np.cumsum([0, *map(len, best)])
    return sp.csr_matrix((scores.data[cells], scores.indices[cells], starts), scores.shape)


def top_words(scores: sp.csr_matrix) -> list[np.ndarray]:
    """The indices of each group's best words, best first."""
    return [row[:TOP_WORDS] for row in np.split(scores.indices, scores.indptr[1:-1])]


def written(lists: Sequence[np.ndarray], vocabulary: Vocabulary) -> list[list[str]]:
    """Lists of word indices as people write the words."""
    words = iter(vocabulary.words.take(np.concatenate(lists)).to_pylist())
    return [[next(words) for _ in some] for some in lists]


def unique_labels(words: Sequence[Sequence[str]], names: Sequence[str | None], ids: Sequence[int]) -> list[str]:
    """Label each group with its name, or else its best words. Labels that would be equal are lengthened."""
    varied = [_varied(some) for some in words]
    labels = [name or ", ".join(some[:LABEL_WORDS]) or "no words" for name, some in zip(names, varied, strict=True)]
    uses = Counter(labels)
    labels = [
        ", ".join(some[: LABEL_WORDS + 1]) if uses[label] > 1 and some and not name else label
        for label, some, name in zip(labels, varied, names, strict=True)
    ]
    taken: set[str] = set()
    for index in sorted(range(len(labels)), key=lambda index: not names[index]):
        while labels[index] in taken:
            labels[index] += f" ({ids[index]})"
        taken.add(labels[index])
    return labels


def _divergence(counts: sp.spmatrix, n_documents: int) -> sp.csr_matrix:
    """Scaled by the root of the documents' length: a word is a far smaller share of an article than of a post."""
    cells = sp.csr_matrix(counts)
    cells.eliminate_zeros()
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


def _varied(words: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        pairs = (sorted((word.lstrip("#"), other.lstrip("#")), key=len) for other in kept)
        if not any(len(shorter) >= _SAME_ROOT and longer.startswith(shorter) for shorter, longer in pairs):
            kept.append(word)
        if len(kept) > LABEL_WORDS:
            break
    return kept
