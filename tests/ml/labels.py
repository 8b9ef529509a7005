import pytest


def labels(frame):
    """Each row's labels by its id, from a Spark DataFrame or from an Arrow table."""
    rows = frame.to_pylist() if hasattr(type(frame), "to_pylist") else frame.collect()
    return {row["id"]: (row["cluster"], row["status"], row["probability"], row["score"]) for row in rows}


def assert_same(found, expected):
    assert len({cluster for cluster, *_ in expected.values()} - {None}) > 1
    assert found == {id_: pytest.approx(row) for id_, row in expected.items()}
