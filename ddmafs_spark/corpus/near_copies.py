"""Merging near-copies, so that a text that is passed on with small changes counts once.

Only small records travel, many to a row:

1. Each document's sketches go to the shards of its signatures. There, documents are gathered around originals.
2. Each document goes with the largest of its gatherings.
3. The packs are told how many rows each document has gained or lost. One that stands for no row is dropped.

A document is merged only with one that it is near itself, so no chain of likenesses can swallow a topic.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.sketches import NAT, SKETCH, find_originals, signatures, sketch
from ddmafs_spark.corpus.token_packs import TOKEN_PACKS, origin, pack_row, pack_tokens, unpack
from ddmafs_spark.corpus.vector_space import VectorSpace
from ddmafs_spark.corpus.vocabulary import Vocabulary
from ddmafs_spark.corpus.vocabulary_counts import count_vocabulary

# The most words whose frequencies are sent to the executors. A rarer one is taken to be in one document alone.
_MOST_WORDS = 200_000
# Documents for each shard, which is sorted at one time.
_SHARD_DOCUMENTS = 20_000
# Near-copies share words so rare that, were words independent, one corpus in this many would hold another such text.
_ODDS = 20
# A text with this many copies counts that many times in the vocabulary, so that it has words for a topic of its own.
VIRAL_COPIES = 30

_MAIL = pa.schema([("address", pa.int64()), ("records", pa.binary())])
_OFFER = np.dtype([("key", "u8"), ("original", "u8"), ("original_pack", "i8"), ("size", "i4"), ("copies", "i4")])
_CHANGE = np.dtype([("key", "u8"), ("copies", "i4")])


def distinct_packs(
    tokenised: Rows, sources: Sequence[str], count_copies: bool, space: VectorSpace | None, name: str = "packs"
) -> Rows:
    """The documents that a model learns from, as `TOKEN_PACKS` that are stored under a name."""
    packs = pack_tokens(tokenised, sources, count_copies, space.n_dimensions if space else 0).persist(name)
    return packs if count_copies else merge_near_copies(packs).persist(f"merged-{name}")


def merge_near_copies(packs: Rows) -> Rows:
    """Stored `TOKEN_PACKS` without their near-copies, whose rows are added to the `copies` of their originals."""
    n_documents = int(packs.select("documents").collect()["documents"].to_numpy().sum())
    finder = _Finder(count_vocabulary(packs, 2, _MOST_WORDS), max(n_documents, 1))
    sketches = packs.select("address", "pack").map_partitions(finder.sketches, _MAIL)
    offers = sketches.repartition_by("address").map_partitions(partial(_offers, finder.least_information), _MAIL)
    changes = offers.repartition_by("address").map_partitions(_changes, TOKEN_PACKS)
    return packs.union(changes).repartition_by("address").map_partitions(_changed_packs, TOKEN_PACKS)


@dataclass(frozen=True)
class _Finder:
    """What the executors know of the corpus. A word that one in n documents has carries log n nats of information."""

    vocabulary: Vocabulary
    n_documents: int

    @property
    def least_information(self) -> int:
        """What near-copies must share."""
        return round(NAT * math.log(_ODDS * self.n_documents))

    def sketches(self, pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
        n_shards = np.uint64(math.ceil(self.n_documents / _SHARD_DOCUMENTS))
        for piece in pieces:
            for address, pack in zip(piece["address"].to_pylist(), unpack(piece["pack"]), strict=True):
                records = self._records(address, pack)
                yield _post(records, (records["signature"] % n_shards).astype(np.int64))

    def _records(self, address: int, pack: Any) -> np.ndarray:
        known = np.rint(NAT * np.log(self.n_documents / self.vocabulary.documents)).astype(np.uint8)
        information = np.append(known, np.uint8(0))[self.vocabulary.find(pack.terms)]
        tokens = pack.starts, pack.codes.astype(np.int32), hash_strings(pack.terms), information
        lengths, totals, *sketches = sketch(*tokens)
        rows, pairs = signatures(*tokens, np.flatnonzero(totals >= self.least_information))
        records = np.empty(len(rows), SKETCH)
        records["signature"], records["pack"] = combine(pairs, origin(str(pack.source), pack.pins)[rows]), address
        records["key"], records["copies"] = pack.keys[rows], pack.copies[rows]
        records["words"], records["neighbours"], records["more_neighbours"] = (one[rows] for one in sketches)
        records["length"], records["information"] = np.minimum([lengths, totals], 2**16 - 1)[:, rows]
        return records


def _offers(least_information: int, pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Offer each document of a gathering its original."""
    if shards := [_shard_offers(least_information, records) for _, records in _receive(pieces, SKETCH)]:
        yield _post(*map(np.concatenate, zip(*shards, strict=True)))


