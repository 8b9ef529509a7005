"""Documents packed many to a row, each pack with a vocabulary of its own.

Copies are merged here. The later passes then handle a few large rows, and never split a string again.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.hashing import combine, flat, hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.terms import split
from ddmafs_spark.corpus.vocabulary import count_matrix

TOKEN_PACKS = pa.schema([("spellings", pa.binary()), ("pins", pa.list_(pa.string())), ("pack", pa.binary())])
SPELLINGS = pa.schema([("term", pa.string()), ("form", pa.string()), ("uses", pa.int64()), ("documents", pa.int64())])

# Bytes of terms in a pack. Larger packs repeat less of the vocabulary, and make larger rows.
PACK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class TokenPack:
    """Distinct documents of one source.

    Attributes:
        starts: (D + 1,) where each document starts in `codes`.
        codes: each token's index in `terms`.
        pins: each document's pin, or null.
    """

    source: int
    terms: pa.StringArray
    starts: np.ndarray
    codes: np.ndarray
    keys: np.ndarray
    copies: np.ndarray
    pins: pa.DictionaryArray


def pack_tokens(tokenised: Rows, sources: Sequence[str], count_copies: bool) -> Rows:
    """Pack the rows that have terms into `TOKEN_PACKS`. Rows of one source with the same terms and pin are copies."""
    wanted = tokenised.select("source", "key", "pin", "terms", "forms").repartition_by("key")
    return wanted.map_partitions(partial(_draft_partition, tuple(sources), count_copies), TOKEN_PACKS)


def unpack(packs: pa.ChunkedArray) -> Iterator[object]:
    """The objects in a binary column of `TOKEN_PACKS`."""
    return (pickle.loads(cell.as_buffer()) for cell in packs)


def _draft_partition(sources: tuple[str, ...], count_copies: bool, pieces: Iterator[pa.Table]) -> Iterator[pa.Table]:
    held = [piece.filter(pc.not_equal(piece["terms"], "")) for piece in pieces]
    for index, name in enumerate(sources if held else ()):
        rows = pa.concat_tables(piece.filter(pc.equal(piece["source"], name)) for piece in held)
        if not len(rows):
            continue
        keys = combine(rows["key"].to_numpy().view(np.uint64).copy(), _origin(name, rows["pin"]))
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.r_[True, keys[order][1:] != keys[order][:-1]])
        copies = np.zeros(len(rows), np.int32)
        copies[order[firsts]] = np.diff(np.r_[firsts, len(rows)])
        ends = np.cumsum(pc.binary_length(rows["terms"]).to_numpy(), dtype=np.int64)
        cuts = np.r_[0, np.flatnonzero(np.diff(ends // PACK_BYTES)) + 1, len(rows)]
        for start, end in zip(cuts[:-1], cuts[1:], strict=True):
            yield _pack(index, rows.slice(start, end - start), keys[start:end], copies[start:end], count_copies)


def _origin(source: str, pins: pa.ChunkedArray) -> np.ndarray:
    own = hash_strings(pins)
    return combine(own, np.full_like(own, hash_strings(pa.array([source]))[0]))


def _pack(source: int, rows: pa.Table, keys: np.ndarray, copies: np.ndarray, count_copies: bool) -> pa.Table:
    """Pack some rows. One row of each set of copies has their number in `copies`, and the others have 0."""
    starts, terms = split(rows["terms"])
    codes, lengths, is_first = terms.indices.to_numpy(), np.diff(starts), copies > 0
    pins = flat(rows["pin"].filter(is_first)).dictionary_encode()
    distinct = np.r_[0, np.cumsum(lengths[is_first])], codes[np.repeat(is_first, lengths)]
    packed = TokenPack(source, terms.dictionary, *distinct, keys[is_first], copies[is_first], pins)

    matrix = count_matrix(*distinct, len(terms.dictionary))
    weights = np.repeat(packed.copies, np.diff(matrix.indptr)) if count_copies else None
    documents = np.bincount(matrix.indices, weights, len(terms.dictionary)).astype(np.int64)
    forms = terms if rows["forms"].equals(rows["terms"]) else split(rows["forms"])[1]
    spellings = _spellings(terms, forms, documents)
    cells = [pickle.dumps(spellings)], [pins.dictionary.to_pylist()], [pickle.dumps(packed)]
    return pa.table(list(cells), schema=TOKEN_PACKS)


def _spellings(terms: pa.DictionaryArray, forms: pa.DictionaryArray, documents: np.ndarray) -> pa.Table:
    """How often each term is written each way. A term's documents stand in one of its rows."""
    n_forms = len(forms.dictionary)
    pairs = pc.value_counts(terms.indices.to_numpy().astype(np.int64) * n_forms + forms.indices.to_numpy())
    term, form = np.divmod(pairs.field("values").to_numpy(), n_forms)
    once = np.zeros(len(term), np.int64)
    codes, first = np.unique(term, return_index=True)
    once[first] = documents[codes]
    columns = [terms.dictionary.take(term), forms.dictionary.take(form), pairs.field("counts"), once]
    return pa.table(columns, schema=SPELLINGS)
