"""The advice in a refusal works when it is followed."""

import gzip
import json
import re
import tarfile
import zipfile

import pytest

from ddmafs_spark.errors import UserError

TEA = "id,text\n1,tea\n"


def timed(value):
    return f"id,text,at\n1,tea,{value}\n"


# A file, the settings, the advice, and what following it changes: the settings, or the file's content.
@pytest.mark.parametrize(
    ("name", "content", "settings", "advice", "change"),
    [
        ("a.csv", "id,body\n1,tea", {}, "Pick one with --text-col", {"text_col": "body"}),
        ("a.csv", "id~text\n1~tea", {}, "give --delimiter", {"delimiter": "~"}),
        ("a.csv", "1,text,hot tea\n2,link,tea", {}, "so add a row of column names", "id,kind,text\n1,text,hot tea"),
        ("a.csv", "1,tea", {}, "add a row of column names", TEA),
        (
            "a.csv",
            "Our,export\nwho,text\nann,tea",
            {},
            "If line 2 is the header, delete the lines",
            "who,text\nann,tea",
        ),
        ("a.csv", "Type,Text\nOf,May\n\n" + TEA, {}, "If the first is a title, delete it with its rows", TEA),
        ("a.csv", "text,Text\ntea,b", {}, "Rename all but the one", "text,other\ntea,b"),
        ("a.csv", 'id,text\n1,"tea" pot', {}, "Double each quote .* put quotes round", 'id,text\n1,"""tea"" pot"'),
        ("a.csv", "id,text\n1,tea, hot", {}, "Put quotes round each text", 'id,text\n1,"tea, hot"'),
        ("a.csv", "text,who\ntea\ntea,a", {}, "add a delimiter for each missing cell", "text,who\ntea,\ntea,a"),
        ("a.csv", TEA + "Total", {}, "delete the line", TEA),
        ("a.tsv", 'who\ttext\na\t"tea\nb\ttea"', {}, "delete the quote", 'who\ttext\na\ttea\nb\ttea"'),
        ("a.tsv", 'who\ttext\na\t"tea\nb\ttea"', {}, "replace the tabs", 'who\ttext\na\t"tea\nb tea"'),
        ("a.csv", "text\ntea é".encode("cp1252"), {}, "--encoding, such as windows-1252", {"encoding": "windows-1252"}),
        ("a.txt", "id\ttext\n1\ttea".encode("utf-16"), {}, "or utf-16", {"encoding": "utf-16"}),
        ("a.dat", TEA, {"text_col": "text", "input_format": "parquet"}, "--input-format", {"input_format": "csv"}),
        ("a.dat", "tea", {}, "Give --input-format: .* lines", {"input_format": "lines"}),
        ("a.txt", "tea", {"id_col": "id"}, "Leave it out", {"id_col": None}),
        ("a.txt", "Title\nbody,n\ntea,1", {"text_col": "body"}, "give --input-format csv", {"input_format": "csv"}),
        ("a.json", '{"text": "tea"}', {"delimiter": ";"}, "Leave it out", {"delimiter": None}),
        ("a.json", '["tea"]', {}, 'Write each document as {"text"', '[{"text": "tea"}]'),
        ("a.json", '{"text": "tea"}\n{"te', {}, "Line 2 .* Mend or delete it", '{"text": "tea"}'),
        ("a.json", '{"text": "tea", "Text": "b"}', {}, "Rename one", '{"text": "tea", "other": "b"}'),
        ("a.json", '{"text": {"en": "tea"}}', {}, "such as text.en", {"text_col": "text.en"}),
        ("a.json", '{"text": "tea", "id": [1], "n": 1}', {}, "--id-col .* Pick another", {"id_col": "n"}),
        ("a.csv", TEA, {"keep_cols": "id"}, "Leave it out", {"keep_cols": ()}),
        ("a.csv", timed("2024-05-01"), {"time_format": "epoch"}, "Name the column of times", {"time_col": "at"}),
        ("a.csv", timed("1|5|2024"), {"time_col": "at"}, "Give their pattern", {"time_format": "d|M|yyyy"}),
        (
            "a.csv",
            timed("2024-05-01 9:30 IST"),
            {"time_col": "at"},
            "write its offset",
            timed("2024-05-01 9:30 +05:30"),
        ),
        ("a.csv", timed("[1 2]"), {"vector_col": "at"}, "with commas", timed('"[1, 2]"')),
        ("a.csv", timed("[]"), {"vector_col": "at"}, "leave the cell empty", timed("")),
        ("a.csv", timed("[NaN]"), {"vector_col": "at"}, "leave their cells empty", timed("")),
    ],
)
def test_advice_on_a_setting_or_a_line(write, read, name, content, settings, advice, change):
    with pytest.raises(UserError, match=advice):
        read(write(name, content), **settings)
    content, settings = (content, settings | change) if isinstance(change, dict) else (change, settings)
    assert all("tea" in text for text in read(write(name, content), **settings)["text"])


