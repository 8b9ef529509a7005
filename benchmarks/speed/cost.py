"""A model of a fit's time, fitted to two runs on two cores, and what it projects for a cluster."""

import math
from dataclasses import dataclass
from statistics import median
from typing import Any

from ddmafs_spark.spark.rdd_engine import FAN_IN

CORES = 2


@dataclass(frozen=True)
class Cost:
    """Seconds, at the measured vocabulary and number of clusters.

    Attributes:
        passes: on one core, for a million texts: tokenising, counting, labelling, writing.
        kernel: on one core, for a million texts in one sweep.
        broadcast, driver: in each sweep.
        level, merge: for each level of the reduce, and for each pair of results that it adds.
        fixed: start-up and the search.
    """

    passes: float
    kernel: float
    broadcast: float
    level: float
    merge: float
    driver: float
    fixed: float
    sweeps: int

    @classmethod
    def fitted(cls, small: dict[str, Any], large: dict[str, Any]) -> "Cost":
        """Take the sweep's parts from the large run, and the passes and the fixed time from the line through both."""
        sweeping, kernel = (median(one[part] for one in large["sweeps"]) for part in ("seconds", "kernel"))
        rest_small, rest_large = (run["seconds"] - len(run["sweeps"]) * run["iteration"] for run in (small, large))
        millions_small, millions = (run["short_texts"] / 1e6 for run in (small, large))
        slope = (rest_large - rest_small) / (millions - millions_small)
        return cls(
            passes=CORES * slope,
            kernel=CORES * kernel / millions,
            broadcast=large["broadcast"],
            level=max(sweeping - kernel - large["broadcast"] - large["merge"], large["empty_job"]),
            merge=large["merge"],
            driver=large["iteration"] - sweeping,
            fixed=rest_small - slope * millions_small,
            sweeps=len(large["sweeps"]),
        )

    def project(self, texts: float, cores: int) -> dict[str, float]:
        """Seconds in each part of a whole fit. A broadcast doubles its holders in each round."""
        levels = math.ceil(math.log(cores, FAN_IN))
        return {
            "fixed": self.fixed,
            "passes": self.passes * texts / 1e6 / cores,
            "kernel": self.sweeps * self.kernel * texts / 1e6 / cores,
            "broadcast": self.sweeps * self.broadcast * math.log2(cores),
            "reduce": self.sweeps * levels * (self.level + (FAN_IN - 1) * self.merge),
            "driver": self.sweeps * self.driver,
        }
