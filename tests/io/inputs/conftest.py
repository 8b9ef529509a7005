"""Most tests here run in process and on Spark, and see the same `Result` either way."""

from dataclasses import dataclass

import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.io.collect import to_arrow
from ddmafs_spark.io.inputs import read_local


@dataclass
class Result:
    rows: list
    record: dict
    warnings: list

    @classmethod
    def of(cls, found):
        table = found.table if hasattr(found, "table") else to_arrow(found.frame)
        return cls(sorted(table.to_pylist(), key=lambda row: (row["id"], repr(row))), found.record, found.warnings)

    @property
    def pairs(self):
        return [(row["id"], row["text"]) for row in self.rows]

    def __getitem__(self, name):
        return [row[name] for row in self.rows]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def result_of():
    return Result.of


@pytest.fixture(scope="session")
def read():
    """Read in process."""
    return lambda path, **settings: Result.of(read_local(Source(path=str(path), **settings)))


@pytest.fixture
def read_on_spark(spark):
    from ddmafs_spark.spark.inputs.read import read_source

    return lambda path, **settings: Result.of(read_source(spark, Source(path=str(path), **settings)))


@pytest.fixture
def read_both(read, read_on_spark):
    """Read both ways, which must agree in every row and warning, or in the refusal."""

    def read_both(path, **settings):
        try:
            local = read(path, **settings)
        except ValueError as error:
            with pytest.raises(ValueError) as refused:  # noqa: PT011
                read_on_spark(path, **settings)
            assert str(refused.value) == str(error)  # noqa: PT017
            raise
        assert read_on_spark(path, **settings) == local
        return local

    return read_both
