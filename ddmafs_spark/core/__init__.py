"""The mathematics on arrays. No Spark and no I/O."""
