"""Recognising rows that a model has counted before: one by one if they have the user's ids, and else as a whole."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.model.topics import TopicModel

log = logging.getLogger(__name__)

# Tells apart the rows that share an id. It stays in the assignments.
HASH = pa.field("ddmafs_hash", pa.int64())
# A row has a mark as a row, and one as evidence, which differs if it is pinned. So a correction is learned from, once.
# Each names the column that says whether the mark has been seen.
SEEN = {"mark": "counted_before", "pinned_mark": "learned_before"}

_MADE_UP_ID = r"^[0-9a-f]{16}-[0-9]+$"
_SUMS = pa.schema({"source": pa.string(), **dict.fromkeys(["texts", "terms", "rows", "old"], pa.int64())})


def is_made_up(ids: pa.ChunkedArray) -> np.ndarray:
    """Which ids the readers have made up. Those do not tell a row from its copy in another batch."""
    return pc.match_substring_regex(ids, _MADE_UP_ID).to_numpy()


def with_hashes(rows: Rows) -> Rows:
    """Add to input rows the `HASH` of the text as it was given and, where the id is made up, of the time."""
    return rows.extend(_hashes, pa.schema([HASH]))


def with_marks(rows: Rows) -> Rows:
    """Add the marks, which stand for the source, the user's id and the text. A row with no such id has none."""
    return rows.extend(_marks, pa.schema(dict.fromkeys(SEEN, pa.int64())))


@dataclass(frozen=True)
class Repeats:
    """What a model has seen of a batch.

    Attributes:
        fingerprints: for each source, a digest of its texts, pins and times, whatever their ids and order.
        sources: those with nothing new.
    """

    fingerprints: dict[str, str]
    sources: list[str]

    @classmethod
    def of(cls, tokenised: Rows, model: TopicModel) -> "Repeats":
        """Look through the rows once."""
        read = {"source", "key", "pin", "time", "text_hash", "learned_before"}.intersection(tokenised.columns)
        totals: dict[str, Counter[str]] = {}
        for row in tokenised.select(*sorted(read)).map_partitions(_sums, _SUMS).collect().to_pylist():
            totals.setdefault(row.pop("source"), Counter()).update(row)
        fingerprints, repeated = {}, []
        for name, total in sorted(totals.items()):
            # Models of formats 1 and 2 have fingerprints of the terms.
            fingerprints[name], of_terms = (_digest(name, total[kind]) for kind in ("texts", "terms"))
            if total["old"] == total["rows"] or {fingerprints[name], of_terms} & set(model.memory.batches):
                repeated.append(name)
            elif total["old"]:
                log.info("%s of the %s %s rows are counted already", f"{total['old']:,}", f"{total['rows']:,}", name)
        return cls(fingerprints, repeated)


def unlearned(tokenised: Rows) -> Rows:
    """The rows, where those that the ledger knows have a null for their source, and so are not packed."""
    if "learned_before" not in tokenised.columns:
        return tokenised
    return tokenised.extend(_source_if_new, pa.schema({"source": pa.string()}))


def record_batch(model: TopicModel, tokenised: Rows) -> TopicModel:
    """A newly fitted model that knows its own corpus, so that an update does not count it again."""
    batches = model.memory.batches_after(list(Repeats.of(tokenised, model).fingerprints.values()))
    return replace(model, saved_memory=replace(model.memory, batches=batches))


def _hashes(piece: pa.Table) -> pa.Table:
    hashes = hash_strings(pc.coalesce(piece["text"], pc.binary_join(piece["tokens"], " ")))
    hashes = np.where(is_made_up(piece["id"]), combine(hashes, _unsigned(piece["time"])), hashes)
    return pa.table({HASH.name: hashes.view(np.int64)})


def _marks(piece: pa.Table) -> pa.Table:
    marks = combine(combine(_unsigned(piece[HASH.name]), hash_strings(piece["id"])), hash_strings(piece["source"]))
    pinned = np.where(piece["pin"].is_null().to_numpy(), marks, combine(marks, hash_strings(piece["pin"])))
    has_none = is_made_up(piece["id"])
    return pa.table([pa.array(one.view(np.int64), mask=has_none) for one in (marks, pinned)], names=list(SEEN))


def _source_if_new(piece: pa.Table) -> pa.Table:
    return pa.table({"source": pc.if_else(piece["learned_before"], None, piece["source"])})


def _sums(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for piece in pieces:
        pins, times, ones = hash_strings(piece["pin"]), _unsigned(piece["time"]), np.ones(len(piece), np.uint64)
        # It starts as the `HASH` of a row with no id, so that ids make no difference.
        texts = combine(combine(combine(_unsigned(piece["text_hash"]), times), pins), times)
        old = _unsigned(piece["learned_before"]) if "learned_before" in piece.column_names else 0 * ones
        values, names = np.array([texts, combine(_unsigned(piece["key"]), pins), ones, old]), pc.unique(piece["source"])
        sums = np.array([values[:, pc.equal(piece["source"], name).to_numpy()].sum(axis=1) for name in names])
        yield pa.table([names, *sums.T.copy().view(np.int64)], schema=_SUMS)


def _unsigned(column: pa.ChunkedArray) -> np.ndarray:
    return flat(column.cast(pa.int64()).fill_null(0)).to_numpy().astype(np.uint64)


def _digest(source: str, total: int) -> str:
    return hashlib.sha256(f"{source} {total % 2**64}".encode()).hexdigest()[:16]
