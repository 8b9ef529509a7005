"""The z step: score each document of a block under every component, and pick one.

The inner loops run over components, on contiguous float32 rows, so that they compile to vector instructions.
Probabilities become integers before they are summed. Integer sums are the same in any order, so the compiler may
vectorise them and every processor still picks the same component.
"""

import numpy as np

from ddmafs_spark.core.data import FREE, Block
from ddmafs_spark.core.draws import uniform
from ddmafs_spark.core.jit import compiled, inlined, largest, prefetch_row
from ddmafs_spark.core.results import Parameters

F32 = np.float32
# The best component has weight 2^30, so one that is a billion times less likely is never drawn.
ONE = 2**30
# How many words ahead the table's rows are asked for; about one short text.
LOOK_AHEAD = 8


def scoring_arrays(block: Block, parameters: Parameters) -> tuple[np.ndarray, ...]:
    """What `score` needs: the words that pass the gate, their weighted counts, each document's length, the tables."""
    source = block.source
    is_open = parameters.is_discriminative | ~parameters.is_long[source]
    documents = _weighted(block.indptr, block.words, block.counts, parameters.word_weights[source], is_open)
    weights, normalisers = parameters.log_weights[source], parameters.log_normalisers[source]
    return *documents, parameters.log_lift, weights.astype(F32), normalisers.astype(F32)


def sample_components(block: Block, parameters: Parameters, salt: np.uint64) -> np.ndarray:
    """Draw each document's component, z, as (D,) int32. A pinned document keeps its pin."""
    return _sample(scoring_arrays(block, parameters), block.keys, block.pins, salt)


@compiled
def _weighted(
    indptr: np.ndarray, words: np.ndarray, counts: np.ndarray, word_weights: np.ndarray, is_open: np.ndarray
) -> tuple[np.ndarray, ...]:
    open_indptr, open_words, open_counts = np.zeros_like(indptr), np.empty_like(words), np.empty(len(words), F32)
    lengths = np.empty(len(indptr) - 1, F32)
    n = np.uint64(0)
    for d in range(len(lengths)):
        length = F32(0)
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            word = np.uint32(words[i])
            count = F32(counts[i]) * word_weights[word]
            open_words[n], open_counts[n] = word, count
            length += count
            n += np.uint64(is_open[word])
        open_indptr[d + 1], lengths[d] = n, length
    return open_indptr, open_words[:n], open_counts[:n], lengths


@inlined
def score(arrays: tuple[np.ndarray, ...], d: int, out: np.ndarray) -> None:
    """Fill `out` with log θ + x·log φ of document d, less the background's part, which all components share."""
    indptr, words, counts, lengths, table, log_weights, log_normalisers = arrays
    length = lengths[d]
    for k in range(len(out)):
        out[k] = log_weights[k] - length * log_normalisers[k]
    i, end = indptr[d], indptr[d + 1]
    for ahead in range(i + LOOK_AHEAD, min(end + LOOK_AHEAD, i + 4 * LOOK_AHEAD, len(words))):
        prefetch_row(table, words[ahead])
    # Four words a pass save three quarters of the reads and writes of `out`.
    while i + 4 <= end:
        a, b, c, e = np.uint32(words[i]), np.uint32(words[i + 1]), np.uint32(words[i + 2]), np.uint32(words[i + 3])
        na, nb, nc, ne = F32(counts[i]), F32(counts[i + 1]), F32(counts[i + 2]), F32(counts[i + 3])
        for k in range(len(out)):
            out[k] += (na * table[a, k] + nb * table[b, k]) + (nc * table[c, k] + ne * table[e, k])
        i += 4
    while i < end:
        a, na = np.uint32(words[i]), F32(counts[i])
        for k in range(len(out)):
            out[k] += na * table[a, k]
        i += 1


@inlined
def weigh(scores: np.ndarray, temperature: float, weights: np.ndarray) -> int:
    """Fill the int32 `weights` with ONE · exp((score − best score) / temperature), and return their sum."""
    best, scale = largest(scores), F32(1.4426950408889634 / temperature)
    total = 0
    for k in range(len(scores)):
        halvings = (best - scores[k]) * scale
        halvings = halvings if halvings < F32(31) else F32(31)
        whole = np.int32(halvings)
        f = halvings - F32(whole)
        # 2^-f on [0, 1), to within 1e-5 of its value.
        p = F32(1) + f * (F32(-0.69304401) + f * (F32(0.23943060) + f * (F32(-0.05321311) + f * F32(0.00682840))))
        weights[k] = np.uint32(np.int32(p * F32(ONE))) >> np.uint32(whole & 31)
        total += weights[k]
    return total


@compiled
def _sample(arrays: tuple[np.ndarray, ...], keys: np.ndarray, pins: np.ndarray, salt: np.uint64) -> np.ndarray:
    n_components = arrays[4].shape[1]
    scores, weights = np.empty(n_components, F32), np.empty(n_components, np.int32)
    z = pins.copy()
    for d in range(len(keys)):
        if z[d] == FREE:
            score(arrays, d, scores)
            left = np.int64(uniform(keys[d], salt) * weigh(scores, 1.0, weights))
            for k in range(n_components):
                left -= weights[k]
                if left < 0:
                    z[d] = k
                    break
    return z
