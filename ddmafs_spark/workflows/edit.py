"""`ddmafs edit`: change a saved model's clusters, and publish the run again under them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ddmafs_spark.config.job import Job
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import Run, open_run
from ddmafs_spark.model import edits
from ddmafs_spark.model.changes import edited, successors
from ddmafs_spark.model.store import from_files, to_files
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.report.page import render
from ddmafs_spark.summary.regroup import regrouped
from ddmafs_spark.workflows.context import open_context
from ddmafs_spark.workflows.models import describe_changes, model_path
from ddmafs_spark.workflows.results import RECORD_VERSION, Outcome, findings, versions

_CARRIED = "clusters", "statuses", "volume", "vocabulary", "trace"


@dataclass(frozen=True)
class Edits:
    """What the user asked for, in the order in which it is done. A cluster is given by its id or its name."""

    merge: Sequence[Sequence[str]] = ()
    unmute: Sequence[str] = ()
    mute: Sequence[str] = ()
    themes: int | None = None
    rename: Sequence[tuple[str, str]] = ()

    def applied_to(self, model: TopicModel) -> TopicModel:
        """The edited model."""
        for clusters in self.merge:
            model = edits.merge(model, clusters)
        for cluster in self.unmute:
            model = edits.mute(model, cluster, False)
        for cluster in self.mute:
            model = edits.mute(model, cluster)
        if self.themes is not None:
            model = edits.coarsen(model, self.themes)
        for cluster, name in self.rename:
            model = edits.rename(model, cluster, name)
        return model


def edit(job: Job, asked: Edits) -> Outcome:
    """Edit the job's model. Its run's tables and assignments go along, so that editing in place loses nothing."""
    path, output = model_path(job), OutputSettings.pick(job.values)
    if asked == Edits():
        raise UserError("There is nothing to do. Give --rename, --merge, --mute, --unmute or --themes.")
    with open_context(job, has_model=True) as context:
        settings = {"model": path, **asdict(asked)}
        if done := context.finished("edit", settings):
            return Outcome(done)
        run = open_run(path, context.spark)
        before = from_files(run.read)
        after = asked.applied_to(before)
        tables = regrouped(_tables(run, output), before, after) | describe_changes(edited(before, after), before, after)
        found = findings(tables, after, [])
        record = {
            "format_version": RECORD_VERSION,
            "run_id": context.output.run_id,
            "command": "edit",
            **found,
            "model_run_id": run.record["run_id"],
            "settings": {**found["settings"], **asdict(output), **settings},
            "versions": versions(context.spark),
            "inputs": run.record.get("inputs", {}),
        }
        files = {"report.html": render(tables, record).encode(), **to_files(after)}
        has_rows = "assignments" in run.layout.tables
        rows = {"assignments": _reassigned(run.frame("assignments"), before, after)} if has_rows else {}
        return Outcome(context.output.publish({**rows, **tables}, files, record), tables["clusters"])


def _tables(run: Run, output: OutputSettings) -> dict[str, pa.Table]:
    layout = run.layout
    # The session has Delta and a catalog only if the output asks for them.
    if (layout.schema and not output.out_tables) or (layout.format == "delta" and output.format != "delta"):
        flags = f"--format {layout.format}" + (f" --out-tables {layout.schema}" if layout.schema else "")
        raise UserError(f"The model's tables were written with {flags}. Give edit the same.")
    return {name: run.table(name).drop_columns("run_id") for name in _CARRIED if name in layout.tables}


def _reassigned(rows: DataFrame, before: TopicModel, after: TopicModel) -> DataFrame:
    """The rows under their clusters' new ids. Their probabilities are still those of the parts."""
    ids = F.create_map(*map(F.lit, chain.from_iterable(successors(before, after).items())))
    cluster = F.element_at(ids, F.col("cluster"))
    is_muted = F.coalesce(cluster.isin([one.id for one in after.clusters if one.muted]), F.lit(False))
    changed = {
        "cluster": F.when(~is_muted, cluster),
        "probability": F.when(~is_muted, F.col("probability")),
        "status": F.when(is_muted, "muted").otherwise(F.col("status")),
    }
    return rows.drop("run_id").withColumns(changed)
