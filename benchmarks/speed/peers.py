"""What the product is timed against. Each is a program of its own: `python -m benchmarks.speed.peers NAME ...`."""

import contextlib
import io
import sys
import time
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from ddmafs_spark.spark.session import local_session

CLUSTERS = 100


def split(out: str, short: str) -> None:
    """Read the rows, split them on spaces and write them back."""
    with local_session(False, {}) as spark:
        spark.read.parquet(short).selectExpr("id", "split(text, ' ') AS words").write.mode("overwrite").parquet(out)


def mllib(out: str, short: str) -> None:
    """CountVectorizer, IDF and KMeans, with MLlib's defaults."""
    from pyspark.ml import Pipeline
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import IDF, CountVectorizer, Tokenizer

    with local_session(False, {}) as spark:
        stages = [
            Tokenizer(inputCol="text", outputCol="words"),
            CountVectorizer(inputCol="words", outputCol="counts", minDF=2),
            IDF(inputCol="counts", outputCol="features"),
            KMeans(k=CLUSTERS, seed=0, predictionCol="cluster"),
        ]
        rows = spark.read.parquet(short)
        Pipeline(stages=stages).fit(rows).transform(rows).select("id", "cluster").write.mode("overwrite").parquet(out)


def tweetopic_seconds(matrix: Any, sweeps: int) -> float:
    """The time that tweetopic's fit takes."""
    from tweetopic import DMM

    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        DMM(n_components=CLUSTERS, n_iterations=sweeps).fit(matrix)
    return time.perf_counter() - started


def evoc(out: str, short: str) -> None:
    """Cluster the column `vector`, and save each layer with its outliers given to the nearest cluster."""
    from evoc import EVoC

    from benchmarks.today import without_outliers

    column = pq.read_table(short)["vector"].combine_chunks()
    known = column.flatten().to_numpy().reshape(len(column) - column.null_count, -1).copy()
    layers = EVoC(random_state=0).fit(known).cluster_layers_
    found = np.full((len(layers), len(column)), -1)
    found[:, np.array(column.is_valid())] = [without_outliers(layer, known) for layer in layers]
    np.save(out, found)


if __name__ == "__main__":
    {peer.__name__: peer for peer in (split, mllib, evoc)}[sys.argv[1]](*sys.argv[2:])
