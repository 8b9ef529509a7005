"""Recognising texts that a model has counted before."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.hashing import combine, flat, hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.model.topics import TopicModel

_SUMS = pa.schema([("source", pa.string()), ("sum", pa.int64())])


def fingerprints(tokenised: Rows) -> dict[str, str]:
    """For each source, a digest of its rows' terms and pins, whatever their ids, order and partitions."""
    totals: dict[str, int] = {}
    for row in tokenised.select("source", "key", "pin").map_partitions(_sums, _SUMS).collect().to_pylist():
        totals[row["source"]] = (totals.get(row["source"], 0) + row["sum"]) % 2**64
    return {name: hashlib.sha256(f"{name} {total}".encode()).hexdigest()[:16] for name, total in totals.items()}


def record_batch(model: TopicModel, tokenised: Rows) -> TopicModel:
    """A newly fitted model that knows its own corpus, so that an update does not count it again."""
    batches = model.memory.batches_after(list(fingerprints(tokenised).values()))
    return replace(model, saved_memory=replace(model.memory, batches=batches))


def _sums(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for piece in pieces:
        keys = combine(piece["key"].to_numpy().view(np.uint64).copy(), hash_strings(piece["pin"]))
        names = flat(piece["source"]).unique()
        own = (flat(pc.equal(piece["source"], name)).to_numpy(zero_copy_only=False) for name in names)
        yield pa.table([names, np.array([keys[rows].sum() for rows in own]).view(np.int64)], schema=_SUMS)
