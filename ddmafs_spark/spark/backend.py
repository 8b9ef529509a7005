"""Reading with Spark, and deciding where the corpus is worked on."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.config.run import MEMORY_FOR_A_BYTE, RunSettings
from ddmafs_spark.corpus.rows import Rows, in_process_rows
from ddmafs_spark.corpus.texts import INPUT
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.collect import to_arrow
from ddmafs_spark.io.connect import is_connect
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.io.output import Run
from ddmafs_spark.io.shared import require_shared
from ddmafs_spark.pipeline.batch import Part, Placement, no_rows
from ddmafs_spark.pipeline.runtime import Runtime
from ddmafs_spark.spark.dataframe_engine import dataframe_engine
from ddmafs_spark.spark.inputs.failures import explained
from ddmafs_spark.spark.inputs.frame_input import OPTIONAL, Input, standardise
from ddmafs_spark.spark.inputs.read import read_source
from ddmafs_spark.spark.kernels import share_kernels
from ddmafs_spark.spark.memory import check_encoder_room, check_room, machine_bytes
from ddmafs_spark.spark.rows import SparkRows
from ddmafs_spark.spark.stage import Stage

log = logging.getLogger(__name__)

# Up to this many bytes of text, starting Spark's tasks costs more than they save, and `auto` stays in process.
AUTO_DRIVER_BYTES = 20 * 10**6
# A local master has only this machine's cores to offer, so there the driver is quicker up to this many.
LOCAL_DRIVER_BYTES = 100 * 10**6
# The most text that the driver engine collects when it is asked for by name.
MAX_DRIVER_BYTES = 500 * 10**6
# Text in a partition of a shuffle, which a Python worker holds whole, and in a partition of a sweep, which it streams.
SHUFFLE_BYTES, SWEEP_BYTES = 48 * 2**20, 512 * 2**20
# Spark Connect does not tell how many cores there are.
CONNECT_CORES = 8
# What a row counts for beside its text.
ROW_BYTES = 8
# And if it is to be encoded: about the size of its vector. This also hands that slow work to the executors sooner.
ENCODED_ROW_BYTES = 800


@dataclass(frozen=True)
class SparkBackend:
    """Reads and works in a session. Without one, it takes the one that is active when it is asked."""

    session: SparkSession | None = None

    @property
    def spark(self) -> SparkSession | None:
        return self.session or current_session()

    def read(self, part: Part, delta_version: int | None = None) -> Input:
        if part.data is not None:
            return standardise(part.data, part.source)
        return read_source(self.require_session(), part.source, delta_version)

    def place(
        self, inputs: Mapping[str, Input], settings: RunSettings, staged: Folder | None, encoder_bytes: int
    ) -> AbstractContextManager[Placement]:
        return place(self.require_session(), inputs, settings, staged, encoder_bytes)

    def explained(self, subject: str) -> AbstractContextManager[None]:
        return explained(subject)

    def assignments(self, run: Run) -> Rows:
        return SparkRows(run.frame("assignments"), Stage(self.require_session(), None, partitions=1))

    def require_session(self) -> SparkSession:
        """The session, or else how to get one."""
        if (spark := self.spark) is None:
            raise UserError("A DataFrame needs a Spark session. Start one with SparkSession.builder.getOrCreate().")
        return spark


def current_session() -> SparkSession | None:
    """The user's session. None is ever made for them."""
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


