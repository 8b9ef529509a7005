"""Settings of one input."""

import codecs
import re
from dataclasses import dataclass

from ddmafs_spark.config.fields import Group, setting
from ddmafs_spark.errors import UserError

DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"
YEAR_FIRST = "year-first"
EPOCH = "epoch"


@dataclass(frozen=True)
class Source(Group):
    """A named set of short texts or long documents, and how to read it.

    `shares_columns` says that the job has other sources, for which a setting that cannot apply here may be meant.
    """

    name: str = "short"
    is_long: bool = False
    path: str = ""
    text_col: str = setting("text", "column that holds the text, or an array of ready tokens")
    id_col: str | None = setting(None, "column that holds the id (default: id; made up if there is no such column)")
    time_col: str | None = setting(None, "column that holds the time; turns on volume over time")
    time_format: str | None = setting(
        None,
        "day-first, month-first, year-first, epoch, or a Spark pattern such as 'dd/MM/yyyy HH:mm' "
        "(default: by the values)",
    )
    language_col: str | None = setting(None, "column that holds each row's language")
    pin_col: str | None = setting(None, "column of cluster names; a row that has one is pinned to that cluster")
    keep_cols: tuple[str, ...] = setting((), "columns to copy into the assignments, separated by commas")
    where: str | None = setting(None, "SQL condition that selects the rows")
    input_format: str | None = setting(
        None,
        "format of the input; lines is one document a line, files one a file (default: by the file names)",
        choices=("parquet", "delta", "table", "json", "csv", "tsv", "xlsx", "car", "lines", "files"),
    )
    delimiter: str | None = setting(None, "character between the cells of a CSV file, or tab (default: by the header)")
    encoding: str = setting("utf-8", "encoding of text files, such as windows-1252 or utf-16")
    vector_col: str | None = setting(None, "column that holds each row's embedding, as a list of numbers")
    by: str | None = setting(None, "column by whose values each cluster's texts are counted, in the table breakdown")
    shares_columns: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "encoding", _codec(self.encoding))
        object.__setattr__(self, "delimiter", _delimiter(self.delimiter))
        _check_time_format(self.time_format)


def _codec(encoding: str) -> str:
    """Python's own name for an encoding, so that two spellings are the same setting."""
    name = re.sub(r"(?i)^windows[-_ ]?", "cp", encoding)
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise UserError(
            f"--encoding must name an encoding, such as utf-8, windows-1252 or utf-16, but is {encoding!r}."
        ) from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("tab", r"\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\\\r\n '):
        raise UserError(f"--delimiter must be one character, such as ';', or the word tab, but is {delimiter!r}.")
    return delimiter


def _check_time_format(pattern: str | None) -> None:
    if pattern in (None, DAY_FIRST, MONTH_FIRST, YEAR_FIRST, EPOCH):
        return
    # Spark takes dd/mm/yyyy, reads mm as minutes, and puts every row in January.
    if "%" in pattern or "y" not in pattern or not re.search("[ML]", pattern):
        raise UserError(
            f"--time-format must be {DAY_FIRST}, {MONTH_FIRST}, {YEAR_FIRST}, {EPOCH} or a Spark pattern such as "
            f"'dd/MM/yyyy HH:mm', where yyyy is the year, MM the month and mm the minute, but is {pattern!r}."
        )
