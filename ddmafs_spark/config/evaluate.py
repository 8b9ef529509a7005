"""Settings of `ddmafs evaluate`."""

from dataclasses import dataclass

from ddmafs_spark.config.fields import Group, setting


@dataclass(frozen=True)
class EvaluateSettings(Group):
    """What a model is judged by."""

    label_col: str | None = setting(None, "column of the short texts' true classes (default: judge without labels)")
    seeds: int = setting(3, "without labels: how many seeds to compare", at_least=2, at_most=100)
