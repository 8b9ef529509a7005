"""Reading topics' names back from an exported sheet, or from one made by hand."""

import logging
import os
import re
from collections.abc import Mapping

import pyarrow as pa

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import read_columns
from ddmafs_spark.io.inputs.csv_header import NoHeader
from ddmafs_spark.io.sheets import unguarded

log = logging.getLogger(__name__)

_ID_COLUMNS, _NAME_COLUMNS = ("topic", "cluster"), ("new_name", "name")
_NEEDS = "needs the columns topic and new_name, as `ddmafs export` writes them"
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,.' ][0-9]{3})+")


def read_names(path: str | os.PathLike[str], labels: Mapping[int, str]) -> dict[int, str]:
    """The name for each topic that the file names. `labels` are those of the model's topics now, by id.

    Names stand in the column new_name. If that is empty, the labels that differ from the model's are the names.
    """
    file = os.fspath(path)
    rows = _rows(file)
    named = [(topic, name) for topic, name, _ in rows if name]
    relabelled = [(topic, label) for topic, _, label in rows if label and label != _tidy(labels.get(_id(topic), ""))]
    if not named and not relabelled:
        raise UserError(f"{file} has no new name. Write the names in its column new_name, and save it.")
    taken = {topic for topic, _ in named}
    if named and (passed := [topic for topic, _ in relabelled if topic not in taken]):
        log.warning(
            "Only new_name was taken from %s. Its column label differs from the model's for %s other topic(s), "
            "such as %s.",
            *(file, len(passed), passed[0]),
        )
    return _by_id(named or relabelled, labels, file)


def _rows(file: str) -> list[tuple[str, str, str]]:
    """Each row's topic, name and label."""
    table = _table(file)
    columns = {re.sub(r"\W+", "_", name.strip().lower()): table[name] for name in table.column_names}

    def cells(*names: str) -> list[str]:
        column = next((columns[name].to_pylist() for name in names if name in columns), [None] * len(table))
        return [_tidy(unguarded("" if cell is None else str(cell))) for cell in column]

    if not columns.keys() & {*_NAME_COLUMNS, "label"}:
        raise UserError(f"{file} {_NEEDS}, but has: {', '.join(table.column_names)}.")
    return list(zip(cells(*_ID_COLUMNS), cells(*_NAME_COLUMNS), cells("label"), strict=True))


def _table(file: str) -> pa.Table:
    for column in _ID_COLUMNS:
        try:
            return read_columns(Source(path=file, text_col=column))
        except NoHeader:
            continue
        except UserError as error:
            # The readers' cures name flags that only an input of texts has.
            cause, *cure = re.split(r"\. [A-Z][^.]* --[a-z]", str(error), maxsplit=1)
            raise UserError(f"{cause}. Save it as .xlsx or as CSV UTF-8." if cure else cause) from error
    raise UserError(f"{file} {_NEEDS}, but no row of it names a column topic.")


def _by_id(pairs: list[tuple[str, str]], labels: Mapping[int, str], file: str) -> dict[int, str]:
    names: dict[int, str] = {}
    for topic, name in pairs:
        if re.fullmatch(r"[1-9][0-9]{0,2}[.,]000", topic):
            raise UserError(f"In {file}, topic {topic} could be two numbers. Give that column a plain number format.")
        if (number := _id(topic)) not in labels:
            raise UserError(
                f"{file} gives the name {name!r} to topic {topic!r}, which the model does not have. "
                "Delete that row, or export this model's topics again."
            )
        if names.setdefault(number, name) != name:
            raise UserError(f"{file} gives topic {number} two names: {names[number]!r} and {name!r}. Keep one.")
    return names


def _id(cell: str) -> int:
    """A whole number as a spreadsheet may save it, such as 7.0, 7,00 or 1,204; or else -1."""
    try:
        number = float(re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell.replace(",", "."))
    except ValueError:
        return -1
    return int(number) if number.is_integer() else -1


def _tidy(text: str) -> str:
    return " ".join(text.split())
