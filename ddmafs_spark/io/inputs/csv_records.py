"""CSV and TSV as spreadsheets and programs save them. Nothing here needs Spark."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.names import listed, simplified

# The header is sought in this many lines, below any title.
HEADER_LINES = 50

# With one column there is no delimiter, and a comma is part of the text. No text holds this noncharacter.
_NO_DELIMITER = "\uffff"
# Stands for a carriage return that ends no line. pandas leaves those unquoted, and the reader would end the row.
_STRAY_RETURN = "\ufffe"
# Far above any document that the tokeniser takes. It bounds what a quote that is never closed can swallow.
_LONGEST_CELL = 2**26

_SPREADSHEET: dict[str, Any] = {"strict": True, "skipinitialspace": True}
_BACKSLASHES: dict[str, Any] = {"strict": True, "escapechar": "\\"}
_UNQUOTED: dict[str, Any] = {"quoting": csv.QUOTE_NONE}


@dataclass(frozen=True)
class Header:
    """A file's delimiter and column names, and the number of lines down to the end of those names."""

    delimiter: str
    names: tuple[str, ...]
    lines: int


def find_header(lines: Sequence[str], text_names: Sequence[str], delimiters: str, file: str) -> Header:
    """Find the first row that, split at one of `delimiters`, names the column of the text."""
    wanted = set(map(simplified, text_names))
    rows = [row for delimiter in delimiters for row in _top_rows(lines[:HEADER_LINES], delimiter)]
    named = [row for row in rows if wanted.intersection(map(simplified, row.names))]
    if not named:
        widest = max(rows, key=lambda row: (len(row.names) if row.lines <= 5 else 0, -row.lines), default=None)
        raise UserError(
            f"{file} has no column {text_names[0]!r}. Its columns are: {listed(widest.names if widest else ())}. "
            "Pick one with --text-col. If these look wrong, give --delimiter, or add a row of column names."
        )
    header = min(named, key=lambda row: (row.lines, -len(row.names)))
    return header if len(header.names) > 1 else Header(_NO_DELIMITER, header.names, header.lines)


def _top_rows(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(_Lines(lines), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield Header(delimiter, tuple(cell.strip() for cell in cells), reader.line_num)


def read_records(lines: Iterable[str], header: Header, file: str) -> Iterator[list[str]]:
    """The rows below the header, each with a cell for every column. A row that does not fit is an error."""
    width, names = len(header.names), list(header.names)
    source = _Lines(_below(header, iter(lines)), header.lines)
    reader = csv.reader(source, delimiter=header.delimiter, **_SPREADSHEET)
    widths = None
    while source.start_record():
        cells = _next_cells(reader)
        if cells is not None and _is_blank(cells) and (width > 1 or _is_blank(source.taken)):
            continue
        widths = widths or _widths(names, cells or [])
        if cells is None or not _fits(cells, width, widths):
            cells = _in_other_dialect(source, header, widths) or _refuse(source, cells, width, file)
        if _STRAY_RETURN in "".join(source.taken):
            cells = [cell.replace(_STRAY_RETURN, "\r") for cell in cells]
        # Files that were joined end to end repeat their header.
        if cells != names or width == 1:
            yield cells if len(cells) == width else (cells + [""] * width)[:width]


def _below(header: Header, lines: Iterator[str]) -> Iterator[str]:
    """The lines below the header. A carriage return alone ends one only if it ends the header."""
    if "".join(itertools.islice(lines, header.lines)).endswith("\r"):
        yield from lines
    start = ""
    for line in lines:
        if line.endswith("\r"):
            start += line[:-1] + _STRAY_RETURN
        else:
            yield start + line
            start = ""
    if start:
        yield start[:-1]


def _is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def _widths(names: list[str], first_row: list[str]) -> range:
    """How many cells a row may have. The header, or else every row, may end with delimiters that the other lacks."""
    return range(max(at for at, name in enumerate(names, 1) if name), max(len(names), len(first_row)) + 1)


def _fits(cells: list[str], width: int, widths: range) -> bool:
    return len(cells) == width or (len(cells) in widths and _is_blank(cells[width:]))


def _next_cells(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader)
    except csv.Error:
        return None


def _in_other_dialect(source: "_Lines", header: Header, widths: range) -> list[str] | None:
    """Read a record again as Spark writes CSV, with backslashes, or as much TSV is written, with no quoting."""
    dialects = [_BACKSLASHES] if '\\"' in source.taken[0] or '\\"' in source.taken[-1] else []
    if header.delimiter == "\t":
        dialects.append(_UNQUOTED)
    for dialect in dialects:
        source.restart_record()
        cells = _next_cells(csv.reader(source, delimiter=header.delimiter, **dialect))
        if cells is not None and _fits(cells, len(header.names), widths):
            return cells
    return None


def _refuse(source: "_Lines", cells: list[str] | None, width: int, file: str) -> list[str]:
    where = f"Line {source.finished + 1} of {file}, which starts {source.taken[0].rstrip()[:40]!r},"
    if cells is None:
        raise UserError(f"{where} has a quote that is not closed at the end of its cell. Double each quote in a text.")
    raise UserError(
        f"{where} has {len(cells)} cells where the header has {width}. "
        "Put quotes round each text that holds the delimiter or a line break, or delete the line if it is no row."
    )


class _Lines:
    """Lines for a CSV reader, which can go back to the start of a record."""

    def __init__(self, lines: Iterable[str], finished: int = 0) -> None:
        # Before Python 3.11, the reader refuses NUL.
        self._lines = (line.replace("\0", " ") for line in lines)
        self._again: deque[str] = deque()
        self.finished = finished
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.taken.append(line)
        return line

    def start_record(self) -> bool:
        """Let go of the last record's lines, and say whether there are more."""
        self.finished += len(self.taken)
        self.taken = []
        if not self._again:
            self._again.extend(itertools.islice(self._lines, 1000))
        return bool(self._again)

    def restart_record(self) -> None:
        """Give the lines of this record again."""
        self._again.extendleft(reversed(self.taken))
        self.taken = []
