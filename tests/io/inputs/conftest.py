import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.io.inputs import read_source


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(spark):
    def read(path, **settings):
        return read_source(spark, Source(path=str(path), **settings))

    return read


@pytest.fixture
def pairs(read):
    """Each row's id and text, sorted."""

    def pairs(path, **settings):
        return sorted(map(tuple, read(path, **settings).frame.select("id", "text").collect()), key=lambda row: row[0])

    return pairs
