"""A run in a few lines of plain text."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

SHOWN_CLUSTERS, SHOWN_WORDS = 20, 8


def summary_lines(record: Mapping[str, Any], clusters: pa.Table) -> list[str]:
    """The totals, what was left unassigned, and the largest clusters."""
    return [
        *_totals(record),
        "",
        *_table(clusters.select(["cluster", "label", "n_short", "n_long", "top_words"]).to_pylist()),
    ]


def _totals(record: Mapping[str, Any]) -> Iterator[str]:
    found, rows = record["clusters"], sum(map(Counter, record["rows"].values()), Counter[str]())
    yield (
        f"{rows['ok']:,} of {rows.total():,} texts are in {found['k']:,} cluster(s): {found['k_short']:,} with short "
        f"texts ({found['k_short_large']:,} not tiny), {found['k_long']:,} with long documents "
        f"({found['k_long_large']:,} not tiny)."
    )
    if others := [f"{count:,} {status}" for status, count in rows.most_common() if status != "ok"]:
        yield f"Unassigned: {', '.join(others)}."


def _table(clusters: list[dict[str, Any]]) -> Iterator[str]:
    used = sorted((row for row in clusters if row["n_short"] or row["n_long"]), key=lambda row: -row["n_short"])
    yield f"{'cluster':>7} {'short':>11} {'long':>8}  top words"
    for row in used[:SHOWN_CLUSTERS]:
        words = ", ".join(row["top_words"][:SHOWN_WORDS])
        text = words if words.startswith(row["label"].partition(",")[0]) else f"{row['label']}: {words}"
        # Ready tokens and names may hold a terminal's control codes.
        yield f"{row['cluster']:>7} {row['n_short']:>11,} {row['n_long']:>8,}  {''.join(filter(str.isprintable, text))}"
    if len(used) > SHOWN_CLUSTERS:
        yield f"and {len(used) - SHOWN_CLUSTERS:,} smaller clusters"
