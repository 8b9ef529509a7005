"""What a command prints when it is done."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ddmafs_spark.workflows.results import Outcome


def print_summary(outcome: "Outcome") -> None:
    """Print the clusters, and where the results are."""
    from ddmafs_spark.report.text import summary_lines

    record, out = outcome.record, outcome.record["settings"]["out"]
    if outcome.clusters is None:
        lines = [f"Run {record['run_id']} is in {out} already. Nothing was changed."]
    else:
        lines = [*summary_lines(record, outcome.clusters), "", f"Results are in {out}. Open report.html there."]
    # A scheduler's stdout may be ASCII, and a word that it cannot spell must not fail a published run.
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))
