import csv
import io
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.csv_records import read_csv
from ddmafs_spark.io.inputs.reading import Reading

CLEAN = [{"id": "1", "text": 'say "hi", twice'}, {"id": "2", "text": "path\\"}]


def parse(content, warnings=None):
    reading = Reading(Source(), "csv", uses_all=True, warnings=[] if warnings is None else warnings)
    rows = (row for table in read_csv("a.csv", io.StringIO(content, newline=""), reading) for row in table.to_pylist())
    return [{name.lower(): cell or "" for name, cell in row.items() if not name.startswith("_c")} for row in rows]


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
        'id,text\n1,"say ""hi"", twice"\n\ufeff"Text","ID"\npath\\,2\n',
        'Survey, all answers\nid,text\n1,"say ""hi"", twice"\n2,path\\\n',
        'Text\nid,text\n1,"say ""hi"", twice"\n2,path\\\n',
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
        ("id,text\n1,broken\nin two\n", "Line 3 of a.csv.*1 cells"),
        ("text,who\nbroken\nin two,x\n", "Line 2 of a.csv.*1 cells"),
        ("kind,body\nphoto,fly fishing\n\ntext,super bowl\nvideo,acai\n", "no column 'text'.* kind, body"),
        ('key,body\n1,"a list:\ntext\nmore"\n2,b\n', "no column 'text'.* key, body"),
        ("key,body\n1,photo;text;video\n2,b\n", "no column 'text'.* key, body"),
        ("1,photo,fly fishing\n2,text,super bowl\n3,video,acai\n", "no column 'text'"),
        ("id,lang,type,body\n1,en,photo,hi\n2,id,text,banjir besar\n3,en,link,a\n", "no column 'text'.* id, lang"),
        ("who,type,body\nbo,text,river flood\nann,link,5 dogs\n", "no column 'text'.* who, type, body"),
        ("1,text,river flood\n2,link,see\n", "Line 1 looks like data"),
        ("id,text\n1,a\ntext,tweet_id\nb,2\n", "Line 3 .* looks like a header"),
        ("id,text\n1,a\ntweet_id,body\n2,b\n", "Line 3 .* looks like a header"),
        ("body\na\nb\nc\ntext\nd\n", "no column 'text'.* body"),
        ("Kind,Text\nExport,May\n\nwho,text\na,b\n", "Line 4 .* looks like a header"),
        ("id,text\n1,a\nid,body\n2,b\n", "Line 3 .* looks like a header"),
        ("id,text,who\n1,a,x\ntext,id\nb,2\n", "Line 3 .* looks like a header"),
        ("text,who\na,x\ntext;who\nb;y\n", "Line 3 .* looks like a header"),
        ('who\ttext\nann\t"Best ever\nbo\tmy tv is 55"\n', "Line 2 .* opens a quote that closes 1 line"),
        ('title\nid,text\n1,"open\n2,swallowed\n', "Line 3 of a.csv.*quote that is not closed"),
        ("Answers\nid;body;tag\n1;a;b\n", "no column 'text'. Its columns are: id, body, tag. .*--text-col"),
    ],
)
def test_a_row_that_does_not_fit_is_named(content, message):
    with pytest.raises(UserError, match=message):
        parse(content)


@pytest.mark.parametrize(
    ("content", "texts", "warning"),
    [
        ("id,text,who\n1,a\n2,b\n3,c,x\n", ["a", "b", "c"], "2 row(s) that lack their last cells"),
        ('text\tid\n"a\t1\nb\t2\nc"\t3\n', ['"a', "b", 'c"'], "quote(s) that open no cell"),
        ('id,text\n1,"a\n2,b"\n', ["a\n2,b"], "lines look like rows"),
        ("text\na\ntext\nb\n", ["a", "text", "b"], "look like a header"),
        ("who,text\nann,a\nauthor,text\nbo,b\n", ["a", "text", "b"], "look like a header"),
        ("Text,,\nwho,text,n\nann,a,1\n", ["a"], "'Text' above its header in line 2"),
        ("body\nhello\ntext\na\n", ["a"], "above its header in line 3"),
        ('who;text\nann;"a\nbo;b"\n', ["a\nbo;b"], "lines look like rows"),
        ('id\ttext\n1eal8\t"a\ntge2p\tb"\n', ['"a', 'b"'], "quote(s) that open no cell"),
        ('who\ttext\ncy\t5" nail\nann\t"a\nbo\tb"\n', ['5" nail', '"a', 'b"'], "quote(s) that open no cell"),
    ],
)
def test_a_doubtful_reading_is_warned_of(content, texts, warning):
    warnings = []
    assert [row["text"] for row in parse(content, warnings)] == texts
    assert [warning in one for one in warnings] == [True]


def test_a_cell_that_says_text_is_a_cell():
    assert parse("id,kind,text\n1,text,text\n") == [{"id": "1", "kind": "text", "text": "text"}]
    assert len(parse("id,text,lang\n1,a,en\n2,text,id\n")) == 2


def test_r_writes_row_numbers_and_a_bare_na():
    rows = parse('"id"\t"text"\n"1"\t11\tNA\n"2"\t12\t"NA"\n')
    assert rows == [{"id": "11", "text": ""}, {"id": "12", "text": "NA"}]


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
    # In TSV, a last cell whose lines each have a row's tabs could as well be rows.
    assume(delimiter != "\t" or not any(re.search("[\r\n].*\t.*\t", note) for _, note in texts))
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
