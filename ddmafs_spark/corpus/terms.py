"""The tokenising pass. A row's terms travel as one string, which Spark moves far faster than an array."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat, is_among, lowest
from ddmafs_spark.errors import UserError
from ddmafs_spark.text.tokeniser import SEPARATOR, Tokeniser

# Three times War and Peace. A larger cell is a file that was read wrongly, and would stall a worker.
MAX_TEXT_BYTES = 10_000_000
MAX_TOKENS = 2_000_000

TERMS = pa.schema(
    [
        ("text", pa.string()),
        ("terms", pa.string()),
        ("forms", pa.string()),
        ("status", pa.string()),
        ("key", pa.int64()),
        ("text_hash", pa.int64()),
    ]
)
_SAMPLE = pa.schema({"source": pa.string(), "key": pa.int64(), "terms": pa.string()})


def tokenise(rows: Rows, tokeniser: Tokeniser) -> Rows:
    """Add each row's terms, their forms as written, a status, a key that copies share, and a hash of its whole text."""
    return rows.extend(partial(terms_of, tokeniser), TERMS, drop=("tokens", "language"))


def terms_of(tokeniser: Tokeniser, piece: pa.Table) -> pa.Table:
    """The `TERMS` columns of some input rows. The text loses its boilerplate, and ready tokens stand in for it."""
    written, tokens = flat(piece["text"]), flat(piece["tokens"])
    check_sizes(flat(piece["id"]), written, tokens)
    texts = tokeniser.boilerplate.cut(written, flat(piece["source"]))
    found = tokeniser.tokenise(texts, flat(piece["language"]), tokens)
    terms, forms = pc.binary_join(found.terms, SEPARATOR), pc.binary_join(found.forms, SEPARATOR)
    is_emptied = pc.and_kleene(pc.equal(found.status, "empty"), pc.not_equal(texts, written))
    status = pc.if_else(is_emptied.fill_null(False), "only_boilerplate", found.status)
    if tokens.null_count < len(tokens):
        texts = pc.if_else(tokens.is_valid(), pc.binary_join(found.forms, " "), texts)
    hashes = (hash_strings(one).view(np.int64) for one in (terms, pc.if_else(tokens.is_valid(), texts, written)))
    return pa.table([texts, terms, forms, status, *hashes], names=TERMS.names)


def check_sizes(ids: pa.Array, texts: pa.Array, tokens: pa.Array | None = None) -> None:
    """Refuse a batch that holds an oversized document, naming the first. Only the lengths are read."""
    _check(ids, pc.binary_length(texts.cast(pa.string())), MAX_TEXT_BYTES, "bytes of text")
    if tokens is not None and tokens.null_count < len(tokens):
        _check(ids, pc.list_value_length(tokens), MAX_TOKENS, "tokens")


def _check(ids: pa.Array, sizes: pa.Array, limit: int, unit: str) -> None:
    row = pc.index(pc.greater(sizes, limit), True).as_py()
    if row >= 0:
        raise UserError(
            f"The row with id {ids[row].as_py()!r} has {sizes[row].as_py():,} {unit}, and the limit is {limit:,}. "
            "Split it into several rows, or remove it."
        )


def split(joined: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.DictionaryArray]:
    """Where each row's terms start, and all the terms in a row, coded. A row without any has one empty term."""
    lists = pc.split_pattern(flat(joined), SEPARATOR)
    return lists.offsets.to_numpy().astype(np.int64), lists.flatten().dictionary_encode()


def sample_texts(tokenised: Rows, quota: Mapping[str, int], *more: pa.Field) -> pa.Table:
    """A uniform sample of so many distinct texts of each source: their source, key, terms and any further columns."""
    schema, chosen = pa.schema([*_SAMPLE, *more]), partial(_sampled, quota)
    return chosen(tokenised.select(*schema.names).aggregate(chosen, chosen, schema, by=["source"]))


def _sampled(quota: Mapping[str, int], table: pa.Table) -> pa.Table:
    # Copies may differ in the further columns, and the order of the rows must not choose between them.
    order = [(name, "ascending") for name in ("key", *table.column_names[len(_SAMPLE) :])]
    return lowest(quota, "key", table.filter(pc.not_equal(table["terms"], "")).sort_by(order))


def has_text(piece: pa.Table) -> np.ndarray:
    """Which tokenised rows have any text."""
    return ~is_among(piece["status"], ["missing", "empty"])
