"""A sweep's work on one partition: score each document, pick a component for it, and count."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import scipy.sparse as sp

from ddmafs_spark.kernels.arithmetic import F32
from ddmafs_spark.kernels.counting import by_component, count_documents, count_words, last_rows
from ddmafs_spark.kernels.lifts import Lifts
from ddmafs_spark.kernels.scoring import (
    CHUNK_SCORES,
    LEAST_CHUNK,
    UNIT,
    Weighted,
    add_vectors,
    draw_topics,
    sample_by_words,
    score_words,
    weigh_words,
)
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.data import Block
from ddmafs_spark.mixture.parameters import Parameters

# Words that are counted at a time. More take more memory, and fewer leave more tables to add up.
RUN_WORDS = 4_000_000
# With fewer components, a dense row is so short that fetching it costs less than sorting the documents.
SORTED_FROM = 256
Shape = tuple[int, int, int, int]
# Centres are rounded to whole multiples of one over this. Their products with vectors are then whole numbers below
# 2^24, which single precision sums exactly: a text scores the same in any batch, whatever order BLAS takes.
CENTRE_UNIT = 2**14


def sweep(blocks: Iterable[Block], shared: tuple[Parameters, np.uint64]) -> Counts:
    """An engine's task: draw z for each document, given the parameters and this iteration's salt, and count."""
    parameters, salt = shared
    return count(
        blocks, lambda block: sample_components(block, parameters, salt), shape_of(parameters), parameters.lifts
    )


def shape_of(parameters: Parameters) -> Shape:
    """The numbers of sources, words, components and dimensions."""
    n_sources, n_words = parameters.word_weights.shape
    return n_sources, n_words, parameters.n_components, parameters.centres.shape[1]


def count(
    blocks: Iterable[Block], pick: Callable[[Block], np.ndarray], shape: Shape, lifts: Lifts | None = None
) -> Counts:
    """Count the documents under the components that `pick` gives them: (D,), or (D, n) sorted to count each n times.

    A negative component counts nothing. If `pick` scores by `lifts`, documents come in an order that suits those.
    """
    n_sources, n_words, n_components, n_dimensions = shape
    empty = (sp.csr_matrix((n_words, n_components), dtype=np.int32),) * n_sources

    def nothing() -> Counts:
        tokens, documents = np.zeros((2, n_sources, n_components), np.int64)
        return Counts(empty, tokens, documents, np.zeros((n_sources, n_components, n_dimensions + 1), np.int64))

    total = nothing()
    for run in _runs(blocks):
        block = run if lifts is None or n_components < SORTED_FROM else _by_rarest_row(run, lifts)
        own, s = nothing(), block.source
        picks = np.ascontiguousarray(pick(block).reshape(len(block), -1), np.int32)
        rows, times, starts = by_component(picks, int(n_components))
        most = n_words, min(picks.shape[1] * len(block.words), n_words * n_components)
        cells = count_words(block.indptr, block.words, block.counts, rows, times, starts, *most, own.tokens[s])
        count_documents(block.vectors, rows, times, starts, own.documents[s], own.vectors[s])
        table = sp.csc_matrix(cells, (n_words, n_components)).tocsr()
        total += Counts((*empty[:s], table, *empty[s + 1 :]), own.tokens, own.documents, own.vectors)
    return total


def _runs(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same documents in fewer, larger blocks."""
    held: dict[int, list[Block]] = {}
    for block in filter(len, blocks):
        own = held.setdefault(block.source, [])
        own.append(block)
        if sum(len(one.words) + one.vectors.size // 8 for one in own) >= RUN_WORDS:
            yield Block.chain(held.pop(block.source))
    yield from map(Block.chain, held.values())


def _by_rarest_row(block: Block, lifts: Lifts) -> Block:
    """Put documents together that share their rarest dense row, so that it is fetched into the cache once for all."""
    last = last_rows(block.indptr, block.words, lifts.rows)
    return block.take(by_component(last, len(lifts.dense))[0])


def weighted(block: Block, parameters: Parameters) -> Weighted:
    """Weigh a block's counts."""
    is_open = parameters.is_discriminative | ~parameters.is_long[block.source]
    # NumPy asks for large pages, which numba's own arrays do not get.
    cells = np.empty(len(block.words), np.int32), np.empty(len(block.words), F32)
    out = Weighted(np.zeros(len(block) + 1, np.int64), *cells, np.empty(len(block), F32))
    n = weigh_words(block.indptr, block.words, block.counts, parameters.word_weights[block.source], is_open, out)
    return out._replace(words=out.words[:n], counts=out.counts[:n])


def topic_scores(
    block: Block, documents: Weighted, parameters: Parameters, widest: int = 0, parents: np.ndarray | None = None
) -> Iterator[tuple[int, np.ndarray]]:
    """Score a few documents at a time at one level: the first one's position, and their (n, K) float32 scores.

    A score is log θ plus the log likelihood, less the background's, which all topics share. The array is used again
    for the next documents. Levels that are given the same `widest` number of topics take the same documents in turn.
    Given each document's topic in the level above, as `parents`, all but that one's children score minus infinity.
    """
    n_topics, precision, terms = parameters.n_topics, parameters.precisions[block.source], _terms(block, parameters)
    size = max(CHUNK_SCORES // max(n_topics, widest), LEAST_CHUNK)
    buffer = np.empty((min(size, len(block)), n_topics), F32)
    if has_vectors := bool(precision and block.vectors.shape[1]):
        centres = np.ascontiguousarray(np.rint(parameters.centres.T * F32(CENTRE_UNIT)))
        costs = (precision * np.square(centres / CENTRE_UNIT, dtype=np.float64).sum(axis=0) / 2).astype(F32)
    for first in range(0, len(block), size):
        scores = buffer[: len(block) - first]
        score_words(documents, first, terms, scores)
        if has_vectors:
            vectors = block.vectors[first : first + size]
            products, scale = vectors.astype(F32) @ centres, F32(precision / (UNIT * CENTRE_UNIT))
            add_vectors(products, vectors.any(axis=1), scale, costs, scores)
        if parents is not None:
            np.putmask(scores, parents[first : first + size, None] != parameters.parents, -np.inf)
        yield first, scores


def sample_components(block: Block, parameters: Parameters, salt: np.uint64) -> np.ndarray:
    """Draw each document's component, z, as (D,) int32. A pinned document keeps its pin."""
    z, documents = block.pins.copy(), weighted(block, parameters)
    if block.vectors.shape[1]:
        for first, scores in topic_scores(block, documents, parameters):
            draw_topics(scores, block.keys[first:], salt, z[first:])
    else:
        sample_by_words(documents, _terms(block, parameters), block.keys, salt, z)
    return z


def _terms(block: Block, parameters: Parameters) -> tuple:
    """What `score_words` adds up: the lifts, log θ and the log normalisers."""
    by_topic = (one[block.source].astype(F32) for one in (parameters.log_weights, parameters.log_normalisers))
    return parameters.lifts, *by_topic