def _shard_offers(least_information: int, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(records["signature"])
    is_repeat = np.diff(records["signature"][order]) == 0
    records = records.take(order[np.r_[is_repeat, False] | np.r_[False, is_repeat]])
    records = records.take(np.lexsort((records["key"], records["signature"])))
    originals = find_originals(records, least_information)
    sizes = np.bincount(originals)[originals]
    members, originals = records[sizes > 1], records[originals[sizes > 1]]
    columns = members["key"], originals["key"], originals["pack"], sizes[sizes > 1], members["copies"]
    return np.rec.fromarrays(columns, _OFFER), members["pack"]


def _changes(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Move each document's rows to the original of its best offer. The changes travel as packs of no documents."""
    for address, offers in _receive(pieces, _OFFER):
        offers = offers[np.lexsort((offers["original"], -offers["size"], offers["key"]))]
        best = offers[np.unique(offers["key"], return_index=True)[1]]
        columns = np.r_[best["key"], best["original"]], np.r_[-best["copies"], best["copies"]]
        mail = _post(np.rec.fromarrays(columns, _CHANGE), np.r_[np.full(len(best), address), best["original_pack"]])
        given = {"address": mail["address"], "pack": mail["records"]}
        yield pa.table([given.get(one.name, pa.nulls(len(mail), one.type)) for one in TOKEN_PACKS], schema=TOKEN_PACKS)


def _changed_packs(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    rows = pa.concat_tables([TOKEN_PACKS.empty_table(), *(piece.cast(TOKEN_PACKS) for piece in pieces)])
    mail = rows.filter(rows["documents"].is_null()).select(["address", "pack"]).rename_columns(_MAIL.names)
    changes = dict(_receive(iter([mail]), _CHANGE))
    for position in np.flatnonzero(rows["documents"].is_valid().to_numpy()):
        row = rows.slice(position, 1)
        [pack], [spellings] = unpack(row["pack"]), unpack(row["spellings"])
        own = changes.get(row["address"][0].as_py(), np.empty(0, _CHANGE))
        order, copies = np.argsort(pack.keys), pack.copies.copy()
        np.add.at(copies, order[np.searchsorted(pack.keys[order], own["key"])], own["copies"])
        yield pack_row(replace(pack, copies=copies), spellings, np.where(copies >= VIRAL_COPIES, VIRAL_COPIES, 1))


def _post(records: np.ndarray, addresses: np.ndarray) -> pa.Table:
    """A row of `_MAIL` for each address."""
    order = np.argsort(addresses)
    distinct, firsts = np.unique(addresses[order], return_index=True)
    edges, data = np.r_[firsts, len(order)] * records.itemsize, records.take(order).view(np.uint8)
    cells = pa.Array.from_buffers(pa.large_binary(), len(distinct), [None, pa.py_buffer(edges), pa.py_buffer(data)])
    return pa.table([distinct, cells], schema=_MAIL)


def _receive(pieces: Iterator[pa.Table], kind: np.dtype) -> Iterator[tuple[int, np.ndarray]]:
    """Each address in a partition of `_MAIL`, with all its records."""
    parts = defaultdict(list)
    for piece in pieces:
        for address, cell in zip(piece["address"].to_pylist(), piece["records"], strict=True):
            parts[address].append(cell.as_buffer())
    return ((address, np.frombuffer(bytearray().join(buffers), kind)) for address, buffers in parts.items())
