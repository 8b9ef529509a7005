import bz2
import gzip
import io
import json
import lzma
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import input_bytes, needs_delta, read_columns, read_local, spark_reason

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
        ("a.jsonl.xz", lzma.compress(JSON_LINES.encode()), {}),
        ("json.txt", JSON_LINES, {}),
        ("titled.txt", SHEET, {"id_col": "id"}),
        ("a.JSON", json.dumps(OBJECTS, indent=2), {}),
        ("joined.jsonl", JSON_LINES.replace("}\n", "}"), {}),
        ("a.jsonl", JSON_LINES.encode("utf-16"), {"encoding": "utf-16"}),
        ("a.csv.bz2", bz2.compress(SHEET.encode("utf-8-sig")), {}),
        ("a.dat", SHEET.replace(";", "~").encode("cp1252"), {"encoding": "windows-1252", "delimiter": "~"}),
        ("a.txt", SHEET.replace(";", "\t").encode("utf-16-be"), {"encoding": "utf-16be", "input_format": "tsv"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_every_format_gives_the_same_rows(write, read, name, content, settings):
    assert read(write(name, content), **settings).pairs == ROWS


def test_ids_rounded_with_either_decimal_mark_are_found_with_and_without_spark(write, read_both):
    found = read_both(write("a.csv", 'id,text\n5.7E+17,tea\n"5,8E+17",milk\n5.9,rum\n570301000000000001,gin\n'))
    (warning,) = found.warnings
    assert "has 2 id(s) such as '5,8E+17'. The ids were rounded" in warning


@pytest.mark.parametrize("fetched", [0, 100])
def test_repeated_ids_are_found_whether_their_hashes_are_fetched_or_shuffled(write, read_both, monkeypatch, fetched):
    monkeypatch.setattr("ddmafs_spark.spark.inputs.frame_input.FETCHED_HASHES", fetched)
    assert read_both(write("a.csv", "id,text\n7,tea\n8,milk\n9,rum\n")).warnings == []
    (warning,) = read_both(write("b.csv", "id,text\n7,tea\n8,milk\n7,rum\n")).warnings
    assert "1 row(s) have the id of another, such as '7'" in warning


def test_json_ids_stay_whole_beside_a_rounded_one(write, read):
    found = read(write("a.jsonl", JSON_LINES + '{"id": 5.7E17, "text": "x"}'))
    assert found["id"] == [*dict(ROWS), "5.7E17"]
    assert "1 id(s) such as '5.7E17'. The ids were rounded" in found.warnings[0]


def test_csv_files_are_matched_by_column_name_and_know_their_folders(write, read, tmp_path):
    write("day=1/a.csv", "id,text,who\n1,one,ann\n")
    write("day=2/a.csv", "text;ID\ntwo;2\n")
    write("day=2/empty.csv", "")
    write("day=2/_SUCCESS", "")
    found = read(tmp_path, keep_cols="day,who")
    assert found.pairs == [("1", "one"), ("2", "two")]
    assert found["kept"] == [{"day": "1", "who": "ann"}, {"day": "2", "who": None}]
    assert ["day=2/a.csv has no column 'who'" in one for one in found.warnings] == [True]


def test_rows_keep_the_order_of_the_files_and_of_their_lines(write, tmp_path):
    write("b.csv", "text,n\nz,1\na,2")
    write("a.csv", "text,n\nm,3")
    write("c.csv", "text,n\nleft out,4")
    source = Source(path=f"{tmp_path}/{{b,a}}.csv")
    assert read_local(source).table["text"].to_pylist() == ["m", "z", "a"]
    assert read_columns(source)["n"].to_pylist() == ["3", "1", "2"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_text_file_has_a_document_a_line(write, read, encoding):
    path = write("a.txt", "text, чай \r\n\r\n  \nкофе\rкофе".encode(encoding))
    assert sorted(read(path, encoding=encoding)["text"]) == ["text, чай", "кофе", "кофе"]


def test_columns_that_were_named_for_several_sources_need_not_suit_plain_text(write, read):
    path = write("a.txt", "tea")
    assert read(path, text_col="body", is_long=True).warnings == []
    assert "--text-col cannot apply" in read(path, text_col="body", shares_columns=True).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_folder_has_a_document_a_file(write, read, tmp_path, encoding):
    write("my news/tea.txt", "thé\nvert\n".encode(encoding))
    write("sport/53", "goal".encode(encoding))
    write("sport/empty.txt", "")
    found = read(tmp_path, encoding=encoding, keep_cols="folder")
    assert found.pairs == [("my news/tea.txt", "thé\nvert"), ("sport/53", "goal"), ("sport/empty.txt", None)]
    assert [kept["folder"] for kept in found["kept"]] == ["my news", "sport", "sport"]


def test_a_glob_of_text_files_is_lines_if_short_and_files_if_long(write, read, tmp_path):
    write("a.txt", "one\ntwo")
    write("b.txt", "three")
    write("notes.csv", "text\nfour")
    assert [read(tmp_path / "*.txt", is_long=is_long).record["rows"] for is_long in (False, True)] == [3, 2]
    with pytest.raises(UserError, match="several formats, such as a.txt and notes.csv"):
        read(tmp_path)


def test_parquet_is_read_from_plain_and_partition_folders(write, read, tmp_path):
    for folder in ("plain", "plain/more", "parts/day=1", "parts/day=2"):
        write(f"{folder}/a.parquet", parquet([{"id": folder, "text": "x"}]))
    assert read(tmp_path / "plain").pairs == [("plain", "x"), ("plain/more", "x")]
    assert read(tmp_path / "parts", keep_cols="day")["kept"] == [{"day": 1}, {"day": 2}]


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
        ("a.xlsx", "PK", "Save the sheet as CSV"),
        ("a.zip", "PK", "is no zip file"),
        ("a.car", "PK", "not the export of a Bluesky account"),
        ("a.jsonl.zst", "{}", "compressed file is damaged"),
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
        ("main.sales.absent", "Spark is needed, because .* catalog table"),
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


def test_spark_is_needed_only_for_what_it_alone_reads(write, tmp_path):
    write("table/_delta_log/0.json", "")
    write("stream/_spark_metadata/0", "")
    plain, framed = write("a.csv", "text\ntea"), write("a.csv.snappy", "")
    paths = [tmp_path / "table", tmp_path / "stream", framed, "main.sales.notes", "s3a://bucket/notes"]
    assert all(spark_reason(Source(path=str(path))) for path in paths)
    assert "--where" in spark_reason(Source(path=str(plain), where="true"))
    assert not any(spark_reason(Source(path=path)) for path in (f"file:{plain}", "absent.csv", "RC_2024.zst"))
    assert input_bytes(Source(path=f"{tmp_path}/*.csv")) == 8


def test_a_pipe_is_refused_before_anything_is_taken_from_it(read, tmp_path):
    os.mkfifo(tmp_path / "a.txt")
    with pytest.raises(UserError, match="is a pipe"):
        read(tmp_path / "a.txt")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_of_names_that_differ_only_in_case_the_one_asked_for_is_read(read, write, tmp_path, suffix):
    write("a.csv", "ID,id,Id,text\n1,2,3,tea\n")
    pq.write_table(pa.table({"ID": [1], "id": [2], "Id": [3], "text": ["tea"]}), tmp_path / "a.parquet")
    path = tmp_path / f"a.{suffix}"
    assert [read(path, id_col=name)["id"] for name in ("ID", None, "Id")] == [["1"], ["2"], ["3"]]
    with pytest.raises(UserError, match="has both 'ID' and 'id'"):
        read(path, by="ID")


def test_long_ids_beside_a_file_of_floats_are_refused(read, tmp_path):
    pq.write_table(pa.table({"id": [2**60 + 1], "text": ["tea"]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [1.0], "text": ["milk"]}), tmp_path / "b.parquet")
    with pytest.raises(UserError, match="disagree on a column's type"):
        read(tmp_path)