@contextmanager
def place(
    spark: SparkSession,
    inputs: Mapping[str, Input],
    settings: RunSettings,
    folder: Folder | None,
    encoder_bytes: int = 0,
) -> Iterator[Placement]:
    """Join the sources' rows, and choose the engine. `folder` takes staged data, and is deleted afterwards."""
    if empty := [name for name, one in inputs.items() if not one.extent.n_rows]:
        raise no_rows(empty[0])
    frame, constants = reduce(_union, (one.frame for one in inputs.values())), _constants(inputs)
    n_rows, encodes = sum(one.extent.n_rows for one in inputs.values()), encoder_bytes > 0
    size = sum(one.extent.n_bytes for one in inputs.values()) + n_rows * (ROW_BYTES + ENCODED_ROW_BYTES * encodes)
    master = None if is_connect(spark) else spark.sparkContext.master
    in_process = in_process_bytes(master, machine_bytes(), "kept" in frame.columns)
    engine = _choose(settings.engine, size, in_process, is_connect(spark))
    log.info("Using the %s engine for %.1f MB of input", engine, size / 1e6)
    check_encoder_room(spark, engine, encoder_bytes)
    room = partial(check_room, spark, engine, encoder_bytes=encoder_bytes)
    runtime = Runtime(check_room=room, engine=engine, spark_version=spark.version)
    if engine == "driver":
        yield Placement(in_process_rows(to_arrow(frame), encodes), n_rows, runtime)
        return
    if folder is None and is_connect(spark):
        raise UserError(
            "On Spark Connect this corpus is staged in files. Set --work-dir to a folder, such as a Volume."
        )
    if folder is not None and settings.work_dir:
        require_shared(spark, folder, f"--work-dir {settings.work_dir}")
    share_kernels(spark)
    cores = CONNECT_CORES if is_connect(spark) else spark.sparkContext.defaultParallelism
    shuffle, sweep = (settings.partitions or _waves(size, each, cores) for each in (SHUFFLE_BYTES, SWEEP_BYTES))
    shuffle = max(shuffle, math.ceil(size / SHUFFLE_BYTES))
    stage = Stage(spark, folder, shuffle, stages_functions=engine == "dataframe")
    has_few_files, frame = len(frame.inputFiles()) < cores, frame.drop(*constants)
    # A compressed file, a CSV file and a small Parquet file are each read by one task.
    if size > AUTO_DRIVER_BYTES and has_few_files:
        frame = frame.repartition(stage.partitions)
    try:
        runtime = replace(runtime, open_engine=partial(_distributed(engine), sweep))
        yield Placement(SparkRows(frame, stage, constants), n_rows, runtime)
    finally:
        stage.close()


def in_process_bytes(master: str | None, memory: int, keeps_columns: bool) -> int:
    """The most text that `auto` gives the driver. Kept columns are not measured, and may dwarf the text."""
    if master is None or master.partition("[")[0] != "local" or keeps_columns:
        return AUTO_DRIVER_BYTES
    # The JVM has the other half of the memory.
    return max(AUTO_DRIVER_BYTES, min(LOCAL_DRIVER_BYTES, memory // 2 // MEMORY_FOR_A_BYTE))


def _union(left: DataFrame, right: DataFrame) -> DataFrame:
    return left.unionByName(right, allowMissingColumns=True)


def _constants(inputs: Mapping[str, Input]) -> dict[str, pa.Scalar]:
    """The columns that have one value in every row."""
    unused = [name for name in OPTIONAL if not any(name in one.extent.used for one in inputs.values())]
    only_source = {"source": pa.scalar(*inputs)} if len(inputs) == 1 else {}
    return {name: pa.scalar(None, INPUT.field(name).type) for name in unused} | only_source


def _choose(asked: str, size: int, in_process: int, on_connect: bool) -> str:
    if asked == "auto":
        return "driver" if size <= in_process else "dataframe" if on_connect else "rdd"
    if asked == "rdd" and on_connect:
        raise UserError("Spark Connect has no RDDs. Use --engine dataframe, or leave the engine to auto.")
    if asked == "driver" and size > MAX_DRIVER_BYTES:
        raise UserError(
            f"The driver engine takes up to {MAX_DRIVER_BYTES // 10**6} MB of text and vectors, and the input has "
            f"{size // 10**6:,} MB. Leave --engine to auto."
        )
    return asked


def _waves(size: int, each: int, cores: int) -> int:
    """The least multiple of the cores that keeps partitions below a size."""
    return cores * math.ceil(size / each / cores)


def _distributed(engine: str) -> Callable[..., AbstractContextManager[Any]]:
    if engine == "dataframe":
        return dataframe_engine
    # The Connect-only client has no RDD class to import.
    from ddmafs_spark.spark.rdd_engine import rdd_engine

    return rdd_engine
