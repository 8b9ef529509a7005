"""`ddmafs report`: write a run's page again from its tables."""

import os

from ddmafs_spark.io.output import Run, open_run
from ddmafs_spark.report.page import TABLES, render

PAGE = "report.html"


def rebuild_report(path: str) -> str:
    """Replace the page in an OUTPUT, and return where it is. Local Parquet needs no Spark."""
    is_local = os.path.exists(os.path.expanduser(path.removeprefix("file:")))
    if is_local and (run := open_run(path, None)).layout.is_plain:
        return _rebuild(run)
    from ddmafs_spark.spark.session import job_session

    if not is_local:
        with job_session(needs_delta=False) as spark:
            if (run := open_run(path, spark)).layout.is_plain:
                return _rebuild(run)
    with job_session(needs_delta=True, needs_catalog=run.layout.schema is not None) as spark:
        return _rebuild(open_run(path, spark))


def _rebuild(run: Run) -> str:
    tables = {name: run.table(name) for name in TABLES if name in run.layout.tables}
    run.replace(PAGE, render(tables, run.record).encode())
    return run.folder.child(PAGE).uri
