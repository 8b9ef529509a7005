"""The adaptive method: a search for clusters in a sample, then exact sweeps over every document."""

from ddmafs_spark.core.adaptive.method import Adaptive

__all__ = ["Adaptive"]
