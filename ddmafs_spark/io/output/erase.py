"""Deleting every earlier run of an OUTPUT, so that texts which the latest did not read are gone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.io.output.all_runs import AllRuns
from ddmafs_spark.io.output.layout import HISTORY, LEDGER, WORK
from ddmafs_spark.io.output.ledger import Ledger
from ddmafs_spark.io.output.parquet import encode, parquet_files
from ddmafs_spark.io.output.publish import Output
from ddmafs_spark.io.output.run import open_run
from ddmafs_spark.io.output.tables import RUNS, open_tables

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# The latest run's table goes too, since it has the labels of topics that are gone.
_CHANGES = "changes"


def erase_history(path: str, spark: SparkSession | None) -> int:
    """Return how many runs were deleted. If it is interrupted, it can be run again."""
    layout = open_run(path, spark).layout
    with Output(spark, OutputSettings(path, layout.format, layout.schema)) as output, output.table_errors():
        out, runs = output.folder, AllRuns(open_run(path, spark)).runs
        latest = runs[-1]
        for format, schema in {(run.layout.format, run.layout.schema) for run in runs} - {("parquet", None)}:
            tables = open_tables(latest.session, out, format, schema)
            own = [run for run in runs if (run.layout.format, run.layout.schema) == (format, schema)]
            names = sorted({name for run in own for name in run.layout.tables}.union(layout.shared) - {RUNS})
            for name in *names, *([RUNS] if format == "delta" else []):
                tables.erase(name, [run.record["run_id"] for run in own if run is not latest or name == _CHANGES])
        for file in parquet_files([out.child(_CHANGES)]) if latest.layout.is_plain else ():
            latest.replace(f"{_CHANGES}/{file}", encode(latest.table(_CHANGES).slice(0, 0)))
        for name in set(out.child(LEDGER).names()) - set(Ledger.of(latest).parts):
            out.delete(f"{LEDGER}/{name}")
        out.delete(WORK)
        out.delete(HISTORY)
    return len(runs) - 1
