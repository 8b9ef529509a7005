"""Random tables, written in every dialect and format, come back the same or are refused: never changed."""

import bz2
import csv
import gzip
import html
import io
import json
import lzma
import random
import re
import zipfile
from collections import Counter

import openpyxl
import pandas as pd
import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import read_local
from ddmafs_spark.io.inputs.decoding import zstd

PIECES = [
    "text",
    "id",
    "who",
    "tea",
    "é字",
    "7",
    "NULL",
    " ",
    " ",
    ",",
    ";",
    "|",
    "\t",
    '"',
    '"',
    "\n",
    "\r\n",
    "\\",
    "{",
]
ORIENTS = [None, "index", "split", "table", "records"]


def random_table(draw, without=""):
    """Rows of an id, a text and a name, in a random order of columns. No text has one of the characters `without`."""
    pieces = [piece for piece in PIECES if not set(piece) & set(without)]

    def cell():
        return "".join(draw.choices(pieces, k=draw.randrange(1, 7))).strip() or "tea"

    columns = draw.sample(["id", "text", "who"], 3)
    rows = [{"id": str(10**18 + n), "text": cell(), "who": cell()} for n in range(draw.randrange(1, 7))]
    return [{name: row[name] for name in columns} for row in rows]


def sheet(draw, rows, delimiter=None, **dialect):
    options = {
        "quoting": draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": draw.choice(["\n", "\r\n"]),
    }
    written = io.StringIO(newline="")
    writer = csv.DictWriter(written, list(rows[0]), delimiter=delimiter or draw.choice(",;\t|"), **options | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return written.getvalue()


def titled(draw, rows):
    return draw.choice(["Export\n", "Export,,\n,,\n", "sep=,\n", "Made on,2024-05-01\n\n"]) + sheet(draw, rows, ",")


def joined(draw, rows):
    delimiter = draw.choice(",;\t|")
    parts = ([{name: row[name] for name in draw.sample(list(row), 3)}] for row in rows)
    return "".join(draw.choice(["", "\ufeff"]) + sheet(draw, part, delimiter) for part in parts)


def unquoted(draw, rows):
    # A cell that is wholly in quotes cannot be told from a quoted one.
    for row in rows:
        row.update({name: cell + "." for name, cell in row.items() if re.fullmatch(r'"([^"]|"")*"', cell)})
    return "".join("\t".join(cells) + "\n" for cells in (rows[0], *map(dict.values, rows)))


def as_spark_writes(draw, rows):
    def cell(text):
        return '"' + text.replace('"', '\\"') + '"' if set(text) & set(',"\n') else text

    return "".join(",".join(map(cell, cells)) + "\n" for cells in (rows[0], *map(dict.values, rows)))


def workbook(draw, rows):
    book, written = openpyxl.Workbook(), io.BytesIO()
    for cells in (rows[0], *map(dict.values, rows)):
        book.active.append(list(cells))
    book.save(written)
    return written.getvalue()


def zipped(draw, rows):
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as archive:
        for number, row in enumerate(rows):
            archive.writestr(f"{number}.csv", sheet(draw, [row]))
    return written.getvalue()


def as_r_writes(draw, rows):
    numbered = [rows[0], *([str(number), *row.values()] for number, row in enumerate(rows, 1))]
    written = io.StringIO(newline="")
    csv.writer(written, delimiter=draw.choice(",;\t"), quoting=csv.QUOTE_ALL).writerows(numbered)
    return written.getvalue()


def as_twarc_writes(draw, rows):
    escaped = [{name: cell.replace("\n", r"\n") for name, cell in row.items()} | {"author_id": 7} for row in rows]
    return sheet(draw, escaped, ",")


def x_archive(draw, rows):
    tweets = [{"id": row["id"], "id_str": row["id"], "full_text": row["text"], "who": row["who"]} for row in rows]
    return "window.YTD.tweets.part0 = " + json.dumps([{"tweet": tweet} for tweet in tweets], indent=2)


def outbox(draw, rows):
    notes = [{"id": row["id"], "content": f"<p>{html.escape(row['text'])}</p>", "who": row["who"]} for row in rows]
    return json.dumps({"orderedItems": [{"type": "Create", "object": note} for note in notes]})


def bluesky_feed(draw, rows):
    posts = [{"uri": row["id"], "record": {"$type": "app.bsky.feed.post", **row}} for row in rows]
    return json.dumps({"feed": [{"post": post} for post in posts]})


# A file's name, its writer, and the characters that the format cannot hold.
WRITERS = {
    "sheet.csv": (sheet, ""),
    "titled.csv": (titled, ""),
    "joined.csv": (joined, ""),
    "tabs.txt": (lambda draw, rows: sheet(draw, rows, "\t"), ""),
    "unquoted.tsv": (unquoted, "\t\n"),
    "spark.csv": (as_spark_writes, "\\"),
    "r.csv": (as_r_writes, ""),
    "twarc.csv": (as_twarc_writes, "\\\r"),
    "tweets.js": (x_archive, ""),
    "outbox.json": (outbox, ""),
    "feed.json": (bluesky_feed, ""),
    "sheet.tsv.xz": (lambda draw, rows: lzma.compress(sheet(draw, rows, "\t").encode()), ""),
    "sheet.csv.gz": (lambda draw, rows: gzip.compress(sheet(draw, rows).encode("utf-8-sig")), ""),
    "sheet.xlsx": (workbook, "\r"),
    "sheets.zip": (zipped, ""),
    "array.json.bz2": (lambda draw, rows: bz2.compress(json.dumps(rows, indent=draw.choice([None, 1])).encode()), ""),
    "lines.zst": (lambda draw, rows: zstd.compress("\n".join(map(json.dumps, rows)).encode()), ""),
    "pandas.json": (lambda draw, rows: pd.DataFrame(rows).to_json(orient=draw.choice(ORIENTS)), ""),
    "pandas.parquet": (lambda draw, rows: pd.DataFrame(rows).to_parquet(), ""),
}
ROUNDS = 100


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_comes_back_the_same_or_is_refused(write, name):
    draw, (writer, without), outcomes = random.Random(name), WRITERS[name], Counter()
    for _ in range(ROUNDS):
        rows = random_table(draw, without)
        content = writer(draw, rows)
        try:
            found = read_local(Source(path=str(write(name, content)), keep_cols=("who",))).table.to_pylist()
        except UserError:
            outcomes["refused"] += 1
            continue
        assert [{"id": row["id"], "text": row["text"], **row["kept"]} for row in found] == rows, content
    # These tables are made to confuse. Even so, refusing is the exception.
    assert outcomes["refused"] <= ROUNDS // 5
