"""Spark gives what the same readers give in process, and does what only it can."""

import csv
import gzip
import io
import json
import random
import zipfile
from datetime import date, datetime, timezone

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import standardise_table
from ddmafs_spark.io.inputs.decoding import zstd
from ddmafs_spark.spark.inputs import files
from ddmafs_spark.spark.inputs.frame_input import standardise

# Clocks in New York skipped this time.
SKIPPED = datetime(2024, 3, 10, 2, 30)


def lines(objects):
    return "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in objects)


@pytest.fixture
def setting(spark):
    before = {}

    def setting(name, value):
        before[name] = spark.conf.get(name)
        spark.conf.set(name, value)

    yield setting
    for name, value in before.items():
        spark.conf.set(name, value)


@pytest.mark.core
def test_typed_columns_and_made_up_ids_are_the_same(read_both, setting, tmp_path):
    setting("spark.sql.session.timeZone", "America/New_York")
    draw = random.Random(0)
    choices = {
        "id": [None, None, float("nan"), 12.0, 5.7e17, 0.25, 1e-5, 123456789.5],
        "post": [{"Body": "thé"}, {"Body": "milk"}, {"Body": ""}, None],
        "at": [SKIPPED, None],
        "flag": [True, False, None],
        "key": [b"\x01\xff", None],
        "since": [datetime(2024, 5, 1, 10, 0, 0, 120_000, timezone.utc), datetime(2024, 5, 1, tzinfo=timezone.utc)],
        "n": [9, 10, None],
        "tags": [["b"], ["a", "b"], [], None],
        "day": [date(2024, 5, 1), None],
        "v": [[1, 2], [0.5, 3], None],
    }
    table = pa.table({name: draw.choices(values, k=120) for name, values in choices.items()})
    pq.write_table(table, path := tmp_path / "a [1] 字+%20.parquet")
    columns = {"time_col": "at", "language_col": "flag", "pin_col": "key", "by": "since", "vector_col": "v"}
    found = read_both(path, text_col="post.body", keep_cols="n,tags,day", **columns)
    assert {"12", "5.7E17", "0.25", "1.0E-5", "1.234567895E8"} < set(found["id"])
    assert set(found["time"]) == {None, SKIPPED.replace(tzinfo=timezone.utc)}


@pytest.mark.core
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_file_that_spark_splits_comes_back_whole(write, read_both, setting, name):
    draw = random.Random(0)
    rows = [(f"{n:04}", "<" + "".join(draw.choices('ab,"\r\né字', k=draw.randrange(40))) + ">") for n in range(500)]
    sheet = io.StringIO(newline="")
    csv.writer(sheet).writerows([("id", "text", "n"), *((*row, 1) for row in rows)])
    objects = [{"id": id, "text": text, "n": 1 if id < "0400" else "many"} for id, text in rows]
    setting("spark.sql.files.maxPartitionBytes", 8000)
    path = write(name, sheet.getvalue() if name == "a.csv" else lines(objects))
    assert read_both(path, keep_cols="n").pairs == rows


def test_json_lines_are_shared_among_tasks(spark, write, setting):
    from ddmafs_spark.spark.inputs.read import read_source

    setting("spark.sql.files.maxPartitionBytes", 1000)
    path = write("a.jsonl", lines({"id": n, "text": "tea"} for n in range(100)))
    assert read_source(spark, Source(path=str(path))).frame.rdd.getNumPartitions() == 3


@pytest.mark.parametrize(
    ("contents", "settings", "texts"),
    [
        ({"a.txt": "чай \r\n\r\n  \nкофе\rчай".encode("cp1251")}, {"encoding": "cp1251"}, ["кофе", "чай", "чай"]),
        (
            {"a.jsonl.gz": gzip.compress('{"text": ["a", null]}{"text": []}'.encode("utf-16"))},
            {"encoding": "utf-16"},
            [None] * 2,
        ),
        (
            {"my news/é+%41.txt": "thé\nvert\n", "b/53": "goal", "b/empty.txt": ""},
            {"keep_cols": "folder"},
            [None, "goal", "thé\nvert"],
        ),
        (
            {"day=1/a.json": '{"text": "a", "v": "[1, 2]"}', "day=2/a.json": '{"Text": "b"}'},
            {"keep_cols": "day", "vector_col": "v"},
            ["a", "b"],
        ),
    ],
)
def test_files_and_folders_are_the_same(write, read_both, tmp_path, contents, settings, texts):
    paths = [write(name, content) for name, content in contents.items()]
    assert sorted(read_both(paths[0] if len(paths) == 1 else tmp_path, **settings)["text"], key=str) == texts


