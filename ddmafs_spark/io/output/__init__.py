"""Writing a run to OUTPUT, and reading it back."""

from ddmafs_spark.io.output.publish import Output
from ddmafs_spark.io.output.run import Run, open_run

__all__ = ["Output", "Run", "open_run"]
