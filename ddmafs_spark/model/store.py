"""The saved form of a model: JSON and Parquet files, described in docs/format.md."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.core.results import Evidence, Fit, Parameters
from ddmafs_spark.corpus.hashing import flat
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.memory import Memory, Waiting
from ddmafs_spark.model.topics import Cluster, SourceKind, TopicModel

FORMAT_VERSION = 1
HEADER = "model/model.json"
_TABLES = "words", "components", "counts", "waiting"


def to_files(model: TopicModel) -> dict[str, bytes]:
    """The model's files, by their paths under a run's folder."""
    memory = model.memory
    tables = _words(model), _components(model), _counts(model.fit.evidence), _waiting(memory.waiting)
    files = {name: _parquet(table) for name, table in zip(_TABLES, tables, strict=True)}
    header = {
        "format_version": FORMAT_VERSION,
        "settings": model.settings.flat(),
        "sources": [asdict(source) for source in model.sources],
        "clusters": [asdict(cluster) for cluster in model.clusters],
        "tree": model.tree.tolist(),
        "temperature": model.fit.temperature.tolist(),
        "hyperparameters": model.fit.hyperparameters,
        "warnings": model.fit.warnings,
        "next_id": memory.next_id,
        "updates": memory.updates,
        "batches": memory.batches,
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
    }
    text = json.dumps({**header, "checksum": _checksum(header)}, indent=1)
    return {**{_path(name): data for name, data in files.items()}, HEADER: text.encode()}


def from_files(read: Callable[[str], bytes]) -> TopicModel:
    """Open a model, given a function that reads a file under a run's folder."""
    try:
        header = json.loads(read(HEADER))
        if header["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"The model has format {header['format_version']}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade ddmafs-spark."
            )
        if header.pop("checksum") != _checksum(header):
            raise ValueError(f"{HEADER} does not match its checksum; change a model with `ddmafs edit`")
        return _model(header, *(_table(read, header, name) for name in _TABLES))
    except UserError:
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"The model is missing or damaged ({type(error).__name__}: {error}). "
            "Give the output folder of a fit, restore it from a copy, or fit again."
        ) from error


def _path(name: str) -> str:
    return f"model/{name}.parquet"


def _checksum(header: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(header, sort_keys=True).encode()).hexdigest()


def _parquet(table: pa.Table) -> bytes:
    buffer = io.BytesIO()
    pq.write_table(table, buffer, use_dictionary=False, write_statistics=False)
    return buffer.getvalue()


def _table(read: Callable[[str], bytes], header: dict[str, Any], name: str) -> pa.Table:
    data = read(_path(name))
    if hashlib.sha256(data).hexdigest() != header["sha256"][name]:
        raise ValueError(f"{_path(name)} does not match its checksum")
    return pq.ParquetFile(pa.BufferReader(data), pre_buffer=False).read(use_threads=False)


def _lists(matrix: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1], matrix.ravel())


def _matrix(lists: pa.ChunkedArray) -> np.ndarray:
    return flat(lists).flatten().to_numpy().reshape(len(lists), -1).copy()


def _vector(column: pa.ChunkedArray) -> np.ndarray:
    return np.array(column.to_numpy())


def _words(model: TopicModel) -> pa.Table:
    vocabulary, parameters = model.vocabulary, model.fit.parameters
    return pa.table(
        {
            "term": vocabulary.terms,
            "word": vocabulary.words,
            "documents": vocabulary.documents,
            "freshness": model.memory.word_freshness,
            "gamma_mean": model.fit.gamma_mean,
            "discriminative": parameters.is_discriminative,
            "weight": _lists(parameters.word_weights.T),
            "log_background": _lists(parameters.log_background.T),
            "log_lift": _lists(parameters.log_lift),
        }
    )


def _components(model: TopicModel) -> pa.Table:
    fit = model.fit
    by_source = {
        "log_weight": fit.parameters.log_weights,
        "log_normaliser": fit.parameters.log_normalisers,
        "tokens": fit.evidence.tokens,
        "documents": fit.evidence.documents,
    }
    own = {"cluster_index": fit.cluster_of, "freshness": model.memory.component_freshness}
    return pa.table({**own, **{name: _lists(table.T) for name, table in by_source.items()}})


def _waiting(waiting: Waiting) -> pa.Table:
    # Spark has no unsigned integers.
    hashes = waiting.hashes.view(np.int64)
    return pa.table({"hash": hashes, "documents": waiting.documents, "freshness": waiting.freshness})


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


def _model(
    header: dict[str, Any], words: pa.Table, components: pa.Table, counts: pa.Table, waiting: pa.Table
) -> TopicModel:
    hashes, documents, freshness = (_vector(waiting[name]) for name in ("hash", "documents", "freshness"))
    memory = Memory(
        next_id=header["next_id"],
        word_freshness=_vector(words["freshness"]),
        component_freshness=_vector(components["freshness"]),
        updates=header["updates"],
        batches=tuple(header["batches"]),
        waiting=Waiting(hashes.view(np.uint64), documents, freshness),
    )
    return TopicModel(
        settings=FitSettings.pick(header["settings"]),
        vocabulary=Vocabulary(flat(words["term"]), flat(words["word"]), _vector(words["documents"])),
        sources=tuple(SourceKind(**source) for source in header["sources"]),
        clusters=tuple(Cluster(**cluster) for cluster in header["clusters"]),
        fit=_fit(header, words, components, counts),
        saved_tree=np.array(header["tree"], np.float64).reshape(-1, 3),
        saved_memory=memory,
    )


def _fit(header: dict[str, Any], words: pa.Table, components: pa.Table, counts: pa.Table) -> Fit:
    def by_source(column: pa.ChunkedArray) -> np.ndarray:
        return np.ascontiguousarray(_matrix(column).T)

    parameters = Parameters(
        log_lift=_matrix(words["log_lift"]),
        log_background=by_source(words["log_background"]),
        log_normalisers=by_source(components["log_normaliser"]),
        log_weights=by_source(components["log_weight"]),
        is_discriminative=_vector(words["discriminative"]),
        is_long=np.array([source["is_long"] for source in header["sources"]]),
        word_weights=by_source(words["weight"]),
    )
    source, word, component, count = (_vector(counts[name]) for name in ("source", "word", "component", "count"))
    masks = (source == index for index in range(len(header["sources"])))
    tables = (sp.csr_matrix((count[own], (word[own], component[own])), parameters.log_lift.shape) for own in masks)
    return Fit(
        parameters=parameters,
        cluster_of=_vector(components["cluster_index"]),
        evidence=Evidence(tuple(tables), by_source(components["tokens"]), by_source(components["documents"])),
        gamma_mean=_vector(words["gamma_mean"]),
        temperature=np.array(header["temperature"]),
        hyperparameters=header["hyperparameters"],
        warnings=tuple(header["warnings"]),
    )