@pytest.mark.parametrize(("value", "n_readings"), [("01/02/03", 3), ("01/02/2003", 2), ("202405130930", 2)])
def test_each_time_format_that_is_offered_gives_another_time(write, read, value, n_readings):
    path = write("a.csv", timed(value))
    with pytest.raises(UserError) as refused:
        read(path, time_col="at")
    offered = re.findall(r"--time-format ([\w-]+)", str(refused.value))
    assert len({read(path, time_col="at", time_format=one)["time"][0] for one in offered}) == n_readings


@pytest.mark.parametrize(
    "names",
    [("a.csv", "notes.md", "more.md"), ("x/a.CSV.gz", "y/b.CSV.gz", "c.json"), ("a.csv", "logo.png", "Makefile")],
)
def test_the_glob_that_is_offered_gives_the_tables(write, read, tmp_path, names):
    for name in names:
        write(f"in [1]/{name}", gzip.compress(TEA.encode()) if name.endswith("gz") else TEA)
    with pytest.raises(UserError, match="several formats") as refused:
        read(tmp_path / "in [1]")
    found = read(re.search("'(.*?)'", str(refused.value))[1])
    assert found["text"] == ["tea"] * sum(".csv" in name.lower() for name in names)


@pytest.mark.parametrize(
    ("name", "advice", "renamed"),
    [
        ("a.csv.GZ", "in lower case", "a.csv.gz"),
        ("_a.csv.gz", "rename", "a.csv.gz"),
        ("a.pdf", r"\.txt", "a.txt.gz"),
        ("a.csv", r"Add \.gz", "a.csv.gz"),
    ],
)
def test_advice_on_the_name_of_a_file(write, read, tmp_path, name, advice, renamed):
    path = write(name, gzip.compress(TEA.encode()))
    with pytest.raises(UserError, match=advice):
        read(path)
    assert read(path.rename(tmp_path / renamed))["text"] == ["tea"]


@pytest.mark.parametrize("name", ["a.tar.gz", "a.zip"])
def test_an_archive_that_is_refused_can_be_unpacked(write, read, tmp_path, name):
    inner = write("unpacked/a.csv.gz", gzip.compress(TEA.encode()))
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as tar, zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        tar.add(inner, inner.name)
        packed.write(inner, inner.name)
    with pytest.raises(UserError, match="Unpack it, and give the folder"):
        read(tmp_path / name)
    assert read(inner.parent)["text"] == ["tea"]


def test_files_that_were_joined_can_be_given_as_a_folder(write, read, tmp_path):
    parts = [TEA, "text,id,who\nmilk,2,ann\n"]
    with pytest.raises(UserError, match="give the folder that holds them"):
        read(write("joined.csv", "".join(parts)))
    folder, _ = (write(f"parts/{number}.csv", part).parent for number, part in enumerate(parts))
    assert read(folder).pairs == [("1", "tea"), ("2", "milk")]


@pytest.mark.parametrize(
    ("name", "content", "advice", "change"),
    [
        ("a.txt", "who\tbody\nann\ttea\n", "If it has a header, give --text-col", {"text_col": "body"}),
        ("a.csv", "text,body\n,tea\n", "pick that with --text-col", {"text_col": "body"}),
        ("a.csv", "id,text,key\n1,tea,a\n1,tea,b\n", "pick another --id-col", {"id_col": "key"}),
        ("a.csv", "id,text\n5.7E+17,tea\n", "Export the column again as text", "id,text\n570301000000000001,tea"),
        ("a.csv", 'id,text\n1,"tea\n2,tea"\n', "delete the quote that starts it", 'id,text\n1,tea\n2,tea"\n'),
    ],
)
def test_advice_in_a_warning(write, read, name, content, advice, change):
    assert advice in read(write(name, content)).warnings[0]
    content, settings = (content, change) if isinstance(change, dict) else (change, {})
    found = read(write(name, content), **settings)
    assert (found["text"][0], found.warnings) == ("tea", [])


def test_the_columns_that_a_message_lists_can_be_picked(write, read):
    path = write("a.json", '{"0": {"body": "tea"}, "1": {"body": "milk"}}')
    with pytest.raises(UserError, match="Its columns are: body, index"):
        read(path)
    assert read(path, text_col="body", id_col="index").pairs == [("0", "tea"), ("1", "milk")]


def test_a_file_that_disagrees_can_be_renamed_or_left_out(write, read, tmp_path):
    write("a.json", json.dumps({"id": 1, "text": "tea"}))
    other = write("b.json", json.dumps({"id": 2, "body": "milk"}))
    with pytest.raises(UserError, match="b.json .* Rename the one for --text-col, or leave the file out"):
        read(tmp_path)
    other.write_text(other.read_text().replace("body", "text"))
    assert read(tmp_path)["text"] == ["tea", "milk"]
