"""CSV and TSV files as a DataFrame.

Spark's own reader cannot skip a title, binds columns by position, and pads or cuts ragged rows in silence.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence

from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.csv_records import HEADER_LINES, Header, find_header, read_records
from ddmafs_spark.io.inputs.locate import Place, partition_values
from ddmafs_spark.io.inputs.names import simplified
from ddmafs_spark.io.inputs.streams import head, parsed

_DELIMITERS = ",;\t|"


def read_csv(spark: SparkSession, place: Place, source: Source) -> DataFrame:
    """Every column is a string. Each file has its own header, and its columns are matched by name."""
    start = head(spark, place.target, source.encoding)
    if start is None or not "".join(start[1]).strip():
        raise UserError(f"{source.path} is empty. Export it again.")
    file, lines = start
    names = _distinct([*_header(lines, source, file).names, *partition_values(file)])
    return parsed(spark, place.target, source.encoding, functools.partial(_rows, source, names), names)


def _header(lines: Sequence[str], source: Source, file: str) -> Header:
    text_names = [source.text_col.strip("`"), *(["full_text"] if source.text_col == "text" else [])]
    header = find_header(lines, text_names, source.delimiter or _DELIMITERS, file)
    if list(map(simplified, header.names)).count(simplified(text_names[0])) > 1:
        raise UserError(f"{file} has more than one column {text_names[0]!r}. Rename all but the one to cluster.")
    return header


def _distinct(names: Sequence[str]) -> list[str]:
    """Name the columns that have no name, or an earlier column's, by their position, as Spark does."""
    keys = list(map(simplified, names))
    return [name if name and keys.index(keys[at]) == at else f"_c{at}" for at, name in enumerate(names)]


def _rows(source: Source, names: list[str], file: str, lines: Iterator[str]) -> Iterator[Sequence[str | None]]:
    top = list(itertools.islice(lines, HEADER_LINES))
    if len(top) < HEADER_LINES and not "".join(top).strip():
        return iter(())
    header, constants = _header(top, source, file), partition_values(file)
    records = read_records(itertools.chain(top, lines), header, file)
    own = _distinct([*header.names, *constants])
    if own == names and not constants:
        return records
    position = {simplified(name): at for at, name in enumerate(own)}
    picks, rest = [position.get(simplified(name), -1) for name in names], [*constants.values(), None]
    return ([row[at] for at in picks] for row in ([*cells, *rest] for cells in records))
