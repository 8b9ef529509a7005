"""Tables as .csv and .xlsx files in which a spreadsheet takes no text for a formula."""

import codecs
import datetime as dt
import json
import logging
import math
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ddmafs_spark.errors import UserError

log = logging.getLogger(__name__)

# Excel's limits. One row is the header.
MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
# A spreadsheet keeps 15 digits of a number.
_LONG_NUMBER = r"^-?[0-9]{16,}$"
# Apostrophes that are there already count, so that `unguarded` gives back the very same text.
_FORMULA = r"'*[=+\-@\t\r]"
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_FIRST_YEAR = 1900
_WIDTHS, _MEASURED_ROWS = (9, 60), 200


def write_sheet(parts: Iterable[pa.Table], path: str | os.PathLike[str], title: str) -> None:
    """Write one or more tables with the same columns as one file, whole or not at all."""
    target = Path(path).expanduser()
    is_excel = check_target(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    flat = (pa.table([_flat(column) for column in part.columns], part.column_names) for part in parts)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                _write_xlsx(flat, file, title) if is_excel else _write_csv(flat, file)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path} cannot be written ({error.strerror}). Check the path, and close the file.") from error


def check_target(path: str | os.PathLike[str], n_rows: int = 0) -> bool:
    """Refuse a file that cannot be written or cannot hold the rows. Return whether it is a workbook."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise UserError(f"The file to export to must end in .csv or .xlsx, but is {os.fspath(path)!r}.")
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", os.fspath(path)):
        raise UserError(f"The file to export to must be on this machine or on a mounted volume, but is {path}.")
    if suffix == ".xlsx" and n_rows > MOST_ROWS:
        raise UserError(f"There are {n_rows:,} rows, and a sheet holds {MOST_ROWS:,}. Export to a .csv file.")
    return suffix == ".xlsx"


def unguarded(text: str) -> str:
    """A cell's text without the apostrophe that a .csv file has before what looks like a formula."""
    return re.sub(f"^'(?={_FORMULA})", "", text)


def _flat(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Numbers, flags, times and text stay. Lists and records become JSON, and anything else its text."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _flat(column.cast(kind.value_type))
    if types.is_timestamp(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if types.is_floating(kind):
        # By way of text, or a float32's 0.9 would become 0.899999976.
        return column.cast(pa.string()).cast(pa.float64()) if types.is_float32(kind) else column
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_date(kind) or types.is_decimal(kind):
        return column
    if types.is_string(kind) or types.is_large_string(kind):
        return column.cast(pa.string())
    return pa.array([None if value is None else _spelled(value) for value in column.to_pylist()], pa.string())


def _spelled(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelled)
    return value.hex() if isinstance(value, bytes) else str(value)


def _write_csv(parts: Iterable[pa.Table], file: BinaryIO) -> None:
    # Without the mark, Excel reads UTF-8 as the system's old code page.
    file.write(codecs.BOM_UTF8)
    rounded: dict[str, None] = {}
    for number, part in enumerate(parts):
        names = _guarded(pa.array(part.column_names)).to_pylist()
        guarded = pa.table([_guarded(column) for column in part.columns], names)
        pyarrow.csv.write_csv(guarded, file, pyarrow.csv.WriteOptions(include_header=number == 0))
        rounded |= {name: None for name, column in zip(names, part.columns, strict=True) if _has_long_numbers(column)}
    if rounded:
        log.warning(
            "The file has every digit of %s, but a spreadsheet rounds such long numbers when it opens a .csv file. "
            "For a spreadsheet, export to .xlsx.",
            ", ".join(rounded),
        )


def _guarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(column.type):
        return column
    # A negative id is no formula, and must still join.
    is_safe = pc.match_substring_regex(column, r"^-[0-9]+$")
    return pc.if_else(is_safe, column, pc.replace_substring_regex(column, f"^({_FORMULA})", r"'\1"))


def _has_long_numbers(column: pa.ChunkedArray) -> bool:
    if not (pa.types.is_string(column.type) or pa.types.is_integer(column.type) or pa.types.is_decimal(column.type)):
        return False
    return bool(pc.any(pc.match_substring_regex(column.cast(pa.string()), _LONG_NUMBER)).as_py())


def _write_xlsx(parts: Iterable[pa.Table], file: BinaryIO, title: str) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    try:
        for number, part in enumerate(parts):
            columns = [_for_xlsx(name, column) for name, column in zip(part.column_names, part.columns, strict=True)]
            if number == 0:
                _lay_out(sheet, part)
                header = [_text_cell(sheet, name) for name in _for_xlsx("", pa.array(part.column_names)).to_pylist()]
                for cell in header:
                    cell.font = Font(bold=True)
                sheet.append(header)
            for row in _rows(pa.table(columns, part.column_names)):
                sheet.append([_cell(sheet, value) for value in row])
    finally:
        # Saving is also what removes the library's temporary file.
        book.save(file)


def _for_xlsx(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(column.type):
        return column.cast(pa.string()) if _has_long_numbers(column) else column
    if (longest := pc.max(pc.utf8_length(column)).as_py() or 0) > MOST_CHARACTERS:
        raise UserError(
            f"The column {name!r} has a text of {longest:,} characters, and a cell holds {MOST_CHARACTERS:,}. "
            "Export to a .csv file."
        )
    return pc.replace_substring_regex(column, _NOT_IN_XML, " ")


def _lay_out(sheet: Any, part: pa.Table) -> None:
    from openpyxl.utils import get_column_letter

    if part.num_columns > MOST_COLUMNS:
        raise UserError(f"There are {part.num_columns:,} columns, and a sheet holds {MOST_COLUMNS:,}. Export to .csv.")
    sheet.freeze_panes = "A2"
    for number, (name, values) in enumerate(part.slice(0, _MEASURED_ROWS).to_pydict().items(), 1):
        shown = [str(value) for value in values if value is not None and not isinstance(value, float)]
        width = max(map(len, [name, *shown])) + 2
        sheet.column_dimensions[get_column_letter(number)].width = min(max(width, _WIDTHS[0]), _WIDTHS[1])


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _cell(sheet: Any, value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        value = None if math.isnan(value) else str(value)
    if isinstance(value, dt.date) and value.year < _FIRST_YEAR:
        value = value.isoformat()
    return _text_cell(sheet, value) if isinstance(value, str) and value and not value[0].isalpha() else value


def _text_cell(sheet: Any, text: str) -> Any:
    """A cell that is text now, and stays text when someone edits it."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, text)
    cell.data_type, cell.quotePrefix = "s", True
    return cell
