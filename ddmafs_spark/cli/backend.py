"""Choosing between this process and Spark, which is started only if something needs it.

This module does not load the pipeline, so that the JVM can start while that loads.
"""

import importlib.util
import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ddmafs_spark.config.job import Job
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.config.run import MEMORY_FOR_A_BYTE, RunSettings
from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import is_remote
from ddmafs_spark.io.inputs import input_bytes, needs_catalog, needs_delta, spark_reason
from ddmafs_spark.io.output import Run, history, open_run
from ddmafs_spark.io.output.layout import Layout
from ddmafs_spark.spark.given import given_session
from ddmafs_spark.spark.java import find_java
from ddmafs_spark.spark.memory import machine_bytes

if TYPE_CHECKING:
    from ddmafs_spark.pipeline.batch import Backend

log = logging.getLogger(__name__)

# The memory for each byte of an input with vectors, which are most of its bytes and are held only as they are.
MEMORY_WITH_VECTORS = 4
# The same for each row of the assignments that an edit rewrites.
MEMORY_FOR_A_ROW = 1000
# Whose tables a command needs: the latest run's, also the history's, or also the copies of Parquet tables in a catalog.
Reach = Literal["latest", "history", "copies"]


@dataclass(frozen=True)
class Needs:
    """Why a run needs Spark, if it does, and what a session of its own must have."""

    reason: str | None = None
    delta: bool = False
    catalog: bool = False

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.reason or other.reason, self.delta or other.delta, self.catalog or other.catalog)


def to_read(sources: Sequence[Source], run: RunSettings) -> Needs:
    """What it takes to read and work on these inputs."""
    catalog = any(needs_catalog(source.path) for source in sources)
    delta = catalog or any(needs_delta(source.path) for source in sources)
    reason = f"--engine {run.engine} asks for it" if run.engine in ("rdd", "dataframe") else given_session()
    reason = reason or next(filter(None, map(spark_reason, sources)), None)
    if reason is None and run.engine == "auto":
        size = sum(input_bytes(one) * (MEMORY_WITH_VECTORS if one.vector_col else MEMORY_FOR_A_BYTE) for one in sources)
        if size > machine_bytes():
            reason = (
                f"the input may take {size / 1e9:,.1f} GB, which is more than this machine's memory "
                "(--engine driver tries all the same)"
            )
    return Needs(reason, delta, catalog) | to_open(run.work_dir)


def to_write(output: OutputSettings) -> Needs:
    """What it takes to publish."""
    if output.out_tables is not None:
        return Needs("--out-tables writes to a catalog", delta=True, catalog=True)
    return Needs("--format delta writes Delta tables", delta=True) if output.format == "delta" else to_open(output.out)


def to_open(path: str | None) -> Needs:
    """What it takes to reach a folder, such as a model's."""
    return Needs(f"{path} is a remote path") if path and is_remote(path) else Needs()


def to_read_tables(path: str, assignments: bool = False, reach: Reach = "latest") -> Needs:
    """What it takes to read the tables of an OUTPUT. Only a session can tell the format of a remote one."""
    if (needs := Needs(given_session()) | to_open(path)).reason:
        return needs
    run = open_run(path, None)
    if assignments and run.layout.is_plain and run.n_rows * MEMORY_FOR_A_ROW > machine_bytes():
        return Needs(f"{run.n_rows:,} assignments are too many for memory")
    return _for_tables(run, reach)


def _for_tables(run: Run, reach: Reach) -> Needs:
    layouts = [run.layout, *map(Layout.of, () if reach == "latest" else history.records(run.folder).values())]
    in_catalog = any(layout.schema for layout in layouts)
    if all(layout.is_plain for layout in layouts) and not (reach == "copies" and in_catalog):
        return Needs()
    return Needs(f"the tables of {run.folder.uri} are in Delta or a catalog", delta=True, catalog=in_catalog)


def backend_for(job: Job, needs: Needs) -> AbstractContextManager["Backend"]:
    """The backend of a command that reads the job's sources and writes an OUTPUT, and has these `needs` besides."""
    output, run = OutputSettings.pick(job.values), RunSettings.pick(job.values)
    if not output.out:
        raise UserError("--out is missing. Name a folder for the results.")
    return open_backend(to_write(output) | needs | to_read(job.sources, run))


@contextmanager
def open_backend(needs: Needs) -> Iterator["Backend"]:
    """This process, or else Spark."""
    if not (reason := needs.reason or given_session()):
        from ddmafs_spark.local.backend import LocalBackend

        log.info("Running in this process, with no Spark")
        yield LocalBackend()
        return
    log.info("Using Spark, because %s", reason)
    if importlib.util.find_spec("pyspark") is None:
        raise UserError(
            f"This run needs Spark, because {reason}. But pyspark is not installed. "
            'In the project\'s folder, run: pip install ".[spark]". Spark also needs Java 17.'
        )
    from ddmafs_spark.spark.session import job_session

    if not given_session():
        find_java(f"This run needs Spark, because {reason}. ")
    with job_session(needs.delta, needs.catalog) as spark:
        from ddmafs_spark.spark.backend import SparkBackend

        yield SparkBackend(spark)


@contextmanager
def open_tables(path: str, reach: Reach = "latest") -> Iterator[Run]:
    """A run whose tables can be read. A session gets Delta only if they turn out to need it."""
    needs = to_read_tables(path, reach=reach)
    with open_backend(needs) as backend:
        run = open_run(path, backend.spark)
        further = _for_tables(run, reach)
        if needs.delta or not further.reason:
            yield run
            return
    with open_backend(needs | further) as backend:
        yield open_run(path, backend.spark)
