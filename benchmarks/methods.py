"""Time each method of a model in Python, without Spark and through the Estimator.

python -m benchmarks.methods DATA [--corpora bbc reddit250k]

Each corpus and front has a new process, so that its fit is a first one. Starting Spark is not timed.
"""

import argparse
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

import ddmafs_spark
from benchmarks.harness import print_table
from ddmafs_spark.spark.session import local_session

Work = dict[str, Callable[[], object]]


def timed(work: Work) -> dict[str, str]:
    """Each piece of work once."""
    return {title: f"{timeit.timeit(call, 'import gc; gc.enable()', number=1):.2f} s" for title, call in work.items()}


def of_both(fit: Callable[[], Any], load: Callable[[str], Any], few: Any, scratch: Path) -> tuple[Any, dict[str, str]]:
    """The fitted model, and the times of what both kinds of model have."""
    started, model = time.perf_counter(), fit()
    found, saved = {"`fit`": f"{time.perf_counter() - started:.1f} s"}, str(scratch / "model")
    found |= timed(
        {
            "`update` with 100 rows": lambda: model.update(few),
            "`save`": lambda: model.save(saved),
            "Loading it": lambda: load(saved),
            "`search`": lambda: model.search("good game"),
            "`summary.html`": lambda: model.summary.html,
            "`export` of the clusters": lambda: model.export(str(scratch / "clusters.xlsx")),
            "`rename`": lambda: model.rename(0, "First"),
            "`merge`": lambda: model.merge([0, 1]),
            "`mute`": lambda: model.mute(0),
            "`at_level`": lambda: model.at_level(1),
            "`coarsen`": lambda: model.coarsen(3),
        }
    )
    latency = min(timeit.repeat(lambda: model.assign(["A good game"]), number=20)) / 20
    return model, {**found, "`assign` of one text": f"{1000 * latency:.1f} ms"}


def few_rows(short: Path) -> pd.DataFrame:
    """Rows for an update, with ids that the model has not seen."""
    rows = pd.read_parquet(short, columns=["id", "text"])[:100]
    return rows.assign(id="again-" + rows["id"])


def without_spark(short: Path, scratch: Path) -> dict[str, str]:
    """From a pandas frame."""
    rows = pd.read_parquet(short, columns=["id", "text"])
    model, found = of_both(lambda: ddmafs_spark.fit(rows), ddmafs_spark.load_model, few_rows(short), scratch)
    return found | timed({"`assign` or `transform` of all": lambda: model.assign(rows["text"])})


def with_spark(short: Path, scratch: Path) -> dict[str, str]:
    """From a DataFrame in a local session. The stream has all rows waiting, in one micro-batch."""
    with local_session(False, {}) as spark:
        spark.read.parquet(str(short)).select("id", "text").repartition(2).write.parquet(str(scratch / "rows"))
        rows, few = spark.read.parquet(str(scratch / "rows")), spark.createDataFrame(few_rows(short))
        model, found = of_both(lambda: ddmafs_spark.DDMAfs().fit(rows), ddmafs_spark.DDMAfsModel.load, few, scratch)
        found |= timed(
            {"`assign` or `transform` of all": model.transform(rows).write.format("noop").mode("append").save}
        )
        stream = model.transform(spark.readStream.schema(rows.schema).parquet(str(scratch / "rows"))).writeStream
        stream = stream.format("noop").option("checkpointLocation", str(scratch / "checkpoint"))
        seconds = timeit.timeit(lambda: stream.trigger(availableNow=True).start().awaitTermination(), number=1)
        return {**found, "A streaming `transform`": f"{rows.count() / seconds:,.0f} rows a second"}


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("data", type=Path, help="a folder for each corpus, with short.parquet")
    flags.add_argument("--corpora", nargs="+", default=["bbc", "reddit250k"])
    options, columns = flags.parse_args(), {}
    for title, front in ("no Spark", without_spark), ("Estimator", with_spark):
        for name in options.corpora:
            with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
                times = pool.submit(front, options.data / name / "short.parquet", Path(folder)).result()
                columns[f"`{name}`, {title}"] = times
    print_table(["Work", *columns], ([work, *(one.get(work, "") for one in columns.values())] for work in times))
