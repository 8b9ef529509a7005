"""An earlier home of these names."""

from ddmafs_spark.pipeline.stability import draw_sample, effect_of_long, refit, stability  # noqa: F401
