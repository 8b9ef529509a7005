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
    importlib.import_module("pyspark.worker")
    load_product()
    # A worker collects its garbage after every task, and need not look through these modules each time.
    gc.freeze()
    importlib.import_module("pyspark.daemon").manager()


def load_product() -> None:
    """Import the pipeline, and call a kernel, since the first call of any loads most of numba."""
    for module in "ddmafs_spark.spark.backend", "ddmafs_spark.pipeline.fit":
        importlib.import_module(module)
    importlib.import_module("ddmafs_spark.corpus.hashing").hash_rows(np.zeros((1, 1)))


if __name__ == "__main__":
    main()
