"""The saved form of a `Fit`: its parameters and its counts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.kernels.lifts import Lifts
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.parameters import Fit, Parameters


def to_header(fit: Fit) -> dict[str, Any]:
    """The fit's keys of the model's header."""
    return {
        "temperature": fit.temperature.tolist(),
        "hyperparameters": fit.hyperparameters,
        "warnings": fit.warnings,
        "broader": fit.broader.tolist(),
        "level": int(fit.level),
        "precisions": [level.precisions.tolist() for level in fit.parameters.levels],
    }


def to_tables(fit: Fit) -> dict[str, pa.Table]:
    """The fit's tables by name. The model adds columns of its own to `words` and `components`."""
    words = pa.table({"gamma_mean": fit.gamma_mean, "discriminative": fit.parameters.is_discriminative})
    tables = {"words": words, "components": _components(fit), "counts": _counts(fit.counts)}
    for at, level in enumerate(fit.parameters.levels):
        tables |= {f"scores-{at}-{name}": table for name, table in _level_tables(level).items()}
    return tables


def from_tables(header: Mapping[str, Any], tables: Mapping[str, pa.Table]) -> Fit:
    """The fit in a model's header and tables, of any format."""
    words, components = tables["words"], tables["components"]
    gates = vector(words["discriminative"]), np.array([source["is_long"] for source in header["sources"]])
    if "precisions" in header:
        levels = [_level(tables, at, np.array(one), *gates) for at, one in enumerate(header["precisions"])]
    else:
        levels = [Parameters.dense(_matrix(words["log_lift"]), *_scores(words, components, *gates))]
    return Fit(
        parameters=Parameters.stacked(levels),
        leaf_of=vector(components["cluster_index"]),
        counts=_counts_from(tables["counts"], components, len(words)),
        gamma_mean=vector(words["gamma_mean"]),
        temperature=np.array(header["temperature"]),
        hyperparameters=header["hyperparameters"],
        warnings=tuple(header["warnings"]),
        broader=np.array(header.get("broader") or np.empty((0, 0)), np.int32),
        level=header.get("level", 0),
    )


def _level_tables(level: Parameters) -> dict[str, pa.Table]:
    lifts = level.lifts
    words = {
        "weight": _lists(level.word_weights.T),
        "log_background": _lists(level.log_background.T),
        "row": lifts.rows,
        "offset": lifts.offsets,
        "topics": pa.ListArray.from_arrays(lifts.indptr, lifts.topics),
        "excess": pa.ListArray.from_arrays(lifts.indptr, lifts.excess),
    }
    topics = {
        "parent": level.parents if len(level.parents) else pa.nulls(level.n_topics, pa.int32()),
        "log_weight": _lists(level.log_weights.T),
        "log_normaliser": _lists(level.log_normalisers.T),
        "centre": _lists(level.centres),
    }
    rows = {"shared": np.arange(len(lifts.dense)) < lifts.n_shared, "log_lift": _lists(lifts.dense)}
    return {"words": pa.table(words), "topics": pa.table(topics), "rows": pa.table(rows)}


def _level(tables: Mapping[str, pa.Table], at: int, precisions: np.ndarray, *gates: np.ndarray) -> Parameters:
    words, topics, rows = (tables[f"scores-{at}-{name}"] for name in ("words", "topics", "rows"))
    dense = vector(words["row"]), vector(words["offset"]), _matrix(rows["log_lift"]), int(vector(rows["shared"]).sum())
    cells = flat(words["topics"])
    lifts = Lifts(*dense, vector(cells.offsets), vector(cells.values), vector(flat(words["excess"]).values))
    parents = vector(topics["parent"].drop_null())
    return Parameters(lifts, *_scores(words, topics, *gates), _matrix(topics["centre"]), precisions, None, parents)  # type: ignore[call-arg, arg-type]


def _scores(words: pa.Table, topics: pa.Table, *gates: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fields of `Parameters` from `log_background` to `word_weights`."""
    columns = words["log_background"], topics["log_normaliser"], topics["log_weight"]
    return *map(_by_source, columns), *gates, _by_source(words["weight"])


def _components(fit: Fit) -> pa.Table:
    counts = fit.counts
    return pa.table(
        {
            "cluster_index": fit.leaf_of,
            "tokens": _lists(counts.tokens.T),
            "documents": _lists(counts.documents.T),
            "vectors": _lists(np.hstack(list(counts.vectors))),
        }
    )


def _counts(counts: Counts) -> pa.Table:
    cells = [table.tocoo() for table in counts.words]
    return pa.table(
        {
            "source": np.repeat(np.arange(len(cells), dtype=np.int32), [one.nnz for one in cells]),
            "word": np.concatenate([one.row for one in cells]).astype(np.int32),
            "component": np.concatenate([one.col for one in cells]).astype(np.int32),
            "count": np.concatenate([one.data for one in cells]),
        }
    )


def _counts_from(cells: pa.Table, components: pa.Table, n_words: int) -> Counts:
    tokens, documents = _by_source(components["tokens"]), _by_source(components["documents"])
    source, word, component, count = (vector(cells[name]) for name in ("source", "word", "component", "count"))
    masks = (source == index for index in range(len(tokens)))
    tables = (sp.csr_matrix((count[own], (word[own], component[own])), (n_words, len(components))) for own in masks)
    counts = Counts(tuple(tables), tokens, documents)
    if "vectors" not in components.column_names:
        return counts
    return replace(counts, vectors=np.array(np.hsplit(_matrix(components["vectors"]), len(tokens))))


def _by_source(column: pa.ChunkedArray) -> np.ndarray:
    return np.ascontiguousarray(_matrix(column).T)


def _lists(matrix: np.ndarray) -> pa.ListArray:
    """A column with a list for each row of the matrix."""
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1], matrix.ravel())


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    """The matrix that `_lists` was given."""
    return flat(column).flatten().to_numpy().reshape(len(column), len(column[0]) if len(column) else 0).copy()


def vector(column: pa.ChunkedArray) -> np.ndarray:
    """A column as an array that may be written to."""
    return np.array(column.to_numpy())
