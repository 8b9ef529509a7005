"""Delta and catalog tables. A Delta table is read at one version, however many passes a run makes."""

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.errors import UserError


def read_delta(spark: SparkSession, uri: str, version: int | None) -> tuple[DataFrame, int]:
    """Read the Delta table at a path, at `version` or else its latest."""
    if version is None:
        version = _latest_version(spark, f"delta.`{uri.replace('`', '``')}`")
    return spark.read.format("delta").option("versionAsOf", version).load(uri), version


def read_table(spark: SparkSession, name: str, version: int | None) -> tuple[DataFrame, int | None]:
    """Read a table or view by its quoted name. Only a Delta table has a version."""
    if version is None and not _is_delta(spark, name):
        return spark.table(name), None
    if version is None:
        version = _latest_version(spark, name)
    return spark.read.option("versionAsOf", version).table(name), version


def _is_delta(spark: SparkSession, name: str) -> bool:
    described = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    return any(row[0] == "Provider" and str(row[1]).lower() == "delta" for row in described)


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
