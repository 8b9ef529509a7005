"""Encoding a corpus: each distinct text once, in rounds that show progress and outlast an interrupted run."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from ddmafs_spark.corpus.embeddings import EMBEDDING, encode
from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat, one_for_each
from ddmafs_spark.encoder.prose import prose
from ddmafs_spark.encoder.sentences import SentenceEncoder

# Each round reads all the distinct texts and starts a job, so there are few, and each has work for some seconds.
_MOST_ROUNDS = 50
ROUND_BYTES = 150_000

_KEY = pa.schema([("prose_key", pa.int64())])
_TEXTS = pa.schema([*_KEY, ("prose", pa.string())])
_ENCODED = pa.schema([*_KEY, *EMBEDDING])
_TOTALS = pa.schema([("texts", pa.int64()), ("bytes", pa.int64()), ("key_sum", pa.int64())])


@dataclass(frozen=True)
class Encoding:
    """How a run encodes.

    Attributes:
        threads: for each partition. None takes all the cores.
        folder_for: given a name for the encoder and the texts, a folder that a later attempt will find, if any.
        show: is told how many texts are done, and of how many.
    """

    encoder: SentenceEncoder
    threads: int | None
    folder_for: Callable[[str], Any]
    show: Callable[[int, int], None]

    def add_embeddings(self, rows: Rows) -> Rows:
        """Add `EMBEDDING` to stored rows with a text."""
        texts = rows.select("text").map_partitions(_texts, _TEXTS).repartition_by("prose_key")
        encoded = self._encode(texts.map_partitions(_distinct, _TEXTS).persist("distinct"))
        found = rows.extend(_keys, _KEY).look_up(encoded, "prose_key")
        return found.select(*(name for name in found.columns if name != "prose_key"))

    def _encode(self, texts: Rows) -> Rows:
        totals = texts.map_partitions(_totals, _TOTALS).collect()
        n_texts, size, key_sum = (int(column.to_numpy().sum()) for column in totals.columns)
        n_rounds = int(np.clip(size // (ROUND_BYTES * max(len(totals), 1)), 1, _MOST_ROUNDS))
        name = hashlib.sha256(f"{self.encoder.id.checksum} {self.encoder.id.quantised} {key_sum}".encode()).hexdigest()
        folder, encoder, rounds = self.folder_for(name[:32]), texts.share(self.encoder), []
        n_rounds = _as_first_planned(n_rounds, folder) if folder else n_rounds
        self.show(0, n_texts)
        for index in range(n_rounds):
            work = partial(_encode_round, encoder, self.threads, index, n_rounds)
            rounds.append(
                texts.map_once(work, _ENCODED, folder.child(str(index)))
                if folder
                else texts.map_partitions(work, _ENCODED).persist(f"encoded-{index}")
            )
            self.show(n_texts * (index + 1) // n_rounds, n_texts)
        return reduce(lambda one, other: one.union(other), rounds)


def _as_first_planned(n_rounds: int, folder: Any) -> int:
    """A later attempt may have other partitions, and must cut the texts as the first one did."""
    if not folder.exists("rounds"):
        folder.write("rounds", str(n_rounds).encode())
    return int(folder.read("rounds"))


def _keyed(piece: pa.Table) -> pa.Table:
    cleaned = prose(flat(piece["text"]))
    return pa.table([hash_strings(cleaned).view(np.int64), cleaned], schema=_TEXTS)


def _keys(piece: pa.Table) -> pa.Table:
    return _keyed(piece).select(_KEY.names)


def _texts(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (one_for_each(_keyed(piece).drop_null(), "prose_key") for piece in pieces)


def _distinct(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    if held := list(pieces):
        yield one_for_each(pa.concat_tables(held), "prose_key")


def _totals(pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """A row for each partition that has texts."""
    if found := [(len(piece), piece.nbytes, piece["prose_key"].to_numpy().sum()) for piece in pieces]:
        yield pa.table(list(np.array(found, np.int64).sum(axis=0)[:, None]), schema=_TOTALS)


def _encode_round(
    encoder: Callable[[], SentenceEncoder], threads: int | None, index: int, n_rounds: int, pieces: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    for piece in pieces:
        own = piece.filter(pa.array(piece["prose_key"].to_numpy() % n_rounds == index))
        yield pa.table([own["prose_key"], encode(encoder(), threads, flat(own["prose"]))], schema=_ENCODED)
