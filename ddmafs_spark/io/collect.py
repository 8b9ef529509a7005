"""A DataFrame as an Arrow table, on every supported Spark."""

from typing import Any

import pyarrow as pa


def to_arrow(frame: Any) -> pa.Table:
    """Collect a DataFrame."""
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow()
    # Spark 3.5 has the same under private names, one for Connect and one for classic sessions.
    if hasattr(type(frame), "_to_table"):
        return frame._to_table()[0]
    from pyspark.sql.pandas.types import to_arrow_schema

    batches = frame._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()
