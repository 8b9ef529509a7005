"""What a fit found, in forms that a notebook can show."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from ddmafs_spark.errors import UserError
from ddmafs_spark.report.page import inline, render
from ddmafs_spark.report.text import summary_lines

Tables = Mapping[str, pa.Table]


class Summary:
    """The largest clusters when printed, and the whole report as the last value of a cell.

    Attributes:
        record: what run.json holds: settings, row counts, timings and warnings.
    """

    def __init__(self, record: dict[str, Any], tables: Tables | Callable[[], Tables]) -> None:
        self.record, self._source = record, tables

    @property
    def html(self) -> str:
        """The report, as one page that needs no network."""
        return render(self._tables(), self.record)

    def __repr__(self) -> str:
        warnings = (f"Warning: {warning}" for warning in self.record["warnings"])
        return "\n".join([*summary_lines(self.record, self._tables()["clusters"]), *warnings])

    def _repr_html_(self) -> str:
        return inline(self.html)

    def _tables(self) -> Tables:
        if callable(self._source):
            self._source = self._source()
        return self._source

    def _frame(self, name: str) -> DataFrame:
        tables, spark = self._tables(), current_session()
        if name not in tables:
            cure = "Set timeCol, and fit again." if name == "volume" else f"It has: {', '.join(sorted(tables))}."
            raise UserError(f"The model has no table {name!r}. {cure}")
        if spark is None:
            raise UserError("A DataFrame needs a Spark session. Start one with SparkSession.builder.getOrCreate().")
        # Spark 3.5 takes no Arrow table, and its way through pandas depends on the session's settings.
        rows: Any = tables[name].to_pylist() if spark.version.startswith("3.") else tables[name]
        return spark.createDataFrame(rows, from_arrow_schema(tables[name].schema))


def current_session() -> SparkSession | None:
    """The user's session. None is ever made for them."""
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None
