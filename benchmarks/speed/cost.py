"""A model of a fit's time, fitted to two runs on two cores, and what it projects for a cluster."""

import math
from dataclasses import dataclass
from typing import Any

from ddmafs_spark.spark.rdd_engine import FAN_IN

CORES = 2
# Megabytes a second between two hosts: a link of 10 Gbit/s.
LINK = 1250
# The cores of a host, which share its link.
HOST_CORES = 8


@dataclass(frozen=True)
class Cost:
    """At the measured vocabulary and number of topics.

    Attributes:
        driver: seconds in which no job runs: start-up, the search of the sample, and the decisions between sweeps.
        jobs: seconds that the jobs would take with no texts.
        work: seconds of one core for a million texts: reading, tokenising, all sweeps, labelling and writing.
        sent_mb, returned_mb: over all sweeps, what one executor receives, and at most what one partition returns.
        shuffled_mb: what the executors exchange for a million texts, by Spark's count.
        encoding: seconds of one core to encode a million titles.
    """

    driver: float
    jobs: float
    work: float
    sent_mb: float
    returned_mb: float
    shuffled_mb: float
    encoding: float

    @classmethod
    def fitted(cls, small: dict[str, Any], large: dict[str, Any], encoding: float) -> "Cost":
        """The time in jobs is the line through both runs."""
        slope = (large["in_jobs"] - small["in_jobs"]) / (large["millions"] - small["millions"])
        driver = sum(run["seconds"] - run["in_jobs"] for run in (small, large)) / 2
        jobs = small["in_jobs"] - slope * small["millions"]
        moved = large["sent_mb"], large["returned_mb"], large["shuffled_mb"] / large["millions"]
        return cls(driver, jobs, CORES * slope, *moved, encoding)

    def seconds(self, millions: float, cores: int, encodes: bool = False) -> float:
        """A broadcast doubles its holders in each round, and each level of the reduce receives `FAN_IN` results."""
        moved = self.sent_mb * math.log2(cores) + self.returned_mb * FAN_IN * math.ceil(math.log(cores, FAN_IN))
        moved += self.shuffled_mb * millions / math.ceil(cores / HOST_CORES)
        return self.driver + self.jobs + (self.work + encodes * self.encoding) * millions / cores + moved / LINK
