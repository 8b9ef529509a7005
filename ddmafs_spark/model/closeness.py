"""How close a text lies to its topic, which is what tells a weak fit.

The likelihood cannot tell one: a rare word that a topic had once lifts it as much as the topic's own name does. So a
text is compared, by cosine, with a profile in which each word weighs what it adds to the topic's divergence.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.kernels.jit import compiled
from ddmafs_spark.kernels.sparse import csr_arrays
from ddmafs_spark.mixture.parameters import Fit

# The words of all profiles together, and the fewest that one is allowed. More sends more to each executor.
_MOST_CELLS, _LEAST_WORDS = 1_000_000, 200


@dataclass(frozen=True)
class Thresholds:
    """For one source, the closeness below which a text is a weak fit: by its words, and by its vector if it has one."""

    words: float
    vector: float | None = None


def profiles(fit: Fit, left_out: int = 0) -> sp.csr_matrix:
    """(K, V) rows of length 1, with the root of p log(1 + p / q) for each word, from short and long texts alike.

    A word counts from its second document on. With `left_out` at 1, the values are those that a text of the fit would
    meet if the fit had not seen it.
    """
    whole = _divergences(fit, 1)
    less = _divergences(fit, 1 + left_out) if left_out else whole
    most = max(_MOST_CELLS // whole.shape[0], _LEAST_WORDS)
    for row in np.split(whole.data, whole.indptr[1:-1]):
        row[np.argsort(-row, kind="stable")[most:]] = 0
    scale = sp.diags(1 / np.maximum(whole @ np.ones(whole.shape[1]), 1e-30))
    return sp.csr_matrix(scale @ less.multiply(whole > 0), dtype=np.float32).sqrt().sorted_indices()


def closeness(
    profiles: sp.csr_matrix, texts: sp.csr_matrix, n_unknown: np.ndarray, components: np.ndarray
) -> np.ndarray:
    """(D,) the cosine of each text's set of words with its component's profile. Unknown words lengthen the text."""
    cells, words = csr_arrays(profiles), csr_arrays(texts)[1:3]
    sums = _weight_sums(*cells, *words, components, np.argsort(components, kind="stable"))
    return sums / np.sqrt(np.maximum(np.diff(texts.indptr) + n_unknown, 1))


def vector_sums(fit: Fit) -> np.ndarray:
    """(K, E) the sum of each component's sentence vectors, which points at its centre."""
    return fit.counts.vectors[:, :, :-1].sum(axis=0).astype(np.float32)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between vectors on the last axis, and 0 if one is all zeros."""
    pairs = (first, second), (first, first), (second, second)
    product, *squares = (np.einsum("...e,...e", *pair, dtype=np.float64) for pair in pairs)
    return product / np.sqrt(np.maximum(squares[0] * squares[1], 1e-18))


def _divergences(fit: Fit, discount: int) -> sp.csr_matrix:
    is_long, evidence = fit.parameters.is_long, fit.counts
    short, long = (
        divergence(evidence.pooled(sources), evidence.documents[sources].sum(), discount)
        for sources in (~is_long, is_long)
    )
    return short + long


def divergence(counts: sp.csr_matrix, n_documents: float, discount: int = 1) -> sp.csr_matrix:
    """(K, V) what each word adds to each topic's divergence, from (V, K) counts less the `discount`.

    It is scaled by the root of the documents' length, since a word is a far smaller share of an article than of a post.
    """
    total, of_word, of_component = counts.sum(), *(np.asarray(counts.sum(axis=axis)).ravel() for axis in (1, 0))
    cells = counts.multiply(counts > discount).tocoo()
    cells.eliminate_zeros()
    rates = (cells.data - discount) / of_component[cells.col]
    marks = rates * np.log1p(rates * total / of_word[cells.row]) * np.sqrt(total / max(n_documents, 1))
    return sp.csr_matrix((marks, (cells.col, cells.row)), counts.shape[::-1])


@compiled
def _weight_sums(
    n_words: int,
    cells: np.ndarray,
    marks: np.ndarray,
    weights: np.ndarray,
    indptr: np.ndarray,
    words: np.ndarray,
    components: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """The texts come in the `order` of their components, so that one profile at a time is spread out."""
    sums, profile, last = np.zeros(len(order)), np.zeros(n_words, np.float32), -1
    for d in order:
        if components[d] != last:
            for cell in range(cells[max(last, 0)], cells[last + 1]):
                profile[marks[cell]] = 0
            last = components[d]
            for cell in range(cells[last], cells[last + 1]):
                profile[marks[cell]] = weights[cell]
        for i in range(indptr[d], indptr[d + 1]):
            sums[d] += profile[words[i]]
    return sums
