"""The `pyspark.ml` Estimator and its Model. Users import them from the top of the package."""
