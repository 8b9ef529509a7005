"""A verdict on whether the sampler had settled, from its trace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ddmafs_spark.mixture.tuning import TUNING
from ddmafs_spark.report.formatting import counted

# Fewer sampling sweeps than this cannot be split into halves that mean anything.
_LEAST_SWEEPS = 4
# A drift counts when it is this many times the noise between sweeps. Less raises alarms over changes that move no text.
_DRIFT_DEVIATIONS = 3
# The paper's chain may fall by this share. The default one starts at a peak, so it is bound to fall a little.
_FALL_SHARE = 0.01
# The number of clusters may wander by one, or by this share.
_WANDER_SHARE = 0.1


@dataclass(frozen=True)
class Verdict:
    """`state` is settled, moving or unknown."""

    state: str
    text: str


def unsettled(trace: Sequence[Mapping[str, Any]]) -> list[str]:
    """The warning for a fit that had not settled, or none."""
    found = verdict(trace)
    return [found.text] if found and found.state == "moving" else []


def verdict(trace: Sequence[Mapping[str, Any]]) -> Verdict | None:
    """Compare the two halves of the sampling phase. A run that has none, such as an update, gets no verdict."""
    sampled = [row for row in trace if row["phase"] == "sample"]
    if not sampled:
        return None
    if len(sampled) < _LEAST_SWEEPS:
        return Verdict("unknown", "The fit was too short to tell whether it had settled.")
    if has_searched := trace[0]["phase"] == "search":
        # The default method sweeps until these agree. What rose before them is why it went on.
        sampled = [row for row in trace if row["phase"] != "search"][-2 * TUNING.sweeps :]
    sweeps, cure = f"its last {counted(len(sampled), 'sweep')}", "Fit again with a higher --iterations."
    drift = _drift(np.array([row["log_likelihood"] for row in sampled]))
    if drift > 0 or (drift < 0 and not has_searched):
        way = "improving" if drift > 0 else "changing"
        return Verdict("moving", f"The fit had not settled: it was still {way} over {sweeps}. {cure}")
    # A search leaves no tiny strays. Which of its many small clusters count as large turns on the largest alone.
    column, counted_ones = ("k_short", "clusters") if has_searched else ("k_short_large", "large clusters")
    early, late = (np.median(half) for half in np.array_split([row[column] for row in sampled], 2))
    if abs(late - early) > max(1, _WANDER_SHARE * early):
        change = f"its {counted_ones} went from {early:.0f} to {late:.0f}"
        return Verdict("moving", f"The fit had not settled: {change} over {sweeps}. {cure}")
    return Verdict("settled", f"The fit settled: its clusters held steady over {sweeps}.")


def _drift(values: np.ndarray) -> float:
    """How far the second half lies from the first, or 0 if that is too little to matter or to tell from noise."""
    early, late = np.array_split(values, 2)
    drift, noise = late.mean() - early.mean(), np.diff(values).std() / np.sqrt(2)
    share = TUNING.settled if drift > 0 else _FALL_SHARE
    return float(drift) if abs(drift) > max(share * abs(late.mean()), _DRIFT_DEVIATIONS * noise) else 0.0
