import uuid

import pytest


@pytest.fixture
def mounted(spark, tmp_path):
    """A URI for tmp_path on a Hadoop file system that is not `file:`, so that only the JVM can reach it."""
    table = uuid.uuid4().hex
    key = f"fs.viewfs.mounttable.{table}.link./data"
    spark.conf.set(key, tmp_path.as_uri())
    yield f"viewfs://{table}/data"
    spark.conf.unset(key)
