"""Delta and catalog tables. A Delta table is read at one version, however many passes a run makes."""

from dataclasses import dataclass

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, ParseException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.errors import UserError
from ddmafs_spark.spark.inputs.failures import reason


@dataclass(frozen=True)
class Table:
    """A table's rows, and the Delta version that they are pinned to, if any."""

    frame: DataFrame
    version: int | None
    warnings: tuple[str, ...] = ()


def read_delta(spark: SparkSession, uri: str, version: int | None) -> Table:
    """Read the Delta table at a path, at `version` or else its latest."""
    if version is None:
        version = _latest_version(spark, f"delta.`{uri.replace('`', '``')}`")
    return Table(spark.read.format("delta").option("versionAsOf", version).load(uri), version)


def read_table(spark: SparkSession, name: str, version: int | None) -> Table:
    """Read a table or view by its quoted name. Only a Delta table has a version, and not each tells it."""
    if version is not None:
        return Table(spark.read.option("versionAsOf", version).table(name), version)
    # A column may be called Type or Provider too. The table's own rows come later.
    facts = {row[0]: str(row[1]).lower() for row in spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()}
    if "materialized" in facts.get("Type", ""):
        return _unpinned(spark, name, "it is a materialised view")
    if facts.get("Provider") != "delta":
        return Table(spark.table(name), None)
    try:
        table = read_table(spark, name, _latest_version(spark, name))
        table.frame.limit(0).collect()
    except (PySparkException, Py4JJavaError) as error:
        # Databricks refuses history and time travel where there is a row filter or a column mask, and a share may
        # come without history. If the fault is another, reading the table as it is now will show it.
        return _unpinned(spark, name, reason(str(error)))
    return table


def _unpinned(spark: SparkSession, name: str, cause: str) -> Table:
    warning = (
        f"{name.replace('`', '')} cannot be pinned to one version ({cause}), so each pass reads it as it is then. "
        "If it may change during the run, copy its rows to another table and give that."
    )
    return Table(spark.table(name), None, (warning,))


def _latest_version(spark: SparkSession, name: str) -> int:
    try:
        return spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0]["version"]
    except (AnalysisException, ParseException) as error:
        # Without Delta's extension, Spark takes HISTORY for the name of a table.
        if "PARSE_SYNTAX_ERROR" not in str(error):
            raise
        raise UserError(
            f"{name.removeprefix('delta.')} is a Delta table, but this Spark session has no Delta. "
            "Start Spark with delta-spark's jars, and set spark.sql.extensions and spark.sql.catalog.spark_catalog."
        ) from error
