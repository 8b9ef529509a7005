import bz2
import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import needs_delta

ROWS = [("1234567890123456789", 'café "noir",\nsvp'), ("1234567890123456790", "thé €")]
OBJECTS = [{"id": int(id), "text": text} for id, text in ROWS]
JSON_LINES = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in OBJECTS)
SHEET = 'Answers\r\n\r\nID;Text\r\n1234567890123456789;"café ""noir"",\nsvp"\r\n1234567890123456790;thé €\r\n'


def parquet(rows):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), sink)
    return sink.getvalue()


@pytest.mark.core
@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("a [1] 字+%20.parquet", parquet(OBJECTS), {}),
        ("a.jsonl.gz", gzip.compress(JSON_LINES.encode("utf-8-sig")), {}),
        ("a.JSON", json.dumps(OBJECTS, indent=2), {}),
        ("joined.jsonl", JSON_LINES.replace("}\n", "}"), {}),
        ("a.jsonl", JSON_LINES.encode("utf-16"), {"encoding": "utf-16"}),
        ("a.csv.bz2", bz2.compress(SHEET.encode("utf-8-sig")), {}),
        ("a.dat", SHEET.replace(";", "~").encode("cp1252"), {"encoding": "windows-1252", "delimiter": "~"}),
        ("a.txt", SHEET.replace(";", "\t").encode("utf-16-be"), {"encoding": "utf-16be", "input_format": "tsv"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_every_format_gives_the_same_rows(write, pairs, name, content, settings):
    assert pairs(write(name, content), **settings) == ROWS


def test_json_ids_stay_whole_beside_a_rounded_one(write, read):
    found = read(write("a.jsonl", JSON_LINES + '{"id": 5.7E17, "text": "x"}'))
    assert sorted(row.id for row in found.frame.collect()) == [*dict(ROWS), "5.7E17"]
    assert "1 id(s) such as '5.7E17'. The ids were rounded" in found.warnings[0]


def test_csv_files_are_matched_by_column_name_and_know_their_folders(write, read, tmp_path):
    write("day=1/a.csv", "id,text\n1,one\n")
    write("day=2/a.csv", "text;ID\ntwo;2\nthree;3\n")
    write("day=2/empty.csv", "")
    found = read(tmp_path, keep_cols="day", where="id != 3").frame.select("id", "text", "kept.day")
    assert sorted(map(tuple, found.collect())) == [("1", "one", "1"), ("2", "two", "2")]


def test_a_csv_file_that_spark_splits_comes_back_whole(spark, write, pairs):
    draw = random.Random(0)
    rows = [(f"{n:04}", "<" + "".join(draw.choices('ab,"\r\né字', k=draw.randrange(40))) + ">") for n in range(500)]
    sheet = io.StringIO(newline="")
    csv.writer(sheet).writerows([("id", "text"), *rows])
    spark.conf.set("spark.sql.files.maxPartitionBytes", 3000)
    try:
        assert pairs(write("a.csv", sheet.getvalue())) == rows
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_text_file_has_a_document_a_line(write, pairs, encoding):
    path = write("a.txt", "чай \r\n\r\n  \nкофе\rчай".encode(encoding))
    assert sorted(text for _, text in pairs(path, encoding=encoding, id_col="other")) == ["кофе", "чай", "чай"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_folder_has_a_document_a_file(write, read, tmp_path, encoding):
    write("my news/tea é+%41.txt", "thé\nvert\n".encode(encoding))
    write("sport/53", "goal".encode(encoding))
    write("sport/empty.txt", "")
    found = read(tmp_path, encoding=encoding, keep_cols="folder").frame.select("id", "text", "kept.folder")
    assert sorted(map(tuple, found.collect())) == [
        ("my news/tea é+%41.txt", "thé\nvert", "my news"),
        ("sport/53", "goal", "sport"),
        ("sport/empty.txt", None, "sport"),
    ]


def test_a_glob_of_text_files_is_lines_if_short_and_files_if_long(write, read, tmp_path):
    write("a.txt", "one\ntwo")
    write("b.txt", "three")
    write("notes.csv", "text\nfour")
    assert [read(tmp_path / "*.txt", is_long=is_long).record["rows"] for is_long in (False, True)] == [3, 2]
    with pytest.raises(UserError, match="several formats, such as b.txt and notes.csv"):
        read(tmp_path)


def test_parquet_is_read_from_plain_and_partition_folders(write, pairs, tmp_path):
    for folder in ("plain", "plain/more", "parts/day=1", "parts/day=2"):
        write(f"{folder}/a.parquet", parquet([{"id": folder, "text": "x"}]))
    assert pairs(tmp_path / "plain") == [("plain", "x"), ("plain/more", "x")]
    assert pairs(tmp_path / "parts", where="day = 2") == [("parts/day=2", "x")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "late.csv",
            b"text\n" + b"tea\n" * 300 + b"caf\xe9 noir\n",
            r"late.csv is not utf-8 text.*caf\\xe9.*--encoding",
        ),
        ("a.jsonl", b'{"text": "caf\xe9"}', "a.jsonl is not utf-8 text.*--encoding"),
        ("a.txt", b"tea\ncaf\xe9\n", "a.txt is not utf-8 text.*--encoding.*--input-format.$"),
        ("wide.txt", "tea\nmilk".encode("utf-16-le"), "wide.txt is not utf-8 text.*--encoding"),
        ("cut.jsonl", JSON_LINES + '{"text": "cut', "Line 3 of .*cut.jsonl is not valid JSON"),
        ("a.parquet", "id,text\n1,this is no Parquet\n", "damaged or is not Parquet"),
        ("a.txt.gz", gzip.compress(b"tea\n" * 999)[:-12], "compressed file is damaged"),
        ("a.csv", "", "a.csv is empty"),
        ("two.csv", "Text,text\na,b", "more than one column 'text'"),
        ("12:00.csv", "text\na", "colon in its name"),
        ("a.xlsx", "PK", "Save the sheet as CSV"),
        ("a.dat", "text", "--input-format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_a_bad_file_gets_one_plain_message(write, read, name, content, message):
    with pytest.raises(UserError, match=message) as refused:
        read(write(name, content))
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("{}/absent.csv", "No file or folder matches"),
        ("{}/*.csv", "No file or folder matches"),
        ("{}", "has no file to read"),
        ("main.sales.absent", "the catalog has no such table"),
    ],
)
def test_a_missing_input_is_named(read, tmp_path, path, message):
    with pytest.raises(UserError, match=message):
        read(path.format(tmp_path))


def test_a_part_of_a_delta_table_is_not_read_as_parquet(write, read, tmp_path):
    write("_delta_log/0.json", "")
    write("day=1/a.parquet", parquet(OBJECTS))
    for part in ("day=1", "*/*.parquet"):
        with pytest.raises(UserError, match="is inside the Delta table .*--where"):
            read(tmp_path / part)


def test_only_what_may_be_delta_needs_its_jars(write, tmp_path):
    write("table/_delta_log/0.json", "")
    assert all(map(needs_delta, [str(tmp_path / "table"), "main.sales.notes", "s3a://bucket/notes"]))
    assert not any(map(needs_delta, [str(tmp_path), str(tmp_path / "*.csv"), "absent.csv"]))
