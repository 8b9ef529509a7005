"""Files as a DataFrame. Spark fetches their bytes, so any Hadoop path works, and a task runs the format's reader."""

import functools
import io
import itertools
import operator
import pickle
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import as_pattern, open_folder
from ddmafs_spark.io.inputs.contents import (
    check_agreement,
    common_schema,
    conformed,
    partition_fields,
    schemas_by_file,
    with_partitions,
)
from ddmafs_spark.io.inputs.decoding import UTF_8, first_lines, unpacked
from ddmafs_spark.io.inputs.files import FILES, LINES, read_documents, read_file, read_text, shared_depth
from ddmafs_spark.io.inputs.reading import Piece, Reading

# Hadoop has no codec for these, or one that fails on a large window.
_PYTHON_CODECS = (".zst", ".xz")
# A file that is fetched whole is one cell, which is copied a few times. The task opens a larger one by itself.
LARGEST_FETCHED = 512 * 2**20
_HEAD_LINES = 200
_HEAD_BYTES = 2**18


def file_name(uri: str) -> str:
    """A file as messages name it, from a URI that Spark gave."""
    return re.sub("^file:/+", "/", re.sub(r"^(\w+):///", r"\1:/", unquote(uri)))


@dataclass(frozen=True)
class Files:
    """The files of an input.

    Attributes:
        patterns: what Spark's readers are given.
        way: how a task gets their bytes. `stored`: each file as it is stored. `whole`: each file's lines, unpacked
            and in order. `split`: any run of a file's lines, so that several tasks share a large file.
    """

    spark: SparkSession
    patterns: list[str]
    names: tuple[str, ...]
    encoding: str
    way: str = "whole"

    def only(self, *names: str) -> "Files":
        """Some of the files."""
        return replace(self, patterns=[as_pattern(with_scheme(name, self.patterns[0])) for name in names], names=names)

    def for_format(self, found: str) -> "Files":
        """Choose the way that spreads the work best."""
        if found in ("zip", "xlsx", "car", "parquet") or any(name.endswith(_PYTHON_CODECS) for name in self.names):
            return replace(self, way="stored")
        return replace(self, way="split" if found in ("json", "lines") and self.encoding == UTF_8 else "whole")

    def fetched(self, is_one_piece: bool = False) -> DataFrame:
        """Rows of `file`, `start` and `data`. Lines give a file's bytes back when they are joined with line feeds."""
        load = functools.partial(self.spark.read.load, self.patterns, recursiveFileLookup=True)
        place = F.col("_metadata.file_path").alias("file"), F.col("_metadata.file_block_start").alias("start")
        if self.way == "stored":
            stored = load(format="binaryFile")
            small = stored.where(F.col("length") <= LARGEST_FETCHED).select(*place, F.col("content").alias("data"))
            return small.union(stored.where(F.col("length") > LARGEST_FETCHED).select(*place, F.lit(None)))
        # In these encodings a line feed is more than one byte, so Spark cannot find the lines.
        is_wide = self.encoding.startswith(("utf-16", "utf-32"))
        lines = load(format="text", wholetext=is_one_piece or is_wide, lineSep="\n")
        return lines.select(*place, F.col("value").cast("binary").alias("data"))

    def in_order(self) -> DataFrame:
        """What is fetched, with each file in one task if it must be."""
        if self.way != "whole":
            return self.fetched()
        numbered = self.fetched().withColumn("line", F.monotonically_increasing_id())
        return numbered.repartition("file").sortWithinPartitions("file", "start", "line").drop("line")

    def first_lines(self, name: str) -> list[str]:
        """The start of one of the files."""
        one = self.only(name).for_format("csv")
        starts = one.fetched().where(F.col("start") == 0).limit(_HEAD_LINES)
        if one.way == "stored":
            starts = starts.mapInArrow(_stored_heads, "data binary")
        rows = starts.select(F.substring("data", 1, _HEAD_BYTES)).collect()
        return first_lines([b"\n".join(row[0] for row in rows)], self.encoding, name)

    def chunks(self, name: str) -> list[bytes]:
        """The whole of a small file."""
        return [bytes(self.spark.read.load(self.only(name).patterns, "binaryFile").collect()[0]["content"])]


def with_scheme(name: str, like: str) -> str:
    """Undo what `file_name` did to the scheme."""
    return "file:" + name if name.startswith("/") and like.startswith("file:") else name


def read_files(files: Files, reading: Reading) -> DataFrame:
    """The columns of all the files. A first pass finds them, and adds to the reading's warnings."""
    files = files.for_format(reading.format)
    if reading.format == "files":
        return _documents(files)
    if reading.format == "lines":
        return _rows(files, replace(reading, schema=LINES), [])
    described = _described(files, reading)
    if None in described:
        files = replace(files, way="whole")
        described = _described(files, reading)
    schemas = schemas_by_file(piece for pieces, _ in described for piece in pieces)
    common = common_schema(schemas, reading.source)
    for _, own in described:
        reading.warnings += own.warnings
        reading.inner_formats |= own.inner_formats
    reading.warnings += check_agreement(schemas, common, reading.source)
    return _rows(files, replace(reading, schema=common), partition_fields(files.names, reading.format))


