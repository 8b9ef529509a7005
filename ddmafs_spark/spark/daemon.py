"""The process that forks a local session's Python workers: Spark's own, with the product loaded once for them all."""

import gc
import importlib
import os
import sys

import numpy as np


def main() -> None:
    """Load what the tasks need, and hand over to Spark."""
    # Spark puts its zipped copy of pyspark first. That has no bytecode, so each process would compile it again.
    sys.path.sort(key=os.path.isfile)
    for module in "pyspark.worker", "ddmafs_spark.spark.backend", "ddmafs_spark.pipeline.fit":
        importlib.import_module(module)
    # The first call of a kernel loads most of numba.
    importlib.import_module("ddmafs_spark.corpus.hashing").hash_rows(np.zeros((1, 1)))
    # A worker collects its garbage after every task, and need not look through these modules each time.
    gc.freeze()
    importlib.import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
