import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.csv_records import find_header, read_records

CLEAN = [{"id": "1", "text": 'say "hi", twice'}, {"id": "2", "text": "path\\"}]


def parse(content, delimiters=",;\t|"):
    lines = io.StringIO(content, newline="").readlines()
    header = find_header(lines, ["text"], delimiters, "a.csv")
    names = [name.lower() for name in header.names]
    rows = read_records(lines, header, "a.csv")
    return [{name: cell for name, cell in zip(names, row, strict=True) if name} for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"say ""hi"", twice"\n2,"path\\"',
        'id,text\r1,"say ""hi"", twice"\r2,path\\\r',
        'id;Text \r\n1;"say ""hi"", twice"\r\n\r\n;\r\n  \r\n2;path\\\r\n;\r\n',
        'sep=;\nid;text\n1;"say ""hi"", twice"\n2;path\\\n',
        'Survey, all answers,\n,\n\nid,text\n1,"say ""hi"", twice"\n2,path\\\n',
        'id, text\n1, "say ""hi"", twice"\n2, path\\\n',
        'id,text,\n1,"say ""hi"", twice",\n2,path\\\n',
        'id,text\n1,"say ""hi"", twice",\n2,path\\,\n',
        'id,text\n1,"say ""hi"", twice"\nid,text\n2,path\\\n',
        'id,text\n1,"say \\"hi\\", twice"\n2,path\\\n',
        'text|id\nsay "hi", twice|1\npath\\|2\n',
    ],
)
def test_each_way_to_save_a_sheet_gives_the_same_rows(content):
    assert parse(content) == CLEAN


def test_tsv_without_quoting_keeps_its_quotes_and_its_rows():
    rows = parse('id\ttext\n1\t"Never" he said\n2\t"not closed\n3\tplain "word" here\n4\t"open to the end\n')
    assert [row["text"] for row in rows] == ['"Never" he said', '"not closed', 'plain "word" here', '"open to the end']


def test_a_carriage_return_that_pandas_leaves_unquoted_ends_no_row():
    assert [row["text"] for row in parse('id,text\n1,one\rtwo\n2,"three\rfour"\n')] == ["one\rtwo", "three\rfour"]


def test_a_single_column_keeps_its_commas_and_its_empty_answers():
    rows = parse('text\none, two; three\n\n""\n"a\nb"\ntext\n')
    assert [row["text"] for row in rows] == ["one, two; three", "", "a\nb", "text"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n1,"a\nb"\n2,one, two\n', "Line 4 of a.csv.*3 cells where the header has 2"),
        ("id,text,tag\n1,a,x\n2,one, two,\n", "Line 3 of a.csv.*4 cells"),
        ("id,text,tag\n1,broken\nin two,x\n", "Line 2 of a.csv.*2 cells"),
        ('title\nid,text\n1,"open\n2,swallowed\n', "Line 3 of a.csv.*quote that is not closed"),
        ("Answers\nid;body;tag\n1;a;b\n", "no column 'text'. Its columns are: id, body, tag. .*--text-col"),
    ],
)
def test_a_row_that_does_not_fit_is_named(content, message):
    with pytest.raises(UserError, match=message):
        parse(content)


CELLS = st.text(alphabet=list('ab ,;|\t"\\\r\né字\u2028'), max_size=8)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    texts=st.lists(st.tuples(CELLS, CELLS), max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Export of May\r\n\r\n"]),
)
def test_whatever_a_spreadsheet_writes_is_read_back(texts, delimiter, quoting, title):
    rows = [[str(number), text, note] for number, (text, note) in enumerate(texts)]
    sheet = io.StringIO(newline="")
    csv.writer(sheet, delimiter=delimiter, quoting=quoting).writerows([["id", "text", "note"], *rows])
    found = parse(title + sheet.getvalue())
    assert [[cell.strip() for cell in row.values()] for row in found] == [
        [cell.strip() for cell in row] for row in rows
    ]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(body=st.text(alphabet=list('a ,\t"\\\r\n\0'), max_size=30), delimiter=st.sampled_from(",\t"))
def test_any_content_is_refused_plainly_or_loses_no_letter(body, delimiter):
    try:
        rows = parse(f"id{delimiter}text\n{body}")
    except UserError:
        return
    assert sum((row["id"] + row["text"]).count("a") for row in rows) == body.count("a")