@pytest.mark.parametrize("name", ["twitter_v1_1", "twarc2_flat", "twarc2_pages"])
def test_real_tweets_are_the_same(read_both, data_dir, name):
    assert read_both(data_dir / "raw" / f"{name}.jsonl", time_col="created_at", language_col="lang").warnings == []


def test_a_task_opens_a_large_packed_file_by_itself(write, read_both, monkeypatch, tmp_path):
    write("RC_2024-01.zst", zstd.compress(b'{"body": "tea"}'))
    write("RC_2024-02.zst", zstd.compress(lines({"body": f"milk {n}"} for n in range(50)).encode()))
    monkeypatch.setattr(files, "LARGEST_FETCHED", 50)
    assert read_both(tmp_path, text_col="body").record["rows"] == 51


def test_two_stars_reach_any_depth_and_a_time_may_be_na(write, read_both, tmp_path):
    for number, folder in enumerate(["", "x/", "x/y/"]):
        write(f"{folder}a.csv", f"id,text,at\n{number},tea,{'2024-05-01' if number else 'NA'}\n")
    write("x/b.json", "{}")
    found = read_both(tmp_path / "**/*.csv", time_col="at")
    assert [time and time.day for time in found["time"]] == [None, 1, 1]


def test_a_zip_file_of_documents_is_the_same(read_both, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("news/a.txt", "one\ntwo")
        archive.writestr("news/b.txt", "three")
    found = read_both(tmp_path / "a.zip", text_col="body", is_long=True)
    assert found.pairs == [("a.txt", "one\ntwo"), ("b.txt", "three")]


def test_parquet_files_that_disagree_are_named(read_both, tmp_path):
    pq.write_table(pa.table({"id": [1], "text": ["tea"], "who": ["ann"], "unused": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2], "text": ["milk"], "unused": ["x"]}), tmp_path / "b.parquet")
    assert "b.parquet has no column 'who'" in read_both(tmp_path, keep_cols="who").warnings[0]
    pq.write_table(pa.table({"body": ["milk"]}), tmp_path / "b.parquet")
    pq.write_table(pa.table({"body": ["milk"]}), tmp_path / "0.parquet")
    with pytest.raises(UserError, match="0.parquet has no column 'text'"):
        read_both(tmp_path)


@pytest.mark.core
@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gz"])
@pytest.mark.parametrize("odd", ["period", "index"])
def test_what_only_pandas_knows_of_a_remote_parquet_file_is_read(read, read_on_spark, mounted, tmp_path, odd, name):
    # As a number, this day would pass for a spreadsheet's 1955-03-01.
    days = pd.PeriodIndex(["2025-03-01"] * 2, freq="D") if odd == "period" else ["2025-03-01"] * 2
    index = pd.RangeIndex(100, 102, name="id" if odd == "index" else None)
    pd.DataFrame({"text": ["tea", "milk"], "day": days}, index).to_parquet(tmp_path / name)
    found = read_on_spark(f"{mounted}/{name}", time_col="day")
    assert found.rows == read(tmp_path / name, time_col="day").rows
    assert set(found["time"]) == {datetime(2025, 3, 1, tzinfo=timezone.utc)}
    assert (found["id"] == ["100", "101"]) == (odd == "index")


@pytest.mark.core
@pytest.mark.parametrize("is_remote", [False, True])
def test_kept_times_in_nanoseconds_stay_times(read, read_on_spark, mounted, tmp_path, is_remote):
    times = pd.to_datetime(["2024-05-01 10:00:00.123456789", "2025-03-01 00:00:00.0", None]).astype("datetime64[ns]")
    columns = {"text": ["tea", "milk", "jam"], "local.é": times, "zoned": times.tz_localize("UTC"), "number": 10**18}
    pd.DataFrame(columns).to_parquet(tmp_path / "a.parquet", version="2.6")
    path, flags = f"{mounted if is_remote else tmp_path}/a.parquet", {"keep_cols": tuple(columns)[1:]}
    assert read_on_spark(path, **flags).rows == read(tmp_path / "a.parquet", **flags).rows
    assert read_on_spark(path, where="zoned > '2025-01-01'")["text"] == ["milk"]


