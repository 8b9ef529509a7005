"""Times as people write them. One without a zone is in UTC, whatever the session's zone."""

import re
from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, NumericType, StringType, TimestampNTZType, TimestampType

from ddmafs_spark.config.source import DAY_FIRST, MONTH_FIRST
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.columns import Found, wrong_type
from ddmafs_spark.io.inputs.survey import Survey

_MONTHS = "jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec"
_MONTH = rf"({_MONTHS.replace(',', '|')})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(\d{4}|\d\d)"
# Five groups: hour, minute, second, am or pm, and offset.
_CLOCK = (
    r"(?:(?:t|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([ap])m)?"
    r" ?(?:z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?(?: utc)?)?"
)
# Each way to write a date, and which of its groups are the year, the month and the day.
# With the mark _EITHER, the month and the day may be the other way round.
_SURE, _EITHER = "\n", "\r"
_DATES = {
    # With dashes, 24-02-15 could start with the year as well.
    rf"(?!\d+-\d+-\d\d\b)(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}": _EITHER + "|$3|$2|$1",
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)": _SURE + "|$1|$2|$3",
    r"((?:19|20)\d\d)(\d\d)(\d\d)": _SURE + "|$1|$2|$3",
    rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}": _SURE + "|$3|$2|$1",
    rf"{_MONTH} {_DAY},? {_YEAR}": _SURE + "|$3|$1|$2",
}
_ORDERS = (DAY_FIRST, MONTH_FIRST)
_READINGS = "_ddmafs_times"

# Spark's cast takes these as they are. It also takes 2024 and 10:30, which are no dates.
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$"
_TWITTER = r"^\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}$"
_NUMBER = r"^\d{1,19}(\.\d+)?([eE]\+?\d\d?)?$"
# In each unit, these bounds are the years 1973 and 2286. No number lies within the bounds of two units.
_EPOCH_SECONDS = (1e8, 1e10)
_UNITS_A_SECOND = (1, 1e3, 1e6, 1e9)
# Spreadsheets count days: 1970 starts on this one. The bounds are the years 1954 and 2119.
_SERIAL_1970 = 25569
_SERIAL_DAYS = (20_000, 80_000)
# As in POSIX, 68 is 2068 and 69 is 1969.
_FIRST_SHORT_YEAR = 69


class Times:
    """A column of times. Which comes first in 01/02/2024 is settled by all its values, so reading takes two steps."""

    def __init__(self, found: Found, time_format: str | None) -> None:
        if not isinstance(found.type, StringType | NumericType | DateType | TimestampType | TimestampNTZType):
            raise wrong_type(found, "time_col", "times, dates, numbers or text")
        self._name = found.name
        self._text = F.trim(found.column.cast("string"))
        self._orders = [_ORDERS.index(time_format)] if time_format in _ORDERS else [0, 1]
        self._both = _readings(found, self._text, None if time_format in _ORDERS else time_format)

    def with_readings(self, frame: DataFrame) -> DataFrame:
        """Add the column on which `evidence` and `settle` rest, so that each value is parsed once."""
        return frame.withColumn(_READINGS, self._both)

    def evidence(self) -> dict[str, Column]:
        """Columns that hold a row's value where it is missing, unreadable in some order, or differs between orders."""
        is_given, readings = self._text != "", F.col(_READINGS)
        return {
            "no_time": F.when(~F.coalesce(is_given, F.lit(False)), ""),
            "ambiguous": F.when(readings[0] != readings[1], self._text),
            **{f"unread_{at}": F.when(is_given & readings[at].isNull(), self._text) for at in self._orders},
        }

    def settle(self, found: Survey) -> Column:
        """The reading that suits every row, given a survey of `evidence`."""
        unread = {at: found.counts[f"unread_{at}"] for at in self._orders}
        best = min(unread, key=unread.__getitem__)
        if unread[best]:
            raise UserError(
                f"The column {self._name!r} has {unread[best]:,} value(s) that cannot be read as a time like the "
                f"others, such as {found.example(f'unread_{best}')}. Give their pattern with --time-format, "
                "as in 'dd/MM/yyyy HH:mm', or leave those rows out with --where."
            )
        if list(unread.values()) == [0, 0] and found.counts["ambiguous"]:
            raise UserError(
                f"In the column {self._name!r}, {found.example('ambiguous')} could have the day or the month first. "
                f"Give --time-format {DAY_FIRST} or --time-format {MONTH_FIRST}."
            )
        return F.col(_READINGS)[best]


