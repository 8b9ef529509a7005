import random
from datetime import datetime, timedelta, timezone

import pytest
from pyspark.sql import functions as F

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import standardise

START = datetime(1999, 1, 1, tzinfo=timezone.utc)
# Clocks in New York skipped this time.
SKIPPED = datetime(2024, 3, 10, 2, 30, tzinfo=timezone.utc)
INDIA = timezone(timedelta(hours=5, minutes=30))

WRITERS = [
    lambda time: time.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    lambda time: time.strftime("%Y-%m-%d %H:%M:%S"),
    lambda time: time.strftime("%Y-%m-%d %H:%M:%S UTC"),
    lambda time: time.astimezone(INDIA).isoformat(),
    lambda time: time.astimezone(INDIA).strftime("%Y-%m-%d %H:%M:%S %z"),
    lambda time: time.strftime("%Y/%m/%d %H:%M"),
    lambda time: time.strftime("%a %b %d %H:%M:%S +0000 %Y"),
    lambda time: time.strftime("%a, %d %b %Y %H:%M:%S GMT"),
    lambda time: time.strftime("%B %d, %Y at %I:%M\u202f%p"),
    lambda time: time.strftime("%d-%b-%y %H:%M"),
    lambda time: time.strftime("%d.%m.%Y %H:%M"),
    lambda time: time.strftime("%d/%m/%y %I:%M:%S %p"),
    lambda time: str(int(time.timestamp())),
    lambda time: str(int(time.timestamp()) * 1000),
    lambda time: str(int(time.timestamp()) * 10**9),
    lambda time: f"{time.timestamp() / 86400 + 25569:.8f}",
]


@pytest.fixture(autouse=True)
def new_york(spark):
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield
    spark.conf.set("spark.sql.session.timeZone", before)


@pytest.fixture
def read_times(spark):
    def read_times(values, kind="string", **settings):
        rows = ", ".join(f"({number}, 'x', CAST('{value}' AS {kind}))" for number, value in enumerate(values))
        frame = spark.sql(f"SELECT * FROM VALUES {rows} AS rows(id, text, at)").repartition(1)
        found = standardise(frame, Source(time_col="at", **settings))
        seconds = dict(found.frame.select("id", F.unix_seconds("time")).collect())
        return [seconds[str(number)] for number in range(len(values))], found.warnings

    return read_times


@pytest.mark.core
def test_each_way_to_write_a_time_gives_that_time(read_times):
    draw = random.Random(0)
    times = [SKIPPED, START, START + timedelta(hours=12)]
    times += [START + timedelta(minutes=draw.randrange(30 * 365 * 1440)) for _ in range(30)]
    cases = [(write(time), time.timestamp()) for write in WRITERS for time in times]
    written = [text for text, _ in cases]
    assert list(zip(written, read_times(written)[0], strict=True)) == cases


@pytest.mark.parametrize(
    ("value", "kind", "settings"),
    [
        ("2024-03-10 02:30:00Z", "timestamp", {}),
        ("2024-03-10 02:30:00", "timestamp_ntz", {}),
        ("1710037800000", "double", {}),
        ("03/10/2024 2:30", "string", {"time_format": "month-first"}),
        ("10|03|2024 02h30", "string", {"time_format": "dd|MM|yyyy HH'h'mm"}),
    ],
)
def test_typed_columns_and_given_formats_ignore_the_zone_of_the_session(read_times, value, kind, settings):
    assert read_times([value], kind, **settings) == ([SKIPPED.timestamp()], [])


def test_a_date_is_midnight_in_utc(read_times):
    assert read_times(["1999-01-01"], "date")[0] == [START.timestamp()]


def test_one_row_settles_the_order_for_all_and_blanks_are_counted(read_times):
    seconds, warnings = read_times(["1/2/1999", "1/13/1999", " ", "19990101"])
    assert seconds == [START.timestamp() + 86400, START.timestamp() + 12 * 86400, None, START.timestamp()]
    assert "1 row(s) with no time" in warnings[0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2024", "01/02/2024"], "'01/02/2024' could have the day or the month first.*--time-format day-first"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "1 value.* such as '01/15/2024'.*--time-format"),
        (["2024-01-01", "yesterday", "10:30", "2024", "2024-02-30", "24-02-15", "1 May 2024 13:00 pm"], "has 6 value"),
    ],
)
def test_no_time_is_guessed_or_dropped(read_times, values, message):
    with pytest.raises(UserError, match=message):
        read_times(values)
