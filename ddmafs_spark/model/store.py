"""The saved form of a model: JSON and Parquet files, described in docs/reference/format.md."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.corpus.tables import columns_of, flat
from ddmafs_spark.corpus.vector_space import VectorSpace
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.errors import UserError
from ddmafs_spark.model import stored_fit
from ddmafs_spark.model.categories import Categories
from ddmafs_spark.model.closeness import Thresholds
from ddmafs_spark.model.hierarchy import TopicTree
from ddmafs_spark.model.memory import Memory, Waiting
from ddmafs_spark.model.stored_fit import vector
from ddmafs_spark.model.topic_history import TALLIES, History
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.model.wording import Wording
from ddmafs_spark.text.boilerplate import Boilerplate

FORMAT_VERSION = 3
HEADER = "model/model.json"
# How a model read text before these were settings. It must go on so, since it knows its inputs by their terms.
_FORMER_SETTINGS = {"text_rules": 1, "keep_boilerplate": True}


def to_files(model: TopicModel) -> dict[str, bytes]:
    """The model's files, by their paths under a run's folder."""
    memory = model.memory
    tables, vectors = _tables(model), None
    if model.space:
        vectors, tables["vectors"] = model.space.to_stored()
    files = {name: _parquet(table) for name, table in tables.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "settings": model.settings.flat(),
        "sources": [asdict(source) for source in model.sources],
        "topics": _topics_header(model.topics),
        "thresholds": {name: asdict(one) for name, one in model.thresholds.items()},
        **model.wording.to_header(),
        **model.categories.to_header(),
        "boilerplate": model.boilerplate.shares,
        "vectors": vectors,
        **stored_fit.to_header(model.fit),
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
        return _model(header, {name: _table(read, header, name) for name in header["sha256"]})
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
    pq.write_table(table.combine_chunks(), buffer, use_dictionary=False, write_statistics=False)
    return buffer.getvalue()


def _table(read: Callable[[str], bytes], header: dict[str, Any], name: str) -> pa.Table:
    data = read(_path(name))
    if hashlib.sha256(data).hexdigest() != header["sha256"][name]:
        raise ValueError(f"{_path(name)} does not match its checksum")
    return pq.ParquetFile(pa.BufferReader(data), pre_buffer=False).read(use_threads=False)


def _tables(model: TopicModel) -> dict[str, pa.Table]:
    vocabulary, memory, tables = model.vocabulary, model.memory, stored_fit.to_tables(model.fit)
    words = {
        "term": vocabulary.terms,
        "word": vocabulary.words,
        "documents": vocabulary.documents,
        "freshness": memory.word_freshness,
    }
    return {
        **tables,
        "words": pa.table(words | columns_of(tables["words"])),
        "components": tables["components"].add_column(0, "freshness", [memory.component_freshness]),
        "waiting": _waiting(memory.waiting),
        "wording": model.wording.usage,
        "pins": model.categories.pins,
        **model.history.to_stored(),
        **({} if model.links is None else {"links": model.links}),
    }


def _topics_header(topics: TopicTree) -> dict[str, Any]:
    return {
        "paths": topics.paths.tolist(),
        "depth": int(topics.depth),
        "cluster_depths": topics.cluster_depths.tolist(),
        "names": sorted(topics.names.items()),
        "is_muted": topics.is_muted.tolist(),
        "moved_from": topics.moved_from.tolist(),
    }


def _topics(stored: dict[str, Any]) -> TopicTree:
    arrays = {name: np.array(stored[name]) for name in ("cluster_depths", "is_muted", "moved_from")}
    return TopicTree(np.array(stored["paths"], np.int32), stored["depth"], names=dict(stored["names"]), **arrays)


def _upgraded(header: dict[str, Any], tables: dict[str, pa.Table]) -> tuple[dict[str, Any], dict[str, pa.Table]]:
    """Format 1 has one level, and no thresholds, wording or history. Its evidence says how busy each topic has been."""
    clusters, fit = header["clusters"], stored_fit.from_tables(header, tables)
    ids = [one["id"] for one in clusters]
    topics = replace(
        TopicTree.of([ids]),
        names={one["id"]: one["name"] for one in clusters if one["name"]},
        is_muted=np.array([one["muted"] for one in clusters]),
    )
    recent = np.bincount(fit.leaf_of, fit.counts.documents[~fit.parameters.is_long].sum(axis=0))
    tallies = pa.table([ids, recent, *np.zeros((2, len(ids))), recent], schema=TALLIES.remove(len(TALLIES) - 1))
    return (
        {**header, "topics": _topics_header(topics), "thresholds": {}, "hidden_words": []},
        {**tables, "wording": Wording().usage, "volume": History().volume, "tallies": tallies},
    )


def _waiting(waiting: Waiting) -> pa.Table:
    # Spark has no unsigned integers.
    hashes = waiting.hashes.view(np.int64)
    return pa.table({"hash": hashes, "documents": waiting.documents, "freshness": waiting.freshness})


def _model(header: dict[str, Any], tables: dict[str, pa.Table]) -> TopicModel:
    if "topics" not in header:
        header, tables = _upgraded(header, tables)
    words = tables["words"]
    return TopicModel(
        settings=FitSettings.pick(_FORMER_SETTINGS | header["settings"]),
        vocabulary=Vocabulary(flat(words["term"]), flat(words["word"]), vector(words["documents"])),
        sources=tuple(SourceKind(**source) for source in header["sources"]),
        topics=_topics(header["topics"]),
        fit=stored_fit.from_tables(header, tables),
        saved_memory=_memory(header, tables),
        wording=Wording.from_stored(header, tables["wording"]),
        history=History.from_stored(tables),
        categories=Categories.from_stored(header, tables),
        boilerplate=Boilerplate(header.get("boilerplate", {})),
        links=tables.get("links"),
        thresholds={name: Thresholds(**one) for name, one in header["thresholds"].items()},
        space=VectorSpace.from_stored(header["vectors"], tables["vectors"]) if "vectors" in tables else None,
    )


def _memory(header: dict[str, Any], tables: dict[str, pa.Table]) -> Memory:
    hashes, documents, freshness = (vector(tables["waiting"][name]) for name in ("hash", "documents", "freshness"))
    return Memory(
        next_id=header["next_id"],
        word_freshness=vector(tables["words"]["freshness"]),
        component_freshness=vector(tables["components"]["freshness"]),
        updates=header["updates"],
        batches=tuple(header["batches"]),
        waiting=Waiting(hashes.view(np.uint64), documents, freshness),
    )
