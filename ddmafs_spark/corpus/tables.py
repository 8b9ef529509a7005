"""What Arrow lacks for tables in memory: replacing columns, sums under their own names, and samples by hash."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array."""
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The columns by their names."""
    return dict(zip(table.column_names, table.columns, strict=True))


def with_columns(table: pa.Table, **columns: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Table:
    """The table with these columns added, or replaced."""
    return pa.table(columns_of(table) | columns)


def is_among(strings: pa.Array | pa.ChunkedArray, some: Collection[str]) -> np.ndarray:
    """Which of the strings are among some."""
    return pc.is_in(strings, pa.array(list(some), pa.string())).to_numpy(zero_copy_only=False)


def summed(table: pa.Table, *by: str, **how: str) -> pa.Table:
    """A row for each group, with the sum of every other column, or what `how` says for it, such as `first="min"`."""
    totals = [(name, how.get(name, "sum")) for name in table.column_names if name not in by]
    groups = table.group_by(list(by), use_threads=False).aggregate(totals)
    return with_columns(groups.select(by), **{name: groups[f"{name}_{kind}"] for name, kind in totals})


def one_for_each(table: pa.Table, key: str) -> pa.Table:
    """The first row for each value of a column of numbers, in the order of those values."""
    return table.take(np.unique(table[key].to_numpy(), return_index=True)[1])


def lowest(quota: Mapping[str, int], key: str, table: pa.Table) -> pa.Table:
    """So many rows of each source, with its lowest distinct keys. If those are hashes, this is a uniform sample."""
    of_source = {name: table.filter(pc.equal(table["source"], name)) for name in quota}
    return pa.concat_tables(one_for_each(own, key)[: quota[name]] for name, own in of_source.items())
