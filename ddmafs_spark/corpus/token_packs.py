"""Documents packed many to a row, each pack with a vocabulary of its own.

Copies are merged here. The later passes then handle a few large rows, and never split a string again.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.embeddings import scaled, to_matrix
from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.corpus.terms import split
from ddmafs_spark.corpus.vocabulary import count_matrix
from ddmafs_spark.kernels.scoring import UNIT

# A pack's address is one of its keys, which no other pack has.
TOKEN_PACKS = pa.schema(
    [
        ("address", pa.int64()),
        ("documents", pa.int64()),
        ("spellings", pa.binary()),
        ("pack", pa.binary()),
    ]
)
SPELLINGS = pa.schema([("term", pa.string()), ("form", pa.string()), ("uses", pa.int64()), ("documents", pa.int64())])

# Bytes of terms and vectors in a pack. Larger packs repeat less of the vocabulary, and make larger rows.
PACK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class TokenPack:
    """Distinct documents of one source.

    Attributes:
        starts: (D + 1,) where each document starts in `codes`.
        codes: each token's index in `terms`.
        pins: each document's pin, or null.
        vectors: as in a block.
    """

    source: int
    terms: pa.StringArray
    starts: np.ndarray
    codes: np.ndarray
    keys: np.ndarray
    copies: np.ndarray
    pins: pa.DictionaryArray
    vectors: np.ndarray

    def where(self, kept: np.ndarray) -> "TokenPack":
        """The documents for which `kept` is true."""
        lengths = np.diff(self.starts)
        tokens = np.r_[0, np.cumsum(lengths[kept])], self.codes[np.repeat(kept, lengths)]
        per_document = self.keys[kept], self.copies[kept], self.pins.filter(pa.array(kept)), self.vectors[kept]
        return TokenPack(self.source, self.terms, *tokens, *per_document)


def pack_tokens(tokenised: Rows, sources: Sequence[str], count_copies: bool, n_dimensions: int = 0) -> Rows:
    """Pack the rows that have terms or a vector into `TOKEN_PACKS`. Rows of one source, key and pin are copies.

    Vectors of `n_dimensions` come from the column `direction`, if there is one. Copies get the mean of their vectors.
    """
    wanted = tokenised.select("source", "key", "pin", "terms", "forms", *{"direction"}.intersection(tokenised.columns))
    packer = _Packer(tuple(sources), count_copies, n_dimensions)
    return wanted.repartition_by("key").map_partitions(packer.pack_partition, TOKEN_PACKS)


def unpack(packs: pa.ChunkedArray) -> Iterator[Any]:
    """The objects in a binary column of `TOKEN_PACKS`."""
    return (pickle.loads(cell.as_buffer()) for cell in packs)


@dataclass(frozen=True)
class _Packer:
    sources: tuple[str, ...]
    count_copies: bool
    n_dimensions: int

    def pack_partition(self, pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
        held = [piece.filter(self._has_evidence(piece)) for piece in pieces]
        for index, name in enumerate(self.sources if held else ()):
            rows = pa.concat_tables(piece.filter(pc.equal(piece["source"], name)) for piece in held)
            if len(rows):
                yield from self._pack_source(index, rows)

    def _has_evidence(self, piece: pa.Table) -> pa.ChunkedArray:
        has_terms = pc.not_equal(piece["terms"], "")
        return pc.or_(has_terms, piece["direction"].is_valid()) if "direction" in piece.column_names else has_terms

    def _pack_source(self, source: int, rows: pa.Table) -> Iterator[pa.Table]:
        """One row of each set of copies gets their number, and the others get 0."""
        keys = combine(rows["key"].to_numpy().view(np.uint64).copy(), origin(self.sources[source], rows["pin"]))
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.r_[True, keys[order][1:] != keys[order][:-1]])
        copies = np.zeros(len(rows), np.int32)
        copies[order[firsts]] = np.diff(np.r_[firsts, len(rows)])
        vectors = self._mean_vectors(rows, order, copies)
        ends = np.cumsum(pc.binary_length(rows["terms"]).to_numpy() + self.n_dimensions, dtype=np.int64)
        cuts = np.r_[0, np.flatnonzero(np.diff(ends // PACK_BYTES)) + 1, len(rows)]
        for start, end in zip(cuts[:-1], cuts[1:], strict=True):
            own = slice(start, end)
            yield self._pack(source, rows[own], keys[own], copies[own], vectors[own])

    def _mean_vectors(self, rows: pa.Table, order: np.ndarray, copies: np.ndarray) -> np.ndarray:
        if "direction" not in rows.column_names:
            return np.zeros((len(rows), self.n_dimensions), np.int8)
        vectors = to_matrix(rows["direction"], np.int8, self.n_dimensions)
        copied = order[copies[order] != 1]
        firsts = np.flatnonzero(copies[copied])
        vectors[copied[firsts]] = scaled(np.add.reduceat(vectors[copied], firsts, dtype=np.int64), UNIT)
        return vectors

    def _pack(self, source: int, rows: pa.Table, keys: np.ndarray, copies: np.ndarray, vectors: np.ndarray) -> pa.Table:
        starts, terms = split(rows["terms"])
        forms = terms if rows["forms"].equals(rows["terms"]) else split(rows["forms"])[1]
        pins = flat(rows["pin"]).dictionary_encode()
        pack = TokenPack(source, terms.dictionary, starts, terms.indices.to_numpy(), keys, copies, pins, vectors)
        return pack_row(pack, _spellings(terms, forms), copies if self.count_copies else np.ones_like(copies))


def origin(source: str, pins: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A hash of each document's source and pin. Documents that differ in either are never copies."""
    own = hash_strings(pins)
    return combine(own, np.full_like(own, hash_strings(pa.array([source]))[0]))


def pack_row(pack: TokenPack, spellings: pa.Table, weights: np.ndarray) -> pa.Table:
    """A row of `TOKEN_PACKS`, without the documents that stand for no row. Each counts `weights` in the vocabulary."""
    pack, weights = pack.where(pack.copies > 0), weights[pack.copies > 0]
    matrix = count_matrix(pack.starts, pack.codes, len(pack.terms))
    totals = np.bincount(matrix.indices, np.repeat(weights, np.diff(matrix.indptr)), len(pack.terms))
    # A term's documents stand in the first of its spellings.
    codes, first = np.unique(spellings["code"].to_numpy(), return_index=True)
    documents = np.zeros(len(spellings), np.int64)
    documents[first] = totals[codes]
    spellings = spellings.select(["code", "term", "form", "uses"]).append_column("documents", pa.array(documents))
    address = pack.keys[:1].view(np.int64).sum()
    cells = address, len(pack.keys), pickle.dumps(spellings), pickle.dumps(pack)
    return pa.table([[cell] for cell in cells], schema=TOKEN_PACKS)


def _spellings(terms: pa.DictionaryArray, forms: pa.DictionaryArray) -> pa.Table:
    """How often each term is written each way. The empty term, of a row that has only a vector, is left out."""
    n_forms = len(forms.dictionary)
    pairs = pc.value_counts(terms.indices.to_numpy().astype(np.int64) * n_forms + forms.indices.to_numpy())
    term, form = np.divmod(pairs.field("values").to_numpy(), n_forms)
    written = {"term": terms.dictionary.take(term), "form": forms.dictionary.take(form)}
    return pa.table({"code": term, **written, "uses": pairs.field("counts")}).filter(pc.not_equal(written["term"], ""))
