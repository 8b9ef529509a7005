"""The Python API that needs no Spark and no Java. Users import it from the top of the package."""
