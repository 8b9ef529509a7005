"""An earlier home of these names."""

from ddmafs_spark.pipeline.checkpoints import Checkpoints  # noqa: F401
