"""How large a document may be."""

import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.errors import UserError

# Three times War and Peace. A larger cell is a file that was read wrongly, and would stall a worker.
MAX_TEXT_BYTES = 10_000_000
MAX_TOKENS = 2_000_000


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
