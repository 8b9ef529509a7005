"""An earlier home of these names."""

from ddmafs_spark.pipeline.fit import train  # noqa: F401
from ddmafs_spark.pipeline.runtime import Runtime as Means  # noqa: F401
