"""Run by test_rdd_engine.py in a process of its own: sweeps on real executors, one of which is ended half way."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.corpus.blocks import to_bytes
from ddmafs_spark.mixture import loop
from ddmafs_spark.mixture.data import Block, Corpus
from ddmafs_spark.mixture.paper import Paper
from ddmafs_spark.mixture.threads import ThreadEngine
from ddmafs_spark.spark.rdd_engine import RddEngine
from ddmafs_spark.spark.session import local_session

DOCUMENTS = np.random.default_rng(0).poisson(0.3, (120, 40)) + np.eye(120, 40, dtype=int)
BLOCKS = [Block.of(DOCUMENTS).take(rows) for rows in np.array_split(np.arange(120), 6)]


def likelihoods(engine, iterations, watch=lambda run: None):
    corpus = Corpus(engine, np.array([False]), np.array([120]), DOCUMENTS.sum(axis=0, keepdims=True))
    run = loop.Run(on_keep=watch)
    Paper(corpus, ModelSettings(method="paper", max_clusters=4, iterations=iterations)).fit(run)
    return [row.log_likelihood for row in run.trace]


def engine_on(spark, partitions):
    return RddEngine(spark.sparkContext.parallelize([(to_bytes(block),) for block in BLOCKS], partitions))


def executor_pid(_):
    """This worker's parent is PySpark's daemon, and the daemon's parent is the executor."""
    return int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])


def main(result):
    overrides = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.memory": "1g",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    with local_session(False, overrides) as spark:
        executors = set(spark.sparkContext.parallelize(range(8), 8).map(executor_pid).collect())

        def end_an_executor(run):
            if len(run.trace) == 3:
                os.kill(min(executors), signal.SIGKILL)

        found = likelihoods(engine_on(spark, 6), 6, end_an_executor)
        driver = spark.sparkContext._gateway.proc.pid
    expected = likelihoods(ThreadEngine(BLOCKS), 6)
    Path(result).write_text(json.dumps({"found": found, "expected": expected, "executors": len(executors - {driver})}))


if __name__ == "__main__":
    main(sys.argv[1])
