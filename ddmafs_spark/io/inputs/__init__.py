"""Read what people export, as a DataFrame with the same columns whatever the format."""

from ddmafs_spark.io.inputs.failures import explained
from ddmafs_spark.io.inputs.locate import needs_catalog, needs_delta
from ddmafs_spark.io.inputs.read import read_source
from ddmafs_spark.io.inputs.standard import Input, standardise

__all__ = ["Input", "explained", "needs_catalog", "needs_delta", "read_source", "standardise"]
