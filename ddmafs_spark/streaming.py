"""Learning from a stream: the command `update`, run once for each micro-batch."""

import logging
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from ddmafs_spark.cli.context import run_update
from ddmafs_spark.config.fields import declared, flag, from_keywords
from ddmafs_spark.config.job import read_job
from ddmafs_spark.config.meaning import MeaningSettings
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.source import Source
from ddmafs_spark.config.update import UPDATE_SETTINGS, UpdateSettings
from ddmafs_spark.io.output import Output, history, open_run
from ddmafs_spark.local.messages import Messages
from ddmafs_spark.pipeline.batch import Part
from ddmafs_spark.spark.backend import SparkBackend

log = logging.getLogger(__name__)

_OWN = (one for group in (Source, MeaningSettings, RunSettings, OutputSettings) for one in declared(group))
_SETTINGS = {one.name: one for one in (*UPDATE_SETTINGS, *_OWN) if one.name not in ("out", "run_id")}
_KEYWORDS = Messages({flag(name): name for name in _SETTINGS})


def update_sink(output: str | os.PathLike[str], **settings: Any) -> Callable[[DataFrame, int], None]:
    """A function for `writeStream.foreachBatch`, which updates the model in `output` once for each batch.

    Args:
        output: the OUTPUT of a fit. Each batch becomes a run there, with its labelled rows.
        settings: the flags of `ddmafs update`, such as `half_life=100`. The columns and the format stay as they were.
    """
    with _KEYWORDS.errors():
        return partial(_update, os.fspath(output), from_keywords(settings, _SETTINGS, "update_sink"))


def _update(output: str, values: Mapping[str, Any], batch: DataFrame, number: int) -> None:
    """Spark gives a batch again, with its number and its rows, unless it has seen this return.

    So these name the run. The number alone would not do, since a query with a new checkpoint starts again at 0.
    """
    if batch.isEmpty():
        return
    backend = SparkBackend(batch.sparkSession)
    with _KEYWORDS.errors():
        last = open_run(output, backend.spark)
        given = {"format": last.layout.format, "out_tables": last.layout.schema, **values}
        given |= {"model": output, "out": output, "short": "The stream"}
        (source,) = read_job(None, given).sources
        fingerprint = backend.read(Part(source.recalling(last.record), batch)).record["fingerprint"]
        run_id = f"batch-{number}-{fingerprint}"
        job = read_job(None, {**given, "run_id": run_id})
        if run_id != last.record["run_id"] and not history.named(last.folder, run_id):
            run_update(job, backend, UpdateSettings.pick(values), batch)
            return
        # Entering tidies up after a kill. The settings are not compared, since a restart may have changed them.
        with Output(backend.spark, OutputSettings.pick(job.values)):
            log.info("Run %s is in %s already", run_id, output)
