"""`ddmafs evaluate`: judge a saved model on some texts, with their true classes or without."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.config.evaluate import EvaluateSettings
from ddmafs_spark.config.job import Job
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.source import Source
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.io.inputs import needs_catalog, needs_delta
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.spark.inputs import explained, read_source
from ddmafs_spark.spark.placement import place
from ddmafs_spark.spark.session import job_session
from ddmafs_spark.summary.scores import score
from ddmafs_spark.workflows.assign import model_path, open_model
from ddmafs_spark.workflows.context import kinds_of
from ddmafs_spark.workflows.judging import judge


def evaluate(job: Job) -> dict[str, Any]:
    """Label the job's texts with its model, and return the findings as plain JSON values. Nothing is published."""
    path, settings, run = model_path(job), EvaluateSettings.pick(job.values), RunSettings.pick(job.values)
    if all(source.is_long for source in job.sources):
        raise UserError("--short is missing. Give the short texts to judge the model on, such as those it was fit to.")
    sources = [source for source in job.sources if not (source.is_long and settings.label_col)]
    paths = [source.path for source in sources]
    catalog = any(map(needs_catalog, paths))
    with job_session(catalog or any(map(needs_delta, paths)), catalog) as spark, explained(" or ".join(paths)):
        model, _ = open_model(path, spark)
        with _placed(spark, sources, settings.label_col, run) as rows:
            if settings.label_col:
                return score(rows, Labeller.of(model, kinds_of(sources)))
            return judge(rows, kinds_of(sources), model, settings.seeds)


@contextmanager
def _placed(spark: SparkSession, sources: Sequence[Source], label_col: str | None, run: RunSettings) -> Iterator[Rows]:
    frames = {source.name: _read(spark, source, label_col) for source in sources}
    folder = open_folder(run.work_dir, spark).child(f"ddmafs-{uuid.uuid4().hex}") if run.work_dir else None
    with place(spark, frames, run, folder) as placement:
        yield placement.rows


def _read(spark: SparkSession, source: Source, label_col: str | None) -> DataFrame:
    """The source's rows, with their classes read as pins are: a column of any plain type, as text."""
    try:
        return read_source(spark, replace(source, pin_col=label_col, keep_cols=(), time_col=None)).frame
    except UserError as error:
        raise UserError(str(error).replace("--pin-col", "--label-col")) from error
