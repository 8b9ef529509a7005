"""Assignments that Python workers write themselves."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.spark.rows import SparkRows
from ddmafs_spark.spark.stage import Stage

COLUMNS = {"source": ["source"], "id": ["id"], "own name": ["kept", "own"], "cluster": ["cluster"]}


@pytest.fixture
def labelled(spark, tmp_path):
    def make(own="id", n_rows=4):
        frame = spark.range(n_rows, numPartitions=2).selectExpr("id", f"named_struct('own', {own}) AS kept")
        stage = Stage(spark, open_folder(str(tmp_path / "staged"), spark), 2)
        rows = SparkRows(frame, stage, {"source": pa.scalar("short")})
        rows = rows.extend(lambda piece: pa.table({"cluster": piece["id"]}), pa.schema({"cluster": pa.int32()}))
        return {"assignments": rows.persist("labelled").project(COLUMNS)}

    return make


def writers(folder):
    return {pq.read_metadata(file).created_by.split()[0] for file in folder.glob("*.parquet")}


@pytest.mark.core
@pytest.mark.parametrize(
    ("own", "is_plain"),
    [
        ("if(id = 1, NULL, concat('thé', id))", True),
        ("timestamp_micros(1700000000123456 + id)", True),
        ("named_struct('day', date_add(DATE '2025-03-01', int(id)), 'tags', array(tinyint(id), NULL))", True),
        ("map('a', id)", False),
        ("cast(id / 4 AS decimal(9, 2))", False),
    ],
)
def test_spark_reads_back_the_same_rows_whoever_wrote_them(spark, labelled, out, publish, own, is_plain):
    publish(out, "one", spark, tables=labelled(own), n_rows=4)
    assert writers(out / "assignments") == {"parquet-cpp-arrow" if is_plain else "parquet-mr"}
    wanted = spark.range(4).selectExpr("'short' source", "id", f"{own} `own name`", "int(id) cluster", "'one' run_id")
    found = spark.read.parquet(str(out / "assignments")).orderBy("id")
    assert (found.dtypes, found.collect()) == (wanted.dtypes, wanted.collect())


def test_no_rows_still_leave_their_columns(spark, labelled, out, publish):
    publish(out, "one", spark, tables=labelled(n_rows=0), n_rows=0)
    assert pq.read_table(out / "assignments").column_names == [*COLUMNS, "run_id"]


def after_the_tasks(monkeypatch, harm):
    """Do something to the tasks' folder, once Spark has told their results."""
    collect = SparkRows.collect
    monkeypatch.setattr(SparkRows, "collect", lambda rows: (collect(rows), harm())[0])


def test_the_files_of_a_failed_task_are_not_published(spark, labelled, out, publish, monkeypatch):
    def leave_a_copy():
        [file, _] = out.glob("**/_temporary/*")
        file.with_name("of-a-failed-task").write_bytes(file.read_bytes())

    after_the_tasks(monkeypatch, leave_a_copy)
    publish(out, "one", spark, tables=labelled(), n_rows=4)
    assert sorted(os.listdir(out / "assignments")) == ["_SUCCESS", "part-00000.parquet", "part-00001.parquet"]
    assert sorted(pq.read_table(out / "assignments")["id"].to_pylist()) == [0, 1, 2, 3]


def test_a_file_out_of_the_drivers_sight_is_missed(spark, labelled, out, publish, monkeypatch):
    after_the_tasks(monkeypatch, lambda: next(out.glob("**/_temporary/*")).unlink())
    with pytest.raises(UserError, match="4 rows were read, but 2 reached"):
        publish(out, "one", spark, tables=labelled(), n_rows=4)
    assert not out.exists()
