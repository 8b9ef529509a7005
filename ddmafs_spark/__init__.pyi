# What editors and type checkers see of the names that __init__.py imports on first use.
from ddmafs_spark.ml.estimator import DDMAfs
from ddmafs_spark.ml.model import DDMAfsModel
from ddmafs_spark.workflows.plain import load_model

__version__: str
__all__ = ["DDMAfs", "DDMAfsModel", "load_model"]
