"""Telling Spark's sessions and errors apart, without importing Spark."""


def is_connect(spark: object) -> bool:
    """Whether the session is a Spark Connect one, which has no JVM or SparkContext and may have no cache."""
    return type(spark).__module__.startswith("pyspark.sql.connect")


def is_spark_error(error: BaseException) -> bool:
    """Whether Spark or its JVM raised it."""
    return type(error).__module__.startswith(("pyspark.", "py4j."))


def first_line(error: BaseException) -> str:
    """An error's message without the JVM's stack."""
    java = getattr(error, "java_exception", None)
    return (java.toString() if java is not None else str(error)).strip().partition("\n")[0]
