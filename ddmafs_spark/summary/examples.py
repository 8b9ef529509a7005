"""A few texts that show what a cluster is."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.summary.sample import Sample
from ddmafs_spark.summary.scan import WEAK_TEXTS

TYPICAL_TEXTS, BEST_DOCUMENTS = 5, 3
# A text that shares more than this of its words with one already shown, or of that one's, is a near-repeat.
_MOST_SHARED = 0.6
# A shorter text is judged as if it had this many words. Else one of just the topic's name would shut out all others.
_LEAST_LENGTH = 6
# Candidates tried for each cluster. More finds variety deeper in a cluster of near-copies, and takes longer.
_MOST_TRIED = 100

EXAMPLES = pa.list_(pa.struct({"id": pa.string(), "source": pa.string(), "text": pa.string(), "copies": pa.int64()}))


def typical_texts(sample: Sample, profiles: sp.csr_matrix) -> pa.Array:
    """Each cluster's short texts that lie closest, by cosine, to its profile of words."""
    cells = sample.has_word.tocoo()
    weights = np.asarray(profiles[sample.cluster[cells.row], cells.col]).ravel() if cells.nnz else None
    closeness = np.bincount(cells.row, weights, len(sample.table)) / np.sqrt(np.maximum(np.diff(sample.starts), 1))
    return _examples(sample, closeness, profiles.shape[0], TYPICAL_TEXTS)


def best_documents(sample: Sample, n_clusters: int) -> pa.Array:
    """Each cluster's long documents that the model scores highest."""
    return _examples(sample, -sample.table["rank"].to_numpy(), n_clusters, BEST_DOCUMENTS)


def weak_texts(sample: Sample, n_clusters: int) -> pa.Array:
    """Some of each cluster's weak fits, from a sample of those."""
    return _examples(sample, sample.weight, n_clusters, WEAK_TEXTS)


def _examples(sample: Sample, merit: np.ndarray, n_clusters: int, wanted: int) -> pa.Array:
    ranked = (rows[np.argsort(-merit[rows], kind="stable")[:_MOST_TRIED]] for rows in sample.members(n_clusters))
    chosen = [_unlike(sample, rows, wanted) for rows in ranked]
    rows = sample.table.take(np.array([row for some in chosen for row in some], np.int64)).to_pylist()
    examples = map(_example, rows)
    return pa.array([[next(examples) for _ in some] for some in chosen], EXAMPLES)


def _unlike(sample: Sample, rows: Iterable[int], wanted: int) -> list[int]:
    chosen: dict[int, set[int]] = {}
    indices, starts = sample.has_word.indices, sample.has_word.indptr
    for row in rows:
        words = set(indices[starts[row] : starts[row + 1]].tolist())
        if not any(_repeats(words, other) for other in chosen.values()):
            chosen[row] = words
        if len(chosen) == wanted:
            break
    return list(chosen)


def _repeats(first: set[int], second: set[int]) -> bool:
    shorter, longer = sorted((len(first), len(second)))
    return len(first & second) > _MOST_SHARED * max(shorter, min(longer, _LEAST_LENGTH))


def _example(row: dict[str, Any]) -> dict[str, Any]:
    return {"id": row["id"], "source": row["source"], "text": row["text"], "copies": row["rows"]}
