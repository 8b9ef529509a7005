"""Hand each file to a Python parser on an executor, as a stream of lines.

Spark fetches and decompresses the bytes, so any Hadoop path works, and no file need fit in memory.
"""

import io
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from ddmafs_spark.io.inputs.decoding import decode_chunks

# Takes a file's name and its lines, with their ends. Gives a sequence of strings or None for each row.
Parser = Callable[[str, Iterator[str]], Iterable[Any]]

_BATCH_ROWS = 5_000
# Enough for a header under some title rows.
_HEAD_LINES = 200
_HEAD_BYTES = 2**18


def read_text(spark: SparkSession, pattern: str, **options: Any) -> DataFrame:
    """Spark's text source, whose `value` holds a line's bytes unchecked."""
    return spark.read.load(pattern, "text", recursiveFileLookup=True, **options)


def file_name() -> Column:
    """The decoded URI of the file that a row is from."""
    return F.url_decode(F.replace(F.col("_metadata.file_path"), F.lit("+"), F.lit("%2B")))


def parsed(spark: SparkSession, pattern: str, encoding: str, parse: Parser, names: list[str]) -> DataFrame:
    """The rows that `parse` finds in each file, as string columns. Values are trimmed, and blank ones are null."""

    def parse_files(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for file, pieces in itertools.groupby(_pieces(batches), key=operator.itemgetter(0)):
            chunks = (piece if number == 0 else b"\n" + piece for number, (_, piece) in enumerate(pieces))
            rows = iter(parse(file, split_lines(decode_chunks(chunks, encoding, file))))
            while some := list(itertools.islice(rows, _BATCH_ROWS)):
                yield pa.record_batch([_tidy(column) for column in zip(*some, strict=True)], names=names)

    lines = _raw_lines(spark, pattern, encoding).withColumn("line", F.monotonically_increasing_id())
    in_order = lines.repartition("file").sortWithinPartitions("file", "start", "line").select("file", "data")
    return in_order.mapInArrow(parse_files, StructType([StructField(name, StringType()) for name in names]))


def head(spark: SparkSession, pattern: str, encoding: str) -> tuple[str, list[str]] | None:
    """The name and the first lines of one of the files, unless all are empty."""
    starts = _raw_lines(spark, pattern, encoding).where(F.col("start") == 0)
    rows = starts.select("file", F.substring("data", 1, _HEAD_BYTES)).limit(_HEAD_LINES).collect()
    if not rows:
        return None
    file = unquote(rows[0][0])
    data = b"\n".join(row[1] for row in rows if row[0] == rows[0][0])[:_HEAD_BYTES]
    return file, list(split_lines(decode_chunks([data], encoding, file, is_whole=False)))


def split_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Cut text into lines that end in LF, CRLF or CR, wherever the chunks end."""
    unfinished = ""
    for chunk in chunks:
        lines = io.StringIO(unfinished + chunk, newline="").readlines()
        unfinished = lines.pop() if lines else ""
        yield from lines
    if unfinished:
        yield unfinished


def _raw_lines(spark: SparkSession, pattern: str, encoding: str) -> DataFrame:
    """Pieces that give each file's bytes back when they are joined with line feeds."""
    # In these encodings a line feed is more than one byte, so Spark cannot find the lines.
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    return read_text(spark, pattern, wholetext=is_wide, lineSep="\n").select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("start"),
        F.col("value").cast("binary").alias("data"),
    )


def _pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, bytes]]:
    for batch in batches:
        runs = pc.run_end_encode(batch.column("file"))
        data = batch.column("data").to_pylist()
        bounds = itertools.pairwise([0, *runs.run_ends.to_pylist()])
        for file, (start, end) in zip(runs.values.to_pylist(), bounds, strict=True):
            yield unquote(file), b"\n".join(data[start:end])


def _tidy(values: tuple[str | None, ...]) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(pa.array(values, pa.string()))
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
