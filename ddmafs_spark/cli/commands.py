"""A function for each command, from its parsed flags to what it prints.

Each imports the pipeline late, so that a mistake in the flags is told at once, and the JVM can start while it loads.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

from ddmafs_spark.cli.backend import backend_for, open_backend, open_tables, to_open, to_read_tables
from ddmafs_spark.cli.flags import job_of
from ddmafs_spark.config.evaluate import EvaluateSettings
from ddmafs_spark.config.fit import AssignSettings, FitSettings, LabelSettings
from ddmafs_spark.config.summary import SummarySettings
from ddmafs_spark.config.update import UpdateSettings
from ddmafs_spark.errors import UserError, without_credentials
from ddmafs_spark.io.output.layout import MODEL

if TYPE_CHECKING:
    from ddmafs_spark.cli.context import Outcome


def fit(arguments: Namespace) -> None:
    job = job_of(arguments)
    FitSettings.pick(job.values)  # A mistake in these is refused before Spark starts.
    path = job.model_path if "model" in job.values else None
    if all(source.is_long for source in job.sources):
        raise UserError("--short is missing. Give the short texts: a path, a glob or a table's name.")
    with backend_for(job, to_open(path)) as backend:
        from ddmafs_spark.cli.context import run_fit

        _print_summary(run_fit(job, backend, path))


def assign(arguments: Namespace) -> None:
    job = job_of(arguments)
    path, min_score, own = job.model_path, LabelSettings.pick(job.values).min_score, AssignSettings.pick(job.values)
    if not job.sources:
        raise UserError("--short is missing. Give the texts to label: a path, a glob or a table's name.")
    with backend_for(job, to_open(path)) as backend:
        from ddmafs_spark.cli.context import run_assign

        _print_summary(run_assign(job, backend, min_score, own))


def update(arguments: Namespace) -> None:
    job = job_of(arguments)
    path, own = job.model_path, UpdateSettings.pick(job.values)
    if not job.sources:
        raise UserError("--short is missing. Give the new texts: a path, a glob or a table's name.")
    with backend_for(job, to_open(path)) as backend:
        from ddmafs_spark.cli.context import run_update

        _print_summary(run_update(job, backend, own))


def edit(arguments: Namespace) -> None:
    from ddmafs_spark.cli.context import run_edit
    from ddmafs_spark.pipeline.edit import Edits

    job = job_of(arguments)
    path = job.model_path
    asked = Edits(**{key: value for key, value in job.values.items() if key in Edits.__dataclass_fields__})
    # With no edit, a model of the history takes the place of the latest.
    if asked == Edits() and PurePath(path).parent.name != "history":
        raise UserError("There is nothing to do. Give an edit, such as --rename, --merge, --split or --mute.")
    with backend_for(job, to_read_tables(path, assignments=True)) as backend:
        _print_summary(run_edit(job, backend, asked))


def name(arguments: Namespace) -> None:
    from ddmafs_spark.cli.context import run_name

    job = job_of(arguments)
    with backend_for(job, to_read_tables(job.model_path, assignments=True)) as backend:
        _print_summary(run_name(job, backend, arguments.llm, arguments.llm_url))


def search(arguments: Namespace) -> None:
    from ddmafs_spark.pipeline.result import open_result
    from ddmafs_spark.summary.search import search

    path, query = job_of(arguments).model_path, " ".join(arguments.query)
    with open_backend(to_open(path)) as backend:
        found = search(open_result(path, backend).model, query, arguments.top).to_pylist()
    lines = [f"{'cluster':>7} {'relevance':>9} {'short':>11}  label"] if found else [f"No topic fits {query!r}."]
    for row in found:
        within = "" if row["topic"] == row["cluster"] else f" > {row['topic']}: {row['topic_label']}"
        lines.append(f"{row['cluster']:>7} {row['relevance']:>9.2f} {row['n_short']:>11,}  {row['label']}{within}")
    _print(lines)


def export(arguments: Namespace) -> None:
    from ddmafs_spark.io.export import export_run
    from ddmafs_spark.report.formatting import counted

    with open_tables(arguments.output, "history" if arguments.all_runs else "latest") as found:
        written = export_run(found, arguments.to, arguments.rows, arguments.all_runs)
    lines = [f"Wrote {counted(written, 'row' if arguments.rows else 'topic')} to {arguments.to}"]
    if arguments.rows and not arguments.all_runs and found.layout.sequence > 1:
        lines.append("These are the rows of the latest run. --all-runs adds those of the earlier ones.")
    _print(lines)


def evaluate(arguments: Namespace) -> None:
    from ddmafs_spark.cli.evaluate import findings, in_words

    found = findings(job_of(arguments, EvaluateSettings))
    print(json.dumps(found, indent=2) if "json" in arguments else in_words(found))


def report(arguments: Namespace) -> None:
    from ddmafs_spark.model.store import from_files
    from ddmafs_spark.pipeline.result import PAGE
    from ddmafs_spark.report.page import TABLES, render
    from ddmafs_spark.summary.word_index import word_index

    given = {"examples": SummarySettings(arguments.examples).examples} if "examples" in arguments else {}
    with open_tables(arguments.output) as run:
        tables = {table: run.table(table) for table in TABLES if table in run.layout.tables}
        index = word_index(from_files(run.read)) if MODEL in run.layout.entries else None
        record = {**run.record, "settings": {**run.record["settings"], **given}}
        run.replace(PAGE, render(tables, record, index).encode())
        _print([f"Wrote {run.folder.child(PAGE).uri}"])


def erase_history(arguments: Namespace) -> None:
    from ddmafs_spark.io.output.erase import erase_history
    from ddmafs_spark.report.formatting import counted

    with open_tables(arguments.output, "copies") as found:
        erased = erase_history(arguments.output, found.spark)
    _print([f"Erased {counted(erased, 'earlier run')}. Run {found.record['run_id']} is left."])


def _print_summary(outcome: "Outcome") -> None:
    """Print the clusters, and where the results are."""
    from ddmafs_spark.pipeline.result import Result
    from ddmafs_spark.report.text import summary_lines

    if isinstance(outcome, Result):
        lines = summary_lines(outcome.record, outcome.tables["clusters"], outcome.tables.get("trends"))
        lines += ["", f"Results are in {outcome.record['settings']['out']}. Open report.html there."]
    else:
        lines = [f"Run {outcome['run_id']} is in {outcome['settings']['out']} already. Nothing was changed."]
    _print(lines)


def _print(lines: Iterable[str]) -> None:
    """Print lines that hold users' words, without any control codes of a terminal."""
    text = "\n".join("".join(filter(str.isprintable, without_credentials(line))) for line in lines)
    # A scheduler's stdout may be ASCII, and a word that it cannot spell must not fail a published run.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
