"""Whether a cluster's top words turn up together."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

# Added to how often a pair meets, and to how often it would by chance. Without it, rare words that happen never to
# meet score -1, and the score of a cluster of headlines measures little but their shortness.
_PRIOR_TEXTS = 0.5


def coherence(has_word: sp.spmatrix, weight: np.ndarray, top_words: Sequence[np.ndarray]) -> np.ndarray:
    """For each list of words, the mean NPMI of its pairs over the (D, V) texts, from -1 to 1.

    A pair that is in every text scores 1. Words that no text has are left out, and a list left without a pair
    scores 0.
    """
    if not has_word.nnz:
        return np.zeros(len(top_words))
    used, position = np.unique(np.concatenate(top_words), return_inverse=True)
    columns = sp.csc_matrix(has_word)[:, used]
    together = (columns.T @ columns.multiply(weight[:, None] / weight.sum())).tocsr()
    together.sort_indices()
    alone = together.diagonal()

    lists = [words[alone[words] > 0] for words in np.split(position, np.cumsum([len(w) for w in top_words])[:-1])]
    pairs = [words[np.array(np.triu_indices(len(words), 1))] for words in lists]
    first, second = np.concatenate(pairs, axis=1)
    if not len(first):
        return np.zeros(len(top_words))
    scores = _npmi(np.asarray(together[first, second]).ravel(), alone[first] * alone[second], len(weight))
    n_pairs = np.array([some.shape[1] for some in pairs])
    return np.bincount(np.repeat(np.arange(len(pairs)), n_pairs), scores, len(pairs)) / np.maximum(n_pairs, 1)


def _npmi(both: np.ndarray, by_chance: np.ndarray, n_texts: int) -> np.ndarray:
    prior, is_everywhere = _PRIOR_TEXTS / n_texts, both > 1 - 1e-9
    surprise = -np.log(np.where(is_everywhere, prior, np.maximum(both, prior)))
    return np.where(is_everywhere, 1, np.log((both + prior) / (by_chance + prior)) / surprise).clip(-1, 1)
