"""Telling whether the environment gives a Spark session, without importing pyspark."""

import os
import sys

_GIVEN_BY = {
    "DATABRICKS_RUNTIME_VERSION": "this is Databricks",
    "PYSPARK_GATEWAY_PORT": "spark-submit gives a session",
    "SPARK_REMOTE": "SPARK_REMOTE names a server",
}


def given_session() -> str | None:
    """Why this process has a session, as a clause, or None if it has none."""
    if (pyspark := sys.modules.get("pyspark")) is not None:
        from pyspark.sql import SparkSession

        if SparkSession.getActiveSession() or pyspark.SparkContext._active_spark_context:
            return "a session is active"
    if "--master" in os.environ.get("PYSPARK_SUBMIT_ARGS", ""):
        return "PYSPARK_SUBMIT_ARGS names a master"
    return next((words for name, words in _GIVEN_BY.items() if os.environ.get(name)), None)
