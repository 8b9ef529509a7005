"""Saving and loading.

Spark's own writers need a SparkContext in 3.5, so the files go through `Folder`. `metadata/` has the form that a
Pipeline's reader looks for. Beside it, a saved Model is an OUTPUT without assignments.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

import pyspark
from pyspark.ml.util import MLReader, MLWriter
from pyspark.sql import SparkSession

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError, without_credentials
from ddmafs_spark.io.folder import Folder, open_folder
from ddmafs_spark.io.output import Output, open_run
from ddmafs_spark.io.output.layout import PRIVATE, read_record
from ddmafs_spark.ml.params import PARAMS, SettingParams
from ddmafs_spark.pipeline.result import Result, publish, result_of
from ddmafs_spark.spark.backend import SparkBackend, current_session

METADATA = "metadata/part-00000"


class Writer(MLWriter):
    """Calls `write(path, spark)`, once it is clear that the path may be written."""

    def __init__(self, write: Callable[[str, SparkSession | None], None]) -> None:
        super().__init__()
        self._write = write

    def save(self, path: str | os.PathLike[str]) -> None:
        path, spark = os.fspath(path), self._sparkSession or current_session()
        with PARAMS.errors():
            try:
                self._check(path, open_folder(path, spark))
                self._write(path, spark)
            except OSError as error:
                raise UserError(f"{path} cannot be written ({error}). Choose another path.") from error

    def _check(self, path: str, folder: Folder) -> None:
        if not path or folder.is_file():
            raise UserError(f"{path!r} is no folder. Name a new or empty one.")
        if not folder.names():
            return
        if not (folder.is_file(METADATA) or folder.exists(PRIVATE) or read_record(folder)):
            raise UserError(f"{path} holds files that ddmafs did not write. Name a new or empty folder.")
        if not self.shouldOverwrite:
            raise UserError(f"{path} exists already. To replace it, use write().overwrite().save(path).")


class Reader(MLReader[Any]):
    """Calls `read(path, spark)`."""

    def __init__(self, read: Callable[[str, SparkSession | None], Any]) -> None:
        super().__init__()
        self._read = read

    def load(self, path: str | os.PathLike[str]) -> Any:
        with PARAMS.errors():
            return self._read(os.fspath(path), self._sparkSession or current_session())


def metadata_of(instance: SettingParams, name: str) -> bytes:
    """One line of JSON. The class is named by its public path, which holds wherever its module moves."""
    metadata = {
        "class": f"ddmafs_spark.{name}",
        "timestamp": round(time.time() * 1000),
        "sparkVersion": pyspark.__version__,
        "uid": instance.uid,
        "paramMap": {param.name: value for param, value in instance._paramMap.items()},
        "defaultParamMap": {param.name: value for param, value in instance._defaultParamMap.items()},
    }
    return json.dumps(without_credentials(metadata)).encode() + b"\n"


def read_metadata(folder: Folder, name: str) -> dict[str, Any] | None:
    """The metadata in a folder, if it has any. That of another class is refused."""
    file = next((one for one in folder.child("metadata").names() if one.startswith("part-")), None)
    if file is None:
        return None
    try:
        metadata = json.loads(folder.read(f"metadata/{file}"))
        saved, _, _ = metadata["class"].rpartition(".")[2], metadata["uid"], metadata["paramMap"]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder.uri}/metadata is damaged ({error}). Restore it from a copy.") from error
    if saved != name:
        raise UserError(f"{folder.uri} holds a {saved}, and no {name}. Open it with {saved}.load.")
    return metadata


def restore(instance: SettingParams, metadata: Mapping[str, Any]) -> None:
    """Give an instance the saved uid and Params."""
    if unknown := [name for name in metadata["paramMap"] if not instance.hasParam(name)]:
        raise UserError(f"It was saved with the Param {unknown[0]}, which this release lacks. Upgrade ddmafs-spark.")
    instance._resetUid(metadata["uid"])
    instance._set(**metadata["paramMap"])


def write_estimator(metadata: bytes, path: str, spark: SparkSession | None) -> None:
    """Save an Estimator, which is its Params alone."""
    folder = open_folder(path, spark)
    if read_record(folder):
        raise UserError(f"{path} holds a fitted model or its results, which this would remove. Name another folder.")
    folder.write(METADATA, metadata)


def write_model(result: Result, metadata: bytes, path: str, spark: SparkSession | None) -> Result:
    """Save a model whole or not at all. One that was there stays until the new one is complete."""
    folder, settings = open_folder(path, spark), OutputSettings(out=path)
    if folder.names() == ["metadata"]:
        folder.delete("metadata")
    with Output(spark, settings, origin=result.origin) as output:
        return publish(result, output, {**result.model.settings.flat(), **asdict(settings)}, {METADATA: metadata})


def read_model(path: str, spark: SparkSession | None) -> Result:
    """A saved model. Tables in Delta or a catalog are read on first use, in the session that is active then."""
    run = open_run(path, spark)
    if not run.layout.is_plain:
        return result_of(run, SparkBackend())
    result = result_of(run, SparkBackend(spark))
    return replace(result, tables=dict(result.tables))
