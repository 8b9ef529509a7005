"""What the tests do as a Connect client."""

import os
from unittest import mock

import numpy as np
import pytest
from pyspark.errors import PySparkException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import SparkSession

from ddmafs_spark import DDMAfs, DDMAfsModel
from ddmafs_spark.cli import main
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.spark import dataframe_engine, stage
from ddmafs_spark.spark.rows import SparkRows
from tests.ml.labels import labels

# The server's limit, in place of 128 MiB: just above what is sent inline, so that a small model must be staged.
MESSAGE_BYTES = stage.INLINE_BYTES + 100_000
PARAMS = {"nClusters": 4, "iterations": 2, "partitions": 2}


def connect(port):
    from pyspark.sql.connect.catalog import Catalog
    from pyspark.sql.connect.dataframe import DataFrame

    def refuse(*arguments, **keywords):
        raise AssertionError("Serverless compute has no cache")

    for name in ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"):
        setattr(DataFrame, name, refuse)
    Catalog.cacheTable = refuse
    os.environ["SPARK_REMOTE"] = f"sc://127.0.0.1:{port}"
    # No JVM can start here.
    os.environ["JAVA_HOME"] = os.devnull


def read(path):
    return SparkSession.builder.getOrCreate().read.parquet(str(path))


def fit_and_save(folder, params):
    model = DDMAfs(**PARAMS, **params).fit(read(folder / "posts.parquet"), long=read(folder / "articles.parquet"))
    model.write().overwrite().save(folder / "model")
    return model.summary.record, [row.asDict(True) for row in model.clusters.collect()]


def transform_after_the_model_is_gone(folder, work_dir):
    lazy = DDMAfsModel.load(folder / "model").setWorkDir(work_dir).transform(read(folder / "posts.parquet"))
    return labels(lazy)


def transform_without_work_dir(folder):
    with mock.patch.object(stage, "MESSAGE_BYTES", MESSAGE_BYTES):
        transform_after_the_model_is_gone(folder, None)


def refusal_of_an_inline_model(folder):
    with pytest.raises(PySparkException) as raised:
        transform_after_the_model_is_gone(folder, None)
    return str(raised.value)


def stream(folder, scratch):
    posts = read(folder / "posts.parquet")
    rows = posts.sparkSession.readStream.schema(posts.schema).parquet(str(folder / "posts.*"))
    labelled = DDMAfsModel.load(folder / "model").setWorkDir(scratch / "work").transform(rows)
    writer = labelled.writeStream.option("checkpointLocation", str(scratch / "position"))
    writer.trigger(availableNow=True).start(str(scratch / "out")).awaitTermination()
    return labels(read(scratch / "out"))


def pipeline(folder, scratch):
    posts = read(folder / "posts.parquet")
    fitted = Pipeline(stages=[DDMAfs(nClusters=4)]).fit(posts)
    fitted.write().overwrite().save(str(scratch))
    return labels(fitted.transform(posts)), labels(PipelineModel.load(str(scratch)).transform(posts))


def fit_with_encoder(folder, encoder, work_dir):
    posts = read(folder / "posts.parquet")
    model = DDMAfs(**PARAMS, engine="dataframe", encoder=encoder, workDir=work_dir).fit(posts)
    return labels(model.transform(posts))


def command(*arguments):
    SparkSession.builder.getOrCreate().stop()
    main(list(map(str, arguments)))


def sum_over_many_partitions(scratch, partitions, size):
    spark = SparkSession.builder.getOrCreate()
    one_each = spark.range(0, partitions, 1, partitions)
    rows = SparkRows(one_each, stage.Stage(spark, open_folder(str(scratch), spark), 2, stages_functions=True))
    return dataframe_engine.DataFrameEngine(rows, partitions).run(lambda blocks, one: one, np.arange(size))
