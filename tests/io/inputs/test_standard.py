import random

import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import standardise


@pytest.fixture
def frame(spark):
    return spark.sql("""
        SELECT * FROM VALUES
            (1234567890123456789, named_struct('Body', 'tea'), array('green', 'tea'), 'en', ' drinks', 'a', 7),
            (2, named_struct('Body', 'thé'), array('thé'), 'fr', '', 'b', 8)
        AS rows(ID, post, words, lang, topic, label, `v1.time`)
    """)


def test_columns_are_found_whatever_their_case_or_depth(frame):
    settings = {"language_col": "LANG", "pin_col": "topic", "keep_cols": "label,v1.time,post.body"}
    found = standardise(frame, Source(text_col="post.body", where="lang = 'en'", **settings))
    assert [row.asDict(recursive=True) for row in found.frame.collect()] == [
        {
            "id": "1234567890123456789",
            "source": "short",
            "text": "tea",
            "tokens": None,
            "language": "en",
            "time": None,
            "pin": "drinks",
            "kept": {"label": "a", "v1_time": 7, "post_body": "tea"},
        }
    ]
    assert found.warnings == []


def test_ready_tokens_are_passed_on(frame):
    rows = standardise(frame, Source(text_col="words", pin_col="topic")).frame.orderBy("id").collect()
    assert [(row.text, row.tokens, row.pin) for row in rows] == [
        (None, ["green", "tea"], "drinks"),
        (None, ["thé"], None),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text_col": "text"}, "no column 'text'. Its columns are: ID, post, words.*post.Body. .*--text-col"),
        ({"id_col": "key"}, "no column 'key'.*--id-col"),
        ({"keep_cols": "label,other"}, "no column 'other'.*--keep-cols"),
        ({"text_col": "id"}, "'ID' is of type bigint, but --text-col needs text"),
        ({"text_col": "post"}, "such as post.Body"),
        ({"id_col": "words"}, "array<string>, but --id-col"),
        ({"time_col": "words"}, "array<string>, but --time-col"),
        ({"keep_cols": "ID"}, "cannot keep 'ID'"),
        ({"where": "lang = = 1"}, "--where 'lang = = 1' is not a SQL condition"),
        ({"where": "day = 1"}, "--where.*`day`.*has the columns: ID, post"),
        ({"where": "words"}, "--where 'words' is not a SQL condition"),
        ({"where": "to_number(lang, '9') = 1"}, "--where"),
    ],
)
def test_a_wrong_column_or_condition_gets_one_plain_message(frame, settings, message):
    with pytest.raises(UserError, match=message) as refused:
        standardise(frame, Source(**{"text_col": "words", **settings}))
    assert "\n" not in str(refused.value)


def test_repeated_ids_are_warned_of_and_lose_no_row(spark):
    frame = spark.sql("SELECT * FROM VALUES ('5.70301E+17', 'a'), ('5.70301E+17', 'b'), ('1', 'c') AS rows(id, text)")
    found = standardise(frame, Source())
    assert sorted(row.text for row in found.frame.collect()) == ["a", "b", "c"]
    (warning,) = found.warnings
    assert "1 row(s) have the id of another, such as '5.70301E+17'" in warning
    assert "rounded" in warning


def test_only_the_missing_ids_are_made_up(spark):
    frame = spark.sql("SELECT * FROM VALUES (12D, 'a'), (NULL, 'b'), (double('nan'), 'b') AS rows(id, text)")
    found = standardise(frame, Source())
    ids = [row.id for row in found.frame.orderBy("text").collect()]
    assert ids[0] == "12"
    assert len(set(ids) - {None}) == 3
    assert found.warnings == ["The short input has 2 row(s) with no id. They were given made-up ids."]


@pytest.mark.core
def test_made_up_ids_are_distinct_and_ignore_order_and_partitioning(spark):
    draw = random.Random(0)
    rows = [(draw.choice(["'tea'", "'milk'", "''", "NULL"]), draw.randrange(3)) for _ in range(40)]

    def named(partitions):
        draw.shuffle(rows)
        values = ", ".join(f"({text}, {label})" for text, label in rows)
        frame = spark.sql(f"SELECT * FROM VALUES {values} AS rows(text, label)").repartition(partitions)
        return {
            row.id: (row.text, row.kept.label) for row in standardise(frame, Source(keep_cols="label")).frame.collect()
        }

    first = named(1)
    assert len(first) == len(rows)
    assert named(5) == first
