"""Checking that a folder is one place for the driver and for the executors."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.connect import first_line, is_connect, is_spark_error
from ddmafs_spark.io.folder import Folder

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Spark deals tasks to the executors in turn. More reach more of a large cluster, and each writes a file.
_MOST_TASKS = 64
_CONNECT_TASKS = 4


def require_shared(spark: SparkSession, folder: Folder, name: str) -> None:
    """Refuse a local path at which this process does not find what the executors write. `name` is the user's for it.

    Spark itself reports success there, with the rows left on the executors' own disks.
    """
    master = "" if is_connect(spark) else str(spark.sparkContext.master)
    if folder.local_path is None or master.partition("[")[0] == "local":
        return
    n_tasks = _CONNECT_TASKS if is_connect(spark) else min(spark.sparkContext.defaultParallelism, _MOST_TASKS)
    probe, existed = folder.child(f"probe-{uuid.uuid4().hex}"), folder.exists()
    try:
        spark.range(n_tasks, numPartitions=n_tasks).selectExpr("string(id)").write.text(probe.uri)
        n_found = sum(file.startswith("part-") for file in probe.names())
    except Exception as error:
        if not is_spark_error(error):
            raise
        raise _refusal(name, f"they cannot write there: {first_line(error)}") from error
    finally:
        probe.delete()
        if not existed:
            folder.delete_if_empty()
    if n_found < n_tasks:
        raise _refusal(name, f"of {n_tasks} files that they wrote, the driver finds {n_found}")


def _refusal(name: str, cause: str) -> UserError:
    return UserError(
        f"{name} is not shared with the executors ({cause}). "
        "Name a place that every node sees, such as HDFS, an object store, a Volume or a network mount."
    )
