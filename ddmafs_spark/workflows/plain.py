"""The earlier home of the local model."""

from ddmafs_spark.local.model import LocalModel, load_model
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.pipeline.result import Result

__all__ = ["PlainModel", "load_model"]


def PlainModel(model: TopicModel) -> LocalModel:
    """A local model that has no tables."""
    return LocalModel(Result(model))
