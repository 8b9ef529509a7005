"""One pass over an input's ids and times, in the JVM."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


class Survey:
    """Counts the rows, the rows that repeat an id, and for each of `findings` the rows where it is not null."""

    def __init__(self, frame: DataFrame, ids: Column | None, findings: Mapping[str, Column]) -> None:
        self._frame, self._findings = frame, findings
        ids = F.lit(None).cast("string") if ids is None else ids
        counts = [F.count(value).alias(name) for name, value in findings.items()]
        is_repeated = (F.col("rows") > 1) & F.col("id").isNotNull()
        (totals,) = (
            frame.groupBy(ids.alias("id"))
            .agg(F.count("*").alias("rows"), *counts)
            .agg(
                *(F.sum(name).alias(name) for name in ("rows", *findings)),
                F.sum(F.when(is_repeated, F.col("rows") - 1)).alias("repeats"),
                F.min(F.when(is_repeated, F.col("id"))).alias("repeated_id"),
            )
            .collect()
        )
        self.rows: int = totals["rows"] or 0
        self.repeats: int = totals["repeats"] or 0
        self.repeated_id: str | None = totals["repeated_id"]
        self.counts: dict[str, int] = {name: totals[name] or 0 for name in findings}

    def example(self, finding: str) -> str:
        """The least value of a finding, quoted. This takes a pass of its own, as it would slow every survey."""
        return repr(self._frame.agg(F.min(self._findings[finding])).collect()[0][0][:60])
