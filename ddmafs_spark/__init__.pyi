# What editors and type checkers see of the names that __init__.py imports on first use.
from ddmafs_spark.local.model import fit, load_model
from ddmafs_spark.ml.estimator import DDMAfs
from ddmafs_spark.ml.model import DDMAfsModel

__version__: str
__all__ = ["DDMAfs", "DDMAfsModel", "fit", "load_model"]
