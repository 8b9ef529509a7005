"""A run's tables, record and report, and their publishing."""

import logging
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from importlib import metadata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark import __version__
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.core.loop import count_clusters
from ddmafs_spark.core.results import TraceRow
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.model.store import to_files
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.report.page import render
from ddmafs_spark.spark.rows import SparkRows
from ddmafs_spark.summary.tables import summarise
from ddmafs_spark.workflows.context import Context

log = logging.getLogger(__name__)

RECORD_VERSION = 1
ASSIGNMENTS = "id", "source", "cluster", "probability", "score", "status"
_ARROW_TYPES: dict[object, pa.DataType] = {int: pa.int64(), float: pa.float64(), str: pa.string()}


@dataclass(frozen=True)
class Outcome:
    """What a command has published: its record, and its clusters unless an earlier attempt did the work."""

    record: Mapping[str, Any]
    clusters: pa.Table | None = None


def describe_run(labelled: Rows, model: TopicModel, trace: Sequence[TraceRow] | None) -> dict[str, pa.Table]:
    """Every table but the assignments. A run that sampled nothing has no trace, and no vocabulary of its own."""
    tables = summarise(labelled, model)
    return tables if trace is None else {**tables, "vocabulary": _vocabulary(model), "trace": _trace(trace)}


def findings(tables: Mapping[str, pa.Table], model: TopicModel, warnings: Sequence[str]) -> dict[str, Any]:
    """The part of a run's record that its model and its tables give."""
    rows: dict[str, dict[str, int]] = {}
    for row in tables["statuses"].to_pylist():
        rows.setdefault(row["source"], {})[row["status"]] = row["rows"]
    sizes = np.array([tables["clusters"][name].to_numpy() for name in ("n_short", "n_long")])
    return {
        "settings": model.settings.flat(),
        "rows": rows,
        "clusters": count_clusters(sizes, np.array([False, True])),
        "words": {
            "vocabulary": len(model.vocabulary),
            "discriminative": int(model.fit.parameters.is_discriminative.sum()),
        },
        "hyperparameters": model.fit.hyperparameters,
        "warnings": list(warnings),
    }


def publish(
    context: Context,
    command: str,
    labelled: Rows,
    model: TopicModel,
    trace: Sequence[TraceRow] | None,
    more: Mapping[str, Any],
    more_tables: Mapping[str, pa.Table] | None = None,
) -> Outcome:
    """Describe the labelled rows and write OUTPUT. A run with a trace has made its model, and saves it."""
    with context.progress.step("describing"):
        tables = {**describe_run(labelled, model, trace), **(more_tables or {})}
    warnings = [warning for one in context.inputs.values() for warning in one.warnings]
    found = findings(tables, model, [*warnings, *(() if trace is None else model.fit.warnings)])
    record = _record(context, command, found, more)
    for warning in record["warnings"]:
        log.warning("%s", warning)
    with context.progress.step("writing"):
        files = {"report.html": render(tables, record).encode(), **({} if trace is None else to_files(model))}
        record = context.output.publish({"assignments": _assignments(labelled), **tables}, files, record)
    return Outcome(record, tables["clusters"])


def versions(spark: SparkSession) -> dict[str, str]:
    """The releases that a result may depend on."""
    libraries = {name: metadata.version(name) for name in ("numpy", "numba", "pyarrow", "scipy")}
    return {"ddmafs-spark": __version__, "spark": spark.version, "python": platform.python_version(), **libraries}


def _record(context: Context, command: str, found: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    values = context.job.values
    settings = {**found["settings"], **asdict(RunSettings.pick(values)), **asdict(OutputSettings.pick(values))}
    return {
        "format_version": RECORD_VERSION,
        "run_id": context.output.run_id,
        "command": command,
        **found,
        **more,
        "settings": {**settings, **more.get("settings", {})},
        "versions": versions(context.spark),
        "inputs": {
            source.name: {**asdict(source), **context.inputs[source.name].record} for source in context.job.sources
        },
        "timings": dict(context.progress.timings),
    }


def _assignments(labelled: Rows) -> DataFrame | pa.Table:
    has_kept = "kept" in labelled.columns
    if isinstance(labelled, SparkRows):
        return labelled.frame.select(*ASSIGNMENTS, *(["kept.*"] if has_kept else []))
    table = labelled.collect()
    result = table.select(ASSIGNMENTS)
    for index, one in enumerate(table["kept"].type if has_kept else ()):
        result = result.append_column(one.name, pc.struct_field(table["kept"], [index]))
    return result


def _vocabulary(model: TopicModel) -> pa.Table:
    vocabulary, fit = model.vocabulary, model.fit
    return pa.table(
        {
            "word": vocabulary.words,
            "term": vocabulary.terms,
            "documents": vocabulary.documents,
            "gamma_mean": fit.gamma_mean,
            "discriminative": fit.parameters.is_discriminative,
        }
    )


def _trace(trace: Sequence[TraceRow]) -> pa.Table:
    schema = pa.schema([(one.name, _ARROW_TYPES[one.type]) for one in fields(TraceRow)])
    return pa.Table.from_pylist([asdict(row) for row in trace], schema)
