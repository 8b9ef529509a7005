"""An earlier home of these names."""

from ddmafs_spark.pipeline.progress import Progress  # noqa: F401
