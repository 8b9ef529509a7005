"""Tables as .csv and .xlsx files in which a spreadsheet takes no text for a formula."""

import codecs
import csv
import io
import json
import logging
import os
import re
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import SCHEME

log = logging.getLogger(__name__)

# Excel's limits. One row is the header.
MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
# A spreadsheet keeps 15 digits of a number.
_LONG_NUMBER = r"^-?[0-9]{16,}$"
# Apostrophes that are there already count, so that `unguarded` gives back the very same text.
_FORMULA = r"'*[=+\-@\t\r]"
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
# A sheet counts days from 30 December 1899, and counts them wrongly before March 1900.
_EPOCH_DAY, _FIRST_DAY = 25_569, 61
_DAY = 86_400_000_000
_SHEET = "xl/worksheets/sheet1.xml"
# Room for the size of the sheet, which is known last. Without it, a reader scans all the rows to open the file.
_DIMENSION_BYTES = 40
_WIDTHS, _MEASURED_ROWS = (9, 60), 200


def write_sheet(parts: Iterable[pa.Table], path: str | os.PathLike[str], title: str) -> None:
    """Write one or more tables with the same columns as one file, whole or not at all."""
    target = Path(path).expanduser().resolve()
    is_excel = check_target(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    flat = (pa.table([_flat(column) for column in part.columns], part.column_names) for part in parts)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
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
    if SCHEME.match(os.fspath(path)):
        raise UserError(f"The file to export to must be on this machine or on a mounted volume, but is {path}.")
    if suffix == ".xlsx" and n_rows > MOST_ROWS:
        raise UserError(f"There are {n_rows:,} rows, and a sheet holds {MOST_ROWS:,}. Export to a .csv file.")
    return suffix == ".xlsx"


def header_of(file: Path) -> list[str]:
    """The first row of a file that `write_sheet` may have written. Any other has none."""
    try:
        if file.suffix.lower() == ".csv":
            with file.open(encoding="utf-8-sig", newline="") as stream:
                return list(map(unguarded, next(csv.reader(stream))))
        from openpyxl import load_workbook

        with file.open("rb") as stream:
            (sheet,) = load_workbook(stream, read_only=True).worksheets
            return list(map(str, next(sheet.values)))
    except (OSError, ValueError, LookupError, SyntaxError, StopIteration, csv.Error, zipfile.BadZipFile):
        return []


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


def _write_xlsx(parts: Iterator[pa.Table], file: BinaryIO, title: str) -> None:
    """openpyxl makes the workbook and its header. It would take a call for each cell, so Arrow spells the rows."""
    from openpyxl.utils import get_column_letter

    first = next(parts)
    empty, styles = _empty_workbook(first, title)
    with zipfile.ZipFile(empty) as book, tempfile.TemporaryDirectory() as folder:
        head, views, tail = re.split(b"(?=<sheetViews|</sheetData)", book.read(_SHEET))
        with (sheet := Path(folder, "sheet")).open("wb") as xml:
            xml.write(head + b" " * _DIMENSION_BYTES + views)
            start = 2
            for batch in (batch for part in chain([first], parts) for batch in _for_sheet(part).to_batches(10_000)):
                xml.write(_rows(batch, start, styles))
                start += len(batch)
            xml.write(tail)
            xml.seek(len(head))
            xml.write(f'<dimension ref="A1:{get_column_letter(first.num_columns)}{start - 1}"/>'.encode())
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as whole:
            for name in book.namelist():
                whole.write(sheet, name) if name == _SHEET else whole.writestr(name, book.read(name))


def _empty_workbook(part: pa.Table, title: str) -> tuple[io.BytesIO, dict[str, str]]:
    """A workbook with the header alone, and the numbers of the styles that it has for other cells."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font

    book, data = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet(title)
    _lay_out(sheet, part)
    header = [WriteOnlyCell(sheet, name) for name in _for_xlsx("", pa.array(part.column_names)).to_pylist()]
    for cell in header:
        cell.data_type, cell.quotePrefix, cell.font = "s", True, Font(bold=True)
    text, day, time = (WriteOnlyCell(sheet) for _ in range(3))
    # With the prefix, a text stays text when someone edits it.
    text.quotePrefix, day.number_format, time.number_format = True, "yyyy-mm-dd", "yyyy-mm-dd h:mm:ss"
    styles = {"text": str(text.style_id), "day": str(day.style_id), "time": str(time.style_id)}
    sheet.append(header)
    book.save(data)
    return data, styles


def _for_sheet(part: pa.Table) -> pa.Table:
    return pa.table(list(map(_for_xlsx, part.column_names, part.columns)), part.column_names)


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


def _rows(batch: pa.RecordBatch, start: int, styles: Mapping[str, str]) -> bytes:
    """The XML of some rows, of which the first has the number `start`."""
    from openpyxl.utils import get_column_letter

    numbers = pa.array(np.arange(start, start + len(batch))).cast(pa.string())
    cells = (
        _join(f'<c r="{get_column_letter(at)}', numbers, '" ', _values(column, styles), "</c>").fill_null("")
        for at, column in enumerate(batch.columns, 1)
    )
    return "".join(_join('<row r="', numbers, '">', *cells, "</row>").to_pylist()).encode()


def _values(column: pa.Array, styles: Mapping[str, str]) -> pa.Array:
    """Each cell's XML, from its type to the end of its value. What a sheet has no number for becomes text."""
    kind, types = column.type, pa.types
    if types.is_string(kind):
        return _texts(column, styles)
    if types.is_boolean(kind):
        return _join('t="b"><v>', column.cast(pa.int8()).cast(pa.string()), "</v>")
    if types.is_temporal(kind):
        micros = column.cast(pa.timestamp("us")).cast(pa.int64()).cast(pa.float64(), safe=False)
        days = pc.add(pc.divide(micros, _DAY), _EPOCH_DAY)
        numbers = _join(
            's="', styles["day" if types.is_date(kind) else "time"], '"><v>', days.cast(pa.string()), "</v>"
        )
        return pc.if_else(pc.less(days, _FIRST_DAY), _texts(column.cast(pa.string()), styles), numbers)
    numbers = _join("><v>", written := column.cast(pa.string()), "</v>")
    if types.is_floating(kind) and not pc.all(pc.is_finite(column)).as_py():
        return pc.if_else(pc.is_finite(column), numbers, pc.if_else(pc.is_nan(column), None, _texts(written, styles)))
    return numbers


def _texts(texts: pa.Array, styles: Mapping[str, str]) -> pa.Array:
    style = pc.if_else(pc.match_substring_regex(texts, r"^\PL"), styles["text"], "0")
    for mark, escape in ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\r", "&#13;"):
        texts = pc.replace_substring(texts, mark, escape)
    return _join('s="', style, '" t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is>")


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
