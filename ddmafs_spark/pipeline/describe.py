"""The end of a run: labelling its rows, and making its tables and its record."""

import hashlib
import logging
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np
import pyarrow as pa

from ddmafs_spark import __version__
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.mixture.loop import TraceRow, count_clusters
from ddmafs_spark.model.assignments import LABELS, Reassigner, column_names
from ddmafs_spark.model.batches import HASH
from ddmafs_spark.model.changes import Change, changes_table
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.linking import Links, tied
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.pipeline.batch import Batch
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.report.convergence import unsettled
from ddmafs_spark.summary.hidden import quoted
from ddmafs_spark.summary.marks import topic_labels
from ddmafs_spark.summary.regroup import without_muted
from ddmafs_spark.summary.scan import SUMMARY, Scope, summary_of
from ddmafs_spark.summary.tables import TIMES, describe, start_scoring, summarise

log = logging.getLogger(__name__)

RECORD_VERSION = 1
_LISTED_PASSAGES = 20
_ARROW_TYPES: dict[object, pa.DataType] = {int: pa.int64(), float: pa.float64(), str: pa.string()}


@dataclass(frozen=True)
class Learned:
    """What a fit or an update has made of a batch.

    Attributes:
        counted: the sources whose rows the model has learned from just now.
        changes: what became of the earlier model's topics.
        leeways: by cluster, how many more texts the batch's words leave room for.
    """

    model: TopicModel
    trace: Sequence[TraceRow] = ()
    counted: Sequence[str] = ()
    changes: Sequence[Change] = ()
    leeways: Mapping[int, float] | None = None


def describe_labels(batch: Batch, rows: Rows, labeller: Labeller, saved: Result) -> Result:
    """Label input rows or tokenised ones with a saved model, and sum them up."""
    _, labelled = _labelled(batch, rows, saved.model, labeller)
    with batch.runtime.progress.step("describing"):
        tables = summarise(labelled, saved.model)
    return _result("assign", batch, labelled, saved.model, saved, tables, batch.warnings)


def describe_model(command: str, batch: Batch, rows: Rows, learned: Learned, earlier: Result | None) -> Result:
    """Label tokenised rows with a new model, and sum up both. The result's model remembers the rows' volume."""
    scores = start_scoring(learned.model)
    model, labelled = _labelled(batch, rows, learned.model, Labeller.of(learned.model, batch.kinds))
    with batch.runtime.progress.step("describing"):
        tables, model = describe(labelled, model, learned.counted, scores, learned.leeways)
    tables |= {"vocabulary": _vocabulary(model), "trace": _trace(learned.trace)}
    if earlier:
        tables["changes"] = describe_changes(learned.changes, earlier.model, tables["topics"])
    warnings = [*batch.warnings, *model.fit.warnings, *unsettled(tables["trace"].to_pylist())]
    return _result(command, batch, labelled, model, earlier, tables, warnings)


def _labelled(batch: Batch, rows: Rows, model: TopicModel, labeller: Labeller) -> tuple[TopicModel, Rows]:
    """The model with the rows' linkable documents, and the labelled rows: what a run writes, and their `SUMMARY`."""
    model, rows = tied(model, rows, labeller)
    labeller = replace(labeller, links=Links.of(model), places_muted=True)
    written = {"id", "source", "kept", "by", HASH.name, *(["vector"] if batch.keeps_vectors else [])}
    unused = [name for name in rows.columns if name not in written]
    with batch.runtime.progress.step("labelling"):
        rows = rows.extend(partial(_summed_up, labeller, Scope.of(model)), labeller.schema.append(SUMMARY), unused)
        return model, rows.persist("labelled")


def _summed_up(labeller: Labeller, scope: Scope, piece: pa.Table) -> pa.Table:
    rows = labeller.labelled(piece)
    return rows.append_column(SUMMARY, summary_of(scope, rows))


