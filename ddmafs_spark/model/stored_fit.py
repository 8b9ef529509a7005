"""The saved form of a `Fit`: its parameters and its evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.core.results import Evidence, Fit, Parameters
from ddmafs_spark.model.stored_columns import lists, matrix, vector


def to_header(fit: Fit) -> dict[str, Any]:
    """The fit's keys of the model's header."""
    return {
        "temperature": fit.temperature.tolist(),
        "hyperparameters": fit.hyperparameters,
        "warnings": fit.warnings,
        "broader": fit.broader.tolist(),
        "level": int(fit.level),
    }


def to_tables(fit: Fit) -> dict[str, pa.Table]:
    """The fit's tables by name. The model adds columns of its own to `words` and `components`."""
    return {"words": _words(fit), "components": _components(fit), "counts": _counts(fit.evidence)}


def from_tables(header: Mapping[str, Any], tables: Mapping[str, pa.Table]) -> Fit:
    """The fit in a model's header and tables, of any format."""
    words, components = tables["words"], tables["components"]
    parameters = Parameters(
        log_lift=matrix(words["log_lift"]),
        log_background=_by_source(words["log_background"]),
        log_normalisers=_by_source(components["log_normaliser"]),
        log_weights=_by_source(components["log_weight"]),
        is_discriminative=vector(words["discriminative"]),
        is_long=np.array([source["is_long"] for source in header["sources"]]),
        word_weights=_by_source(words["weight"]),
    )
    return Fit(
        parameters=parameters,
        cluster_of=vector(components["cluster_index"]),
        evidence=_evidence(tables["counts"], components, len(words)),
        gamma_mean=vector(words["gamma_mean"]),
        temperature=np.array(header["temperature"]),
        hyperparameters=header["hyperparameters"],
        warnings=tuple(header["warnings"]),
        broader=np.array(header.get("broader") or np.empty((0, 0)), np.int32),
        level=header.get("level", 0),
    )


def _words(fit: Fit) -> pa.Table:
    parameters = fit.parameters
    return pa.table(
        {
            "gamma_mean": fit.gamma_mean,
            "discriminative": parameters.is_discriminative,
            "weight": lists(parameters.word_weights.T),
            "log_background": lists(parameters.log_background.T),
            "log_lift": lists(parameters.log_lift),
        }
    )


def _components(fit: Fit) -> pa.Table:
    by_source = {
        "log_weight": fit.parameters.log_weights,
        "log_normaliser": fit.parameters.log_normalisers,
        "tokens": fit.evidence.tokens,
        "documents": fit.evidence.documents,
    }
    return pa.table({"cluster_index": fit.cluster_of, **{name: lists(table.T) for name, table in by_source.items()}})


def _counts(evidence: Evidence) -> pa.Table:
    cells = [table.tocoo() for table in evidence.words]
    return pa.table(
        {
            "source": np.repeat(np.arange(len(cells), dtype=np.int32), [one.nnz for one in cells]),
            "word": np.concatenate([one.row for one in cells]).astype(np.int32),
            "component": np.concatenate([one.col for one in cells]).astype(np.int32),
            "count": np.concatenate([one.data for one in cells]),
        }
    )


def _evidence(counts: pa.Table, components: pa.Table, n_words: int) -> Evidence:
    tokens, documents = _by_source(components["tokens"]), _by_source(components["documents"])
    source, word, component, count = (vector(counts[name]) for name in ("source", "word", "component", "count"))
    masks = (source == index for index in range(len(tokens)))
    tables = (sp.csr_matrix((count[own], (word[own], component[own])), (n_words, len(components))) for own in masks)
    return Evidence(tuple(tables), tokens, documents)


def _by_source(column: pa.ChunkedArray) -> np.ndarray:
    return np.ascontiguousarray(matrix(column).T)
