"""Ids for rows that have none: the hash of the text, and the row's rank among those with that hash.

The rank follows the other columns, so only rows that are alike in everything can swap ids. Spark makes the same ids
with its `xxhash64` and a window.
"""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_intdigest

_SPARK_SEED = 42


def hashes(column: pa.ChunkedArray, seeds: Iterable[int] | None = None) -> np.ndarray:
    """Hash each string, or list of strings, onto its row's seed. A null leaves the seed as it is."""
    is_list = pa.types.is_list(column.type)
    encoded = column.cast(pa.list_(pa.binary()) if is_list else pa.binary())
    values = itertools.chain.from_iterable(chunk.to_pylist() for chunk in encoded.chunks)
    seeds = itertools.repeat(_SPARK_SEED) if seeds is None else map(int, seeds)
    hashed = _hash_all if is_list else _hash if column.null_count else xxh64_intdigest
    return np.fromiter(map(hashed, values, seeds), np.uint64, len(column))


def _hash(value: bytes | None, seed: int) -> int:
    return seed if value is None else xxh64_intdigest(value, seed)


def _hash_all(values: list[bytes | None] | None, seed: int) -> int:
    for value in values or ():
        seed = _hash(value, seed)
    return seed


def with_made_up_ids(table: pa.Table, digests: np.ndarray) -> pa.Table:
    """Fill the gaps in the column `id` of standard rows, given the hashes of their texts."""
    (lacking,) = table["id"].is_null().to_numpy().nonzero()
    digests, ranks = digests[lacking], np.ones(len(lacking), np.int64)
    _, group, sizes = np.unique(digests, return_inverse=True, return_counts=True)
    (repeated,) = np.nonzero(sizes[group] > 1)
    others = table.drop_columns(["id", "source"]).take(lacking[repeated])
    order = repeated[_sorted_rows(others.add_column(0, "group", pa.array(group[repeated])))]
    ranks[order] += np.arange(len(order)) - np.searchsorted(group[order], group[order])
    made = np.full(len(table), None, object)
    made[lacking] = [f"{digest:016x}-{rank}" for digest, rank in zip(digests.tolist(), ranks.tolist(), strict=True)]
    return table.set_column(0, "id", pc.coalesce(table["id"], pa.array(made, pa.string())))


def _sorted_rows(table: pa.Table) -> list[int]:
    columns = [column for column in table.columns if column.null_count < len(column)]
    keys = list(zip(*(map(_key, column.to_pylist()) for column in columns), strict=True))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _key(value: Any) -> tuple[Any, ...]:
    """Sorts as Spark does: null first, NaN last, and structs and lists by their parts."""
    if isinstance(value, dict | list | tuple):
        return 1, [_key(part) for part in (value.values() if isinstance(value, dict) else value)]
    return (0,) if value is None else (1, value) if value == value else (2,)