def test_any_other_remote_parquet_file_is_left_to_spark(read_on_spark, mounted, tmp_path, monkeypatch):
    pd.DataFrame({"id": [1], "text": ["tea"]}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.delattr("ddmafs_spark.spark.inputs.read.read_files")
    assert read_on_spark(f"{mounted}/a.parquet").pairs == [("1", "tea")]


def test_a_fault_in_json_lines_is_named_by_its_line(write, read_both):
    with pytest.raises(UserError, match="Line 3 of .*cut.jsonl is not valid JSON"):
        read_both(write("cut.jsonl", '{"text": "a"}\n\n{"text": "cut'))


def test_where_sees_the_columns_of_files_and_folders(write, read_on_spark, tmp_path):
    write("day=1/a.csv", "id,text,stars\n1,one,5\n")
    write("day=2/a.csv", "text;ID;Stars\ntwo;2;4\nthree;3;1\n")
    write("day=2/empty.csv", "")
    found = read_on_spark(tmp_path, keep_cols="day", where="try_cast(stars AS double) > 3")
    assert list(zip(found["text"], found["kept"], strict=True)) == [("one", {"day": "1"}), ("two", {"day": "2"})]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("lang = = 1", "--where 'lang = = 1' is not a SQL condition"),
        ("day = 1", "--where.*`day`.*has the columns: text, lang"),
        ("to_number(lang, '9') = 1", "--where"),
    ],
)
def test_a_wrong_condition_gets_one_plain_message(spark, where, message):
    with pytest.raises(UserError, match=message) as refused:
        standardise(spark.sql("SELECT 'tea' AS text, 'en' AS lang"), Source(where=where))
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", "id,text\n1,this is no Parquet\n", "damaged or is not Parquet"),
        ("a.txt.gz", gzip.compress(b"tea\n" * 999)[:-12], "compressed file is damaged"),
        ("12:00.csv", "text\na", "colon in its name"),
        ("a.csv", "", "a.csv is empty"),
    ],
    ids=["parquet", "gzip", "colon", "empty"],
)
def test_a_bad_file_gets_one_plain_message(write, read_on_spark, name, content, message):
    with pytest.raises(UserError, match=message) as refused:
        read_on_spark(write(name, content))
    assert "\n" not in str(refused.value)


def test_a_missing_input_or_a_part_of_a_delta_table_is_named(write, read_on_spark, tmp_path):
    with pytest.raises(UserError, match="the catalog has no such table"):
        read_on_spark("main.sales.absent")
    with pytest.raises(UserError, match="No file or folder matches"):
        read_on_spark(tmp_path / "*.csv")
    write("_delta_log/0.json", "")
    with pytest.raises(UserError, match="is inside the Delta table .*--where"):
        read_on_spark(write("day=1/a.parquet", "").parent)


def test_vectors_of_spark_ml_are_read_from_a_dataframe_and_its_parquet(spark, result_of, tmp_path):
    from pyspark.ml.linalg import Vectors

    rows = [(1, "a", Vectors.dense(1, 2, 3)), (2, "b", Vectors.sparse(3, {1: 5})), (3, "c", None)]
    frame, source = spark.createDataFrame(rows, ["id", "text", "v"]), Source(vector_col="v")
    frame.write.parquet(str(tmp_path / "v"))
    found = result_of(standardise(frame, source))
    assert found["vector"] == [[1, 2, 3], [0, 5, 0], None]
    assert result_of(standardise_table(pq.read_table(tmp_path / "v"), source)) == found


@pytest.mark.parametrize(("second", "message"), [("array(1.0)", "unequal"), ("array(1, double('nan'))", "1 vector")])
def test_vectors_that_cannot_be_compared_are_refused(spark, second, message):
    frame = spark.sql(f"SELECT * FROM VALUES ('a', array(1D, 2D)), ('b', {second}) AS rows(text, v)")
    with pytest.raises(UserError, match=message):
        standardise(frame, Source(vector_col="v"))