def _described(files: Files, reading: Reading) -> list[Any]:
    """From each task, its files' schemas and its own reading. None says that JSON cannot be read line by line."""
    found = files.in_order().mapInArrow(functools.partial(_describe, files.way, reading), "found binary")
    return [pickle.loads(row[0]) for row in found.collect()]


def _describe(way: str, reading: Reading, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    found: Any = None
    try:
        schemas = schemas_by_file((file, table.schema) for file, table in _pieces(way, reading, batches))
        found = list(schemas.items()), reading
    except UserError:
        # Only a reading of the whole file can tell an indented one from a faulty one, and name the line.
        if way != "split":
            raise
        for _ in batches:
            pass
    yield pa.record_batch([[pickle.dumps(found)]], names=["found"])


def _rows(files: Files, reading: Reading, partitions: list[pa.Field]) -> DataFrame:
    """Columns that hold no value do not pass through Python."""
    schema = with_partitions(reading.schema, partitions)
    filled = pa.schema([field for field in schema if not pa.types.is_null(field.type)] or [schema.field(0)])
    parse = functools.partial(_parse, files.way, reading, filled, partitions)
    frame = files.in_order().mapInArrow(parse, from_arrow_schema(filled, prefer_timestamp_ntz=True))
    return frame.select("*", *(F.lit(None).alias(name) for name in schema.names if name not in filled.names))


def _parse(
    way: str, reading: Reading, schema: pa.Schema, partitions: list[pa.Field], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for file, table in _pieces(way, reading, batches):
        yield from conformed(file, table, schema, partitions).to_batches()


def _pieces(way: str, reading: Reading, batches: Iterable[pa.RecordBatch]) -> Iterator[Piece]:
    if way == "stored":
        for file, stream in _streams(batches):
            yield from read_file(file, stream, reading)
        return
    for file, runs in itertools.groupby(_runs(batches), key=operator.itemgetter(0)):
        chunks = (run if number == 0 else b"\n" + run for number, (_, run) in enumerate(runs))
        yield from read_text(file, chunks, reading, is_whole=way == "whole")


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, bytes]]:
    """Join the lines that follow each other in one file."""
    for batch in batches:
        runs, data = pc.run_end_encode(batch.column("file")), batch.column("data").to_pylist()
        bounds = itertools.pairwise([0, *runs.run_ends.to_pylist()])
        for file, (start, end) in zip(runs.values.to_pylist(), bounds, strict=True):
            yield file_name(file), b"\n".join(data[start:end])


def _streams(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, IO[bytes]]]:
    for batch in batches:
        for uri, data in zip(batch.column("file").to_pylist(), batch.column("data"), strict=True):
            file = file_name(uri)
            with pa.BufferReader(data.as_buffer()) if data.is_valid else _opened(file) as stream:
                yield file, io.BufferedReader(stream)


def _opened(file: str) -> Any:
    try:
        folder: Any = open_folder(posixpath.dirname(file), None)
        return folder.files.open_input_file(posixpath.join(folder.path, posixpath.basename(file)))
    except OSError as error:
        raise UserError(
            f"{file} is over {LARGEST_FETCHED >> 20} MiB, so a task has to open it without Hadoop, and cannot "
            f"({' '.join(str(error).split())}). Copy it to a Volume or a mounted path, or unpack it."
        ) from error


def _stored_heads(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for file, stream in _streams(batches):
        yield pa.record_batch([[next(unpacked(stream, file), b"")]], names=["data"])


def _documents(files: Files) -> DataFrame:
    depth = shared_depth(files.names)
    parse = functools.partial(_parse_documents, files.way, depth, files.encoding)
    texts = files.fetched(is_one_piece=True).mapInArrow(parse, from_arrow_schema(FILES))
    # Spark gives no row for an empty file.
    listed = pa.concat_tables(read_documents(((name, ()) for name in files.names), depth, UTF_8)).drop_columns(["text"])
    return files.spark.createDataFrame(listed.to_pandas()).join(texts.drop("folder"), "id", "left")


def _parse_documents(
    way: str, depth: int, encoding: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    if way == "stored":
        documents: Iterable[tuple[str, Iterable[bytes]]] = (
            (file, unpacked(one, file)) for file, one in _streams(batches)
        )
    else:
        documents = ((file, [data]) for file, data in _runs(batches))
    for table in read_documents(documents, depth, encoding):
        yield from table.to_batches()
