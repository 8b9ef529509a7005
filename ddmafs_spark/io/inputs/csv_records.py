"""The rows of a CSV or TSV file, as spreadsheets and programs save them.

Python's `csv` parses them. Arrow's and pandas' parsers join the rows between two stray quotes without a word, and
cannot read one record again in another dialect.
"""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.csv_header import DELIMITERS, Row, are_names, find_header, id_key, text_keys
from ddmafs_spark.io.inputs.lookup import simplified
from ddmafs_spark.io.inputs.reading import Reading, batched

# A survey's questions may take many lines.
_TOP_LINES = 1000
# Stands for a carriage return that ends no line. pandas leaves those unquoted, and the reader would end the row.
_STRAY_RETURN = "\ufffe"
_SPREADSHEET: dict[str, Any] = {"strict": True, "skipinitialspace": True}
_BACKSLASHES: dict[str, Any] = {"strict": True, "escapechar": "\\"}
_UNQUOTED: dict[str, Any] = {"quoting": csv.QUOTE_NONE}
# twarc's CSV has some of these columns, and writes a line break as a backslash and an n.
_TWARC = re.compile(r"author_id|author\.username|edit_history_tweet_ids|(public_metrics|referenced_tweets|__twarc)\..+")
# What programs call their columns.
_IDENTIFIER = re.compile(r"[a-z_.]*")


def read_csv(file: str, lines: Iterator[str], reading: Reading) -> Iterator[pa.Table]:
    """A file's rows. Every column is a string, trimmed, with null for a blank."""
    top = list(itertools.islice(lines, _TOP_LINES))
    if len(top) < _TOP_LINES and _is_blank(top):
        return
    header = find_header(top, reading.source, file)
    names = reading.distinct(header.names, file)
    used = [reading.uses(name) or simplified(name) in ("full_text", "id_str") for name in names]
    title = "".join(top[: header.lines - 1]).strip(DELIMITERS + ' "\r\n')
    if title not in ("", "sep=") and "\n" not in "".join(header.names) and not header.is_survey:
        reading.warnings.append(
            f"{file} has {title[:40]!r} above its header in line {header.lines}. That was not read."
        )
    is_twarc = any(map(_TWARC.fullmatch, header.keys))
    records = _Records(file, itertools.chain(top, lines), header, reading, top[header.lines - 1].startswith('"'))
    for rows in itertools.chain([[]], batched(records)):
        cells = ([row[at] for row in rows] if is_used else None for at, is_used in enumerate(used))
        columns = [pa.nulls(len(rows)) if one is None else _tidy(one, is_twarc) for one in cells]
        yield pa.table(columns, names=names)


def _tidy(cells: list[str], is_twarc: bool) -> pa.Array:
    column = pa.array(cells, pa.string())
    column = pc.utf8_trim_whitespace(pc.replace_substring(column, r"\n", "\n") if is_twarc else column)
    return pc.if_else(pc.equal(column, ""), None, column)