def _readings(found: Found, text: Column, pattern: str | None) -> Column:
    """An array of the time with the day first and with the month first. Null stands for what cannot be read."""
    if isinstance(found.type, TimestampType):
        return _twice(found.column)
    if isinstance(found.type, DateType | TimestampNTZType):
        return _twice(F.try_to_timestamp(F.concat(found.column.cast("timestamp_ntz").cast("string"), F.lit("Z"))))
    if pattern and re.search("[VzOXxZ]", re.sub("'[^']*'", "", pattern)):
        return _twice(F.try_to_timestamp(text, F.lit(pattern)))
    if pattern:
        return _twice(F.try_to_timestamp(F.concat(text, F.lit(" Z")), F.lit(pattern + " X")))
    counted = F.when(text.rlike(_NUMBER), _once(text.cast("double"), _from_number))
    return (
        F.when(text.rlike(_ISO), _twice(F.try_to_timestamp(text)))
        .when(text.rlike(_TWITTER), _twice(_from_twitter(text)))
        .when(counted.isNotNull(), _twice(counted))
        .otherwise(_once(_parts(text), _from_parts))
    )


def _twice(time: Column) -> Column:
    return F.array_repeat(time, 2)


def _from_twitter(text: Column) -> Column:
    """Read Tue Jul 18 23:25:04 +0000 2017."""
    year, month, day_and_clock, offset = text.substr(27, 4), text.substr(5, 3), text.substr(9, 11), text.substr(21, 5)
    return F.try_to_timestamp(F.concat(F.concat_ws("-", year, _month(F.lower(month)), day_and_clock), offset))


def _parts(text: Column) -> Column:
    """An array of a mark, then year, month, day, hour, minute, second, half of the day and offset."""
    parts = F.lower(F.regexp_replace(text, r"[\h\v]+", " "))
    for date, groups in _DATES.items():
        parts = F.regexp_replace(parts, f"^{_WEEKDAY}{date}{_CLOCK}$", groups + "|$4|$5|$6|$7|$8")
    return F.split(parts, r"\|")


def _once(value: Column, use: Callable[[Column], Column]) -> Column:
    """Apply `use` to a value that Spark would otherwise compute anew at each mention."""
    return F.transform(F.array(value), use)[0]


def _from_parts(parts: Column) -> Column:
    mark, year, month, day, hour, minute, second, half, offset = (F.get(parts, at) for at in range(9))
    century = F.when(F.length(year) == 4, "").when(year < str(_FIRST_SHORT_YEAR), "20").otherwise("19")
    hours = _or(hour, "0").cast("int")
    hours = F.when(half == "", hours).when(hours <= 12, hours % 12 + F.when(half == "p", 12).otherwise(0))
    # An hour such as 13 pm is null, and concat makes the whole null.
    clock = F.concat(hours.cast("string"), F.lit(":"), _or(minute, "0"), F.lit(":"), _or(second, "0"), _or(offset, "Z"))

    def time(month: Column, day: Column) -> Column:
        return F.try_to_timestamp(F.concat(century, F.concat_ws("-", year, month, day), F.lit(" "), clock))

    either = F.array(time(month, day), time(day, month))
    return F.when(mark == _EITHER, either).when(mark == _SURE, _twice(time(_month(month), day)))


def _month(month: Column) -> Column:
    return F.when(F.length(month) < 3, month).otherwise(F.find_in_set(month, F.lit(_MONTHS)).cast("string"))


def _or(part: Column, default: str) -> Column:
    return F.when(part == "", default).otherwise(part)


def _from_number(number: Column) -> Column:
    seconds = F.when(number.between(*_SERIAL_DAYS), F.round((number - _SERIAL_1970) * 86400))
    for units in _UNITS_A_SECOND:
        seconds = seconds.when((number / units).between(*_EPOCH_SECONDS), number / units)
    return F.timestamp_micros(F.round(seconds * 1e6).cast("long"))