def _result(
    command: str,
    batch: Batch,
    labelled: Rows,
    model: TopicModel,
    earlier: Result | None,
    tables: Mapping[str, pa.Table],
    warnings: Sequence[str],
) -> Result:
    runtime, kept, tables = batch.runtime, labelled.fields("kept"), without_muted(tables, model)
    details = {name: written for name, written in column_names(kept).items() if name in labelled.columns}
    columns = {
        **{name: [name] for name in ("id", "source", *LABELS.names)},
        **{name: ["kept", name] for name in kept},
        **{written: [name] for name, written in details.items()},
        HASH.name: [HASH.name],
    }
    record = {
        **record_of(command, tables, model, earlier),
        **batch.record,
        "settings": {**model.settings.flat(), **batch.record.get("settings", {})},
        "columns": details,
        **({TIMES: _times(tables[TIMES])} if TIMES in tables else {}),
        "warnings": list(warnings),
        "engine": runtime.engine,
        "resumed_at": runtime.checkpoints and runtime.checkpoints.resumed_at,
        "versions": versions(runtime.spark_version),
        "timings": dict(runtime.progress.timings),
    }
    muting = Reassigner.of(model, model, details)

    def assignments() -> Rows:
        rows = labelled.project(columns)
        return muting.applied_to(rows) if model.topics.is_muted.any() else rows

    tables = {name: table for name, table in tables.items() if name != TIMES}
    return Result(model, record, tables, assignments, batch.n_rows, earlier.origin if earlier else None)


def record_of(
    command: str, tables: Mapping[str, pa.Table], model: TopicModel, earlier: Result | None
) -> dict[str, Any]:
    """The part of a run's record that its model and its tables give."""
    rows: dict[str, dict[str, int]] = {}
    for row in tables["statuses"].to_pylist():
        rows.setdefault(row["source"], {})[row["status"]] = row["rows"]
    sizes = np.array([tables["clusters"][name].to_numpy() for name in ("n_short", "n_long")])
    return {
        "format_version": RECORD_VERSION,
        "command": command,
        **({"model_run_id": earlier.saved_run_id} if earlier and earlier.saved_run_id else {}),
        "model_id": earlier.model_id if earlier else _model_id(tables["topics"]),
        "rows": rows,
        "clusters": count_clusters(sizes, np.array([False, True])),
        "levels": {"sizes": model.topics.sizes, "of_clusters": model.topics.depth + 1},
        "words": {
            "vocabulary": len(model.vocabulary),
            "discriminative": int(model.fit.parameters.is_discriminative.sum()),
        },
        "hyperparameters": model.fit.hyperparameters,
        # An assign's record quotes nothing of the texts that the model learned from.
        "boilerplate": [] if command == "assign" or not model.settings.summary.examples else _boilerplate(model),
    }


def _boilerplate(model: TopicModel) -> list[dict[str, Any]]:
    return [
        {"source": source, "passage": quoted(model, [passage])[0], "share": share}
        for source, passage, share in model.boilerplate.commonest(_LISTED_PASSAGES)
    ]


def _model_id(topics: pa.Table) -> str:
    """Fits that give the same ids to the same topics share it."""
    return "m" + hashlib.sha256(str(topics.select(["topic", "top_words"]).to_pylist()).encode()).hexdigest()[:12]


def describe_changes(changes: Sequence[Change], before: TopicModel, topics: pa.Table) -> pa.Table:
    """Log the changes, and make their table. Only the labels of topics that are not in `topics` are worked out."""
    kinds = Counter(change.change for change in changes)
    log.info("Changes to the clusters: %s", ", ".join(f"{n} {kind}(s)" for kind, n in kinds.items()) or "none")
    labels = dict(zip(topics["topic"].to_pylist(), topics["label"].to_pylist(), strict=True))
    are_gone = any(change.cluster not in labels for change in changes)
    return changes_table(changes, topic_labels(before) | labels if are_gone else labels)


def versions(spark_version: str | None) -> dict[str, str | None]:
    """The releases that a result may depend on."""
    libraries = {name: metadata.version(name) for name in ("numpy", "numba", "pyarrow", "scipy")}
    return {"ddmafs-spark": __version__, "spark": spark_version, "python": platform.python_version(), **libraries}


def _times(table: pa.Table) -> dict[str, str]:
    return {name: str(np.datetime_as_string(table[name].to_numpy()[0], "s", "UTC")) for name in table.column_names}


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