class _Records:
    """The rows below a header, each with a cell for every column. A row that does not fit is an error."""

    def __init__(self, file: str, lines: Iterator[str], header: Row, reading: Reading, is_quoted: bool) -> None:
        self.file, self.header, self.reading, self.is_quoted = file, header, reading, is_quoted
        self.lines = _Lines(_below(header, lines), header.lines)
        self.width = len(header.names)
        self.texts, self.id = text_keys(reading.source), id_key(reading.source)
        # The names of the cells. Files that were joined end to end may each have their own order.
        self.keys = header.keys
        self.names = {*self.keys, *self.texts, self.id} - {""}
        # The dialect that the last doubtful record turned out to be in.
        self.dialect = _SPREADSHEET
        # Whether some cell has had a quote in it and none round it, which no writer that quotes would do.
        self.has_bare_quotes = False
        self.order: list[int] | None = None
        self.widths: range | None = None
        # A short row whose next row is still to be read, and where it is.
        self.short: tuple[list[str], str] | None = None
        self.noted: dict[str, list[int]] = {}

    def __iter__(self) -> Iterator[list[str]]:
        lines, width, is_below_gap = self.lines, self.width, False
        reader = csv.reader(lines, delimiter=self.header.delimiter, **_SPREADSHEET)
        while lines.start_record():
            cells, record = _next_cells(reader), "".join(lines.taken)
            if cells is not None and _is_blank(cells) and (width > 1 or not record.strip()):
                is_below_gap = True
                continue
            is_plain = len(cells or ()) == width and len(lines.taken) == 1 and '\\"' not in record
            is_suspect = cells and (is_below_gap or not is_plain or self._has_a_name(cells))
            if not (cells and is_suspect and self._is_header(cells, is_below_gap)):
                cells = cells if cells and is_plain and self.widths and not self.short else self._mended(cells)
                if _STRAY_RETURN in "".join(lines.taken):
                    cells = [cell.replace(_STRAY_RETURN, "\r") for cell in cells]
                if self.is_quoted and "NA" in cells and '"NA"' not in record:
                    # R puts its strings in quotes, and writes a missing value as a bare NA.
                    cells = ["" if cell == "NA" else cell for cell in cells]
                self.has_bare_quotes |= record.count('"') == 1
                yield [cells[at] for at in self.order] if self.order else cells
            is_below_gap = False
        for warning, (first, count) in self.noted.items():
            self.reading.warnings.append(f"{self.file} has {count:,} {warning.format(f'the first in line {first}')}")

    def _has_a_name(self, cells: list[str]) -> bool:
        """A quick test that every header passes."""
        names = self.names
        return (
            cells[0].strip().casefold() in names
            or cells[-1].strip().casefold() in names
            or bool(names & {*cells})
            or cells[0].endswith("_id")
        )

    def _is_header(self, cells: list[str], is_below_gap: bool) -> bool:
        """Whether a row is the header of another file that was joined to this one. Its order holds from here on."""
        keys, own = [simplified(cell) for cell in cells], self.header.keys
        if self.width > 1 and (keys == own or (sorted(keys) == sorted(own) and len(set(own)) == len(own))):
            self.keys, self.order = keys, None if keys == own else [keys.index(key) for key in own]
            return True
        found = set(map(simplified, re.split(f"[{DELIMITERS}]", keys[0])) if len(keys) == 1 else keys) - {""}
        has_text, is_all_names = bool(self.texts & found), all(map(_IDENTIFIER.fullmatch, keys))
        as_id = dict(zip(self.keys, keys, strict=False)).get(self.id, "")
        is_id_a_name = as_id == self.id or (is_all_names and (as_id in self.texts or as_id.endswith("_id")))
        has_names = len(found & {*own, self.id}) > 1 or (is_below_gap and has_text)
        if self.width > 1 and (is_id_a_name or (has_names and are_names(found - set(own)))):
            if [key for key in keys if key] == [key for key in self.keys if key]:
                return True
            raise UserError(
                f"{self._where()} looks like a header, and differs from that in line {self.header.lines}. If the first "
                "is a title, delete it with its rows. If files were joined, give the folder that holds them instead."
            )
        if has_text and is_all_names:
            self._note("row(s) that look like a header, {}. If files were joined, give the folder that holds them.")
        return False

    def _mended(self, cells: list[str] | None) -> list[str]:
        """The cells of a record that is not plainly one row of the header's width."""
        # The header, or else every row, may end with delimiters that the other lacks.
        named = max(at for at, name in enumerate(self.keys, 1) if name)
        self.widths = self.widths or range(named, max(self.width, len(cells or ())) + 1)
        if cells is None or not self._fits(cells) or self._is_escaped():
            cells = self._in_other_dialect(cells)
        if self._has_swallowed_rows():
            cells, self.dialect = self._read_again(_UNQUOTED) or [], _UNQUOTED
        if self.short and self._continues(self.short[0], cells):
            raise self._misfit(*self.short)
        self.short = None
        if not self._fits(cells):
            needed = max(at for at, key in enumerate(self.keys, 1) if key in (*self.texts, self.id))
            if not needed <= len(cells) < self.width or '\\"' in self.lines.taken[0]:
                raise self._misfit(cells, self._where())
            self.short = cells, self._where()
            self._note("row(s) that lack their last cells, {}. Those cells are taken to be blank.")
        return (cells + [""] * self.width)[: self.width]

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) == self.width or (len(cells) in (self.widths or ()) and _is_blank(cells[self.width :]))

    def _continues(self, short: list[str], cells: list[str]) -> bool:
        """Whether two rows may be the halves of one, cut at a line break that had no quotes round it."""
        return len(short) + len(cells) - 1 == self.width and not _are_alike([short[0], cells[0]])

    def _is_escaped(self) -> bool:
        """Whether a record that fits has quotes after backslashes, and is not as a spreadsheet would write it."""
        record, delimiter = "".join(self.lines.taken).rstrip("\r\n"), re.escape(self.header.delimiter)
        if '\\"' not in record:
            return False
        rest, n_quoted = re.subn(rf'(?<![^{delimiter}]) *"[^"]*(?:""[^"]*)*"(?![^{delimiter}])', "", record)
        return self.dialect is _BACKSLASHES or (n_quoted > 0 and '"' in rest)

    def _has_swallowed_rows(self) -> bool:
        """Whether a cell of several lines is rather some rows between two stray quotes, in a file with no quoting."""
        rows = [line.split(self.header.delimiter) for line in self.lines.taken if line.strip()]
        if len(rows) < 2 or len(rows[0]) != self.width or self.is_quoted or min(map(len, rows)) < min(self.width, 2):
            return False
        is_tsv, is_alike = self.header.delimiter == "\t", any(map(_are_alike, zip(*rows, strict=False)))
        all_fit = all(len(row) == self.width for row in rows)
        is_unquoted = self.has_bare_quotes or self.dialect is _UNQUOTED
        if (is_tsv and is_alike) or (all_fit and is_unquoted and (is_tsv or self.reading.format == "tsv")):
            self._note("quote(s) that open no cell, {}, and would join rows. They are read as part of the text.")
            return True
        if is_tsv and all_fit:
            raise UserError(
                f"{self._where()} opens a quote that closes {len(self.lines.taken) - 1} line(s) on. If those lines are "
                "rows, delete the quote. If they are one text, replace the tabs in it by spaces."
            )
        if is_alike or is_tsv or (all_fit and (self.header.delimiter in ";|" or self.reading.format == "tsv")):
            self._note("text(s) whose lines look like rows, {}. If they are rows, delete the quote that starts it.")
        return False

    def _in_other_dialect(self, first_reading: list[str] | None) -> list[str]:
        """Read a record again as Spark writes CSV, with backslashes, or as much TSV is written, with no quoting."""
        dialects = [_BACKSLASHES] if '\\"' in "".join(self.lines.taken) and self.dialect is not _UNQUOTED else []
        dialects += [_UNQUOTED] if self.header.delimiter == "\t" else []
        for dialect in (*dialects, _SPREADSHEET):
            cells = self._read_again(dialect)
            if cells is not None and self._fits(cells):
                self.dialect = dialect
                return cells
        if first_reading is None:
            raise UserError(
                f"{self._where()} has a quote that is not closed at the end of its cell. Double each quote in a "
                "text, and put quotes round that text."
            )
        return first_reading

    def _read_again(self, dialect: dict[str, Any]) -> list[str] | None:
        self.lines.restart_record()
        return _next_cells(csv.reader(self.lines, delimiter=self.header.delimiter, **dialect))

    def _note(self, warning: str) -> None:
        self.noted.setdefault(warning, [self.lines.finished + 1, 0])[1] += 1

    def _where(self) -> str:
        return f"Line {self.lines.finished + 1} of {self.file}, which starts {self.lines.taken[0].rstrip()[:40]!r},"

    def _misfit(self, cells: list[str], where: str) -> UserError:
        return UserError(
            f"{where} has {len(cells)} cells where the header has {self.width}. Put quotes round each text that holds "
            "the delimiter or a line break, add a delimiter for each missing cell, or delete the line if it is no row."
        )


def _are_alike(cells: Sequence[str]) -> bool:
    """Whether cells differ only in their numbers, or are codes of one length, as ids and times are."""
    shapes = {re.sub(r"\d+", "0", cell.strip()) for cell in cells}
    is_codes = len(set(map(len, cells))) == 1 and all(re.fullmatch(r"[\w-]{5,}", cell, re.ASCII) for cell in cells)
    return "0" in "".join(shapes) and (len(shapes) == 1 or is_codes)


def _below(header: Row, lines: Iterator[str]) -> Iterator[str]:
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


def _next_cells(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader)
    except csv.Error:
        return None


class _Lines:
    """Lines for a CSV reader, which can go back to the start of a record."""

    def __init__(self, lines: Iterable[str], finished: int = 0) -> None:
        # Before Python 3.11, the reader refuses NUL. Each of several joined files may start with a byte-order mark.
        self._lines = (line.replace("\0", " ").removeprefix("\ufeff") for line in lines)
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
