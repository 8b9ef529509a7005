"""What the shared session has cached."""


def cached_rdds(spark):
    """The ids. Compare these and not their number: the JVM collects what earlier tests left at any moment."""
    return set(spark.sparkContext._jsc.getPersistentRDDs())
