"""Telling a Spark Connect session from a classic one, without importing either."""


def is_connect(spark: object) -> bool:
    """Whether the session is a Spark Connect one, which has no JVM or SparkContext and may have no cache."""
    return type(spark).__module__.startswith("pyspark.sql.connect")
