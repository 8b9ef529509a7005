"""What the product is timed against. Each is a program of its own: `python -m benchmarks.speed.peers NAME ...`."""

import contextlib
import io
import json
import sys
import time
from typing import Any

from ddmafs_spark.spark.session import local_session

CLUSTERS = 100


def bare(out: str, *inputs: str) -> None:
    """Read the rows and write them back."""
    with local_session(False, {}) as spark:
        spark.read.parquet(*inputs).write.mode("overwrite").parquet(out)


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


def tweetopic(out: str, short: str, sweeps: str) -> None:
    """Vectorise and fit, and save how long the sweeps took."""
    from pathlib import Path

    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer

    matrix = CountVectorizer(min_df=2).fit_transform(pd.read_parquet(short).text)
    tweetopic_seconds(matrix[:100], 1)  # It compiles on first use.
    setting_up = tweetopic_seconds(matrix, 0)
    Path(out).write_text(
        json.dumps({"set_up": setting_up, "sweeps": tweetopic_seconds(matrix, int(sweeps)) - setting_up})
    )


if __name__ == "__main__":
    {peer.__name__: peer for peer in (bare, split, mllib, tweetopic)}[sys.argv[1]](*sys.argv[2:])
