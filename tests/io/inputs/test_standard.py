import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import standardise_table

TABLE = pa.table(
    {
        "ID": [1234567890123456789, 2],
        "post": [{"Body": "tea"}, {"Body": "thé"}],
        "words": pa.array([["green", "tea"], ["thé"]], pa.large_list(pa.large_string())),
        "lang": pa.array(["en", "fr"]).dictionary_encode(),
        "topic": [" drinks", ""],
        "label": pa.array(["a", "b"], pa.large_string()),
        "v1.time": [7, 8],
    }
)


def standard(columns, **settings):
    return standardise_table(pa.table(columns), Source(**settings))


def test_columns_are_found_whatever_their_case_or_depth():
    settings = {"language_col": "LANG", "pin_col": "topic", "keep_cols": "label,v1.time,post.body", "by": "v1.time"}
    found = standard(TABLE, text_col="post.body", **settings)
    assert found.table.to_pylist()[0] == {
        "id": "1234567890123456789",
        "source": "short",
        "text": "tea",
        "tokens": None,
        "language": "en",
        "time": None,
        "pin": "drinks",
        "kept": {"label": "a", "v1_time": 7, "post_body": "tea"},
        "by": "7",
    }
    assert found.warnings == []


def test_ready_tokens_are_passed_on():
    found = standard(TABLE, text_col="words", pin_col="topic").table.to_pydict()
    assert (found["text"], found["tokens"], found["pin"]) == ([None] * 2, [["green", "tea"], ["thé"]], ["drinks", None])


def test_a_table_with_no_row_has_the_same_columns():
    source = Source(text_col="words", time_col="v1.time", keep_cols="label")
    assert standardise_table(TABLE.slice(0, 0), source).table.schema.field("time").type == pa.timestamp("us", "UTC")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text_col": "text"}, "no column 'text'. Its columns are: ID, post, words.*post.Body. .*--text-col"),
        ({"id_col": "key"}, "no column 'key'.*--id-col"),
        ({"keep_cols": "label,other"}, "no column 'other'.*--keep-cols"),
        ({"text_col": "id"}, "'ID' is of type int64, but --text-col needs text"),
        ({"text_col": "post"}, "such as post.Body"),
        ({"id_col": "words"}, "but --id-col"),
        ({"time_col": "words"}, "but --time-col"),
        ({"by": "words"}, "but --by"),
        ({"vector_col": "words"}, "but --vector-col"),
        ({"vector_col": "label"}, "has 'a', but --vector-col needs a list of numbers"),
        ({"keep_cols": "ID"}, "cannot keep 'ID'"),
        ({"time_col": "label", "time_format": "yyyy-MM-ddTHH"}, "put other letters in single quotes"),
    ],
)
def test_a_wrong_column_gets_one_plain_message(settings, message):
    with pytest.raises(UserError, match=message) as refused:
        standard(TABLE, **{"text_col": "words", **settings})
    assert "\n" not in str(refused.value)


def test_repeated_ids_are_warned_of_and_lose_no_row():
    found = standard({"id": ["5.70301E+17", "5.70301E+17", "1"], "text": ["b", "a", "c"]})
    assert found.table["text"].to_pylist() == ["b", "a", "c"]
    (warning,) = found.warnings
    assert "1 row(s) have the id of another, such as '5.70301E+17'" in warning
    assert "rounded" in warning


def test_only_the_missing_ids_are_made_up():
    found = standard({"id": [12.0, None, float("nan")], "text": ["a", "Spark", "Spark"]})
    # Spark's xxhash64 of this word is -4294468057691064905.
    assert found.table["id"].to_pylist() == ["12", *(f"{2**64 - 4294468057691064905:016x}-{rank}" for rank in (1, 2))]
    assert found.warnings == ["The short input has 2 row(s) with no id. They were given made-up ids."]


def test_made_up_ids_and_the_fingerprint_ignore_the_order():
    draw = random.Random(0)
    rows = [{"text": draw.choice(["tea", "milk", "", None]), "label": draw.randrange(3)} for _ in range(40)]

    def named():
        draw.shuffle(rows)
        found = standard(pa.Table.from_pylist(rows), keep_cols="label")
        return {row["id"]: row for row in found.table.to_pylist()}, found.record["fingerprint"]

    first = named()
    assert len(first[0]) == len(rows)
    assert named() == first


def test_the_fingerprint_follows_each_text_and_id():
    tables = [{"id": ids, "text": texts} for ids in ([1, 2], [2, 1], [1, 3]) for texts in (["a", "b"], ["a", "c"])]
    assert len({standard(table).record["fingerprint"] for table in tables}) == len(tables)


@pytest.mark.parametrize(("blanks", "n_warnings"), [([None], 0), ([None, " \n", ""], 1)])
def test_many_rows_with_no_text_are_warned_of(blanks, n_warnings):
    warnings = standard({"text": ["tea"] * 17 + blanks}).warnings
    assert ["no text in 3 of its 20 row(s)" in one for one in warnings] == [True] * n_warnings


@pytest.mark.parametrize(
    "vectors",
    [
        pa.array([[1, 2], None]),
        pa.array([[1.0, 2.0], None], pa.list_(pa.float64(), 2)),
        pa.array(pd.Series([np.array([1, 2], np.float16), None])),
        pa.array([" [1, 2e0]", ""]),
    ],
    ids=str,
)
def test_vectors_come_as_lists_of_floats(vectors):
    found = standard({"text": ["a", "b"], "v": vectors}, vector_col="v").table["vector"]
    assert (found.type, found.to_pylist()) == (pa.list_(pa.float32()), [[1, 2], None])


@pytest.mark.parametrize(
    ("second", "message"),
    [([1.0], "from 1 to 2 numbers"), *(([1.0, bad], "1 vector.* with NaN") for bad in (np.nan, None, 1e300))],
)
def test_vectors_that_cannot_be_compared_are_refused(second, message):
    with pytest.raises(UserError, match=message):
        standard({"text": ["a", "b"], "v": [[1.0, 2.0], second]}, vector_col="v")
