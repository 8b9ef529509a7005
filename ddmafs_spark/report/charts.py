"""The numbers that the page's script draws."""

import json
import math
from collections.abc import Sequence
from typing import Any

from ddmafs_spark.report.contents import Contents, Row

_MOST_SWEEPS, _NAMED_SPIKES = 1000, 8
_TRACED = "iteration", "phase", "log_likelihood", "k_short", "k_long", "n_discriminative"


def chart_data(contents: Contents, listed: Sequence[Row]) -> str:
    """Everything that the charts show, as JSON."""
    spikes = contents.timeline.spikes[:_NAMED_SPIKES] if contents.timeline else []
    data = {
        "clusters": [_cluster(row, contents) for row in listed],
        "themes": [_theme(row, contents) for row in contents.themes],
        "periods": contents.timeline.periods if contents.timeline else [],
        "unit": contents.timeline.unit if contents.timeline else None,
        "spikes": [{"at": spike.at, "label": contents.labels[spike.cluster]} for spike in spikes],
        "hasLong": contents.has_long,
        "trace": _trace(contents.trace),
    }
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def _theme(row: Row, contents: Contents) -> dict[str, Any]:
    data = {name: row[name] for name in ("theme", "parent", "label")}
    counts = contents.timeline.counts if contents.timeline else {}
    members = [one["cluster"] for one in contents.clusters if one["broad"] == row["theme"]]
    if series := [counts[cluster] for cluster in members if cluster in counts]:
        data["counts"] = [sum(period) for period in zip(*series, strict=True)]
    return data


def _cluster(row: Row, contents: Contents) -> dict[str, Any]:
    data = {name: row[name] for name in ("cluster", "label", "n_short", "n_long", "theme", "broad", "related")}
    if row["x"] is not None:
        data["at"] = round(row["x"], 4), round(row["y"], 4)
    if contents.timeline and row["cluster"] in contents.timeline.counts:
        data["counts"] = contents.timeline.counts[row["cluster"]]
        data["spikes"] = contents.timeline.spiking.get(row["cluster"], [])
    return data


def _trace(trace: Sequence[Row]) -> dict[str, list[Any]]:
    drawn = [row for row in trace if math.isfinite(row["log_likelihood"])]
    thinned = drawn[:: -(len(drawn) // _MOST_SWEEPS + 1)][::-1]
    return {name: [row[name] for row in thinned] for name in _TRACED}
