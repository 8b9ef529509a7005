"""One reader for each format, from a file's bytes to Arrow tables. They run in process, or in a Spark task."""

import io
import itertools
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.bluesky import read_repository
from ddmafs_spark.io.inputs.csv_records import read_csv
from ddmafs_spark.io.inputs.decoding import UTF_8, decode_chunks, first_lines, split_lines, unpacked
from ddmafs_spark.io.inputs.formats import FORMATS, Chosen, choose, extension, is_hidden
from ddmafs_spark.io.inputs.json_columns import json_tables
from ddmafs_spark.io.inputs.json_layouts import documents
from ddmafs_spark.io.inputs.json_records import read_objects
from ddmafs_spark.io.inputs.reading import Piece, Reading, batched
from ddmafs_spark.io.inputs.sheets import read_workbook
from ddmafs_spark.io.inputs.twitter import may_hold_tweets
from ddmafs_spark.io.inputs.values import plain_table
from ddmafs_spark.io.inputs.x_archive import LongPosts

LINES = pa.schema([("text", pa.string())])
FILES = pa.schema([("id", pa.string()), ("folder", pa.string()), ("text", pa.string())])
# One task reads a whole archive. These bound its time, and what an archive made to fill the memory can do.
MOST_MEMBERS = 200_000
MOST_UNPACKED_BYTES = 4 * 2**30

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]

_BLANKS = " \t\r\n\ufeff"


def read_chosen(chosen: Chosen, reading: Reading, opened: Opener) -> Iterator[Piece]:
    """The rows of the files that were chosen from a folder or an archive."""
    chunks = partial(_chunks, opened)
    if chosen.format == "files":
        texts = ((file, chunks(file)) for file in chosen.files)
        tables = read_documents(texts, shared_depth(chosen.files), reading.source.encoding)
        yield from zip(itertools.repeat(reading.source.path), tables)
        return
    reading = replace(reading, format=chosen.format, long_posts=read_long_posts(chosen.long_posts, chunks))
    for file in chosen.files:
        with opened(file) as stream:
            yield from read_file(file, stream, reading)


def _chunks(opened: Opener, file: str) -> Iterator[bytes]:
    """A file's content in pieces, unpacked."""
    with opened(file) as stream:
        yield from unpacked(stream, file)


def start_of(opened: Opener, encoding: str, file: str) -> list[str]:
    """A file's first lines."""
    return first_lines(_chunks(opened, file), encoding, file)


def read_file(file: str, stream: IO[bytes], reading: Reading) -> Iterator[Piece]:
    """The rows of a file in any format but `files`. `stream` has its bytes as they are stored, and can seek."""
    match reading.format:
        case "zip":
            return _read_archive(file, stream, reading)
        case "xlsx":
            return read_workbook(file, stream, reading)
        case "car":
            return zip(itertools.repeat(file), json_tables(read_repository(file, stream), reading))
        case "parquet":
            return zip(itertools.repeat(file), _read_parquet(file, stream, reading))
    return read_text(file, unpacked(stream, file), reading)


def read_text(file: str, chunks: Iterable[bytes], reading: Reading, is_whole: bool = True) -> Iterator[Piece]:
    """The rows of unpacked JSON, CSV or lines. Without `is_whole`, the bytes are some of a file's lines."""
    lines = split_lines(decode_chunks(chunks, reading.source.encoding, file))
    if reading.format == "json":
        objects = map(reading.long_posts.completed, read_objects(file, lines, is_whole))
        tables = json_tables(documents(file, objects, reading.source.text_col, is_whole), reading)
    elif reading.format == "lines":
        texts = filter(None, (line.strip(_BLANKS) for line in lines))
        tables = (pa.table([some], schema=LINES) for some in itertools.chain([[]], batched(texts)))
    else:
        tables = read_csv(file, lines, reading)
    return zip(itertools.repeat(file), tables)


def read_long_posts(files: Iterable[str], chunks: Callable[[str], Iterable[bytes]]) -> LongPosts:
    """The notes in an archive of X. `chunks` gives a file's bytes."""
    lines = ((file, split_lines(decode_chunks(chunks(file), UTF_8, file))) for file in files)
    return LongPosts(itertools.chain.from_iterable(itertools.starmap(read_objects, lines)))


def shared_depth(files: Sequence[str]) -> int:
    """How many names lead to the folder that holds all the files."""
    return len(posixpath.commonprefix([file.split("/")[:-1] for file in files]))


def read_documents(files: Iterable[tuple[str, Iterable[bytes]]], depth: int, encoding: str) -> Iterator[pa.Table]:
    """For each file: its path below `depth` as `id`, its `folder` there, and its `text`."""

    def row(file: str, chunks: Iterable[bytes]) -> tuple[str, str, str | None]:
        name = "/".join(file.split("/")[depth:])
        return name, posixpath.dirname(name), "".join(decode_chunks(chunks, encoding, file)).strip(_BLANKS) or None

    for rows in batched(itertools.starmap(row, files), 500):
        yield pa.table(list(zip(*rows, strict=True)), schema=FILES)


def _read_parquet(file: str, stream: IO[bytes], reading: Reading) -> Iterator[pa.Table]:
    try:
        stored = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
        names = stored.schema_arrow.names
        table = stored.read([one.name for one in stored.schema_arrow if reading.uses(one.name) or may_hold_tweets(one)])
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"{file} is damaged or is not Parquet ({' '.join(str(error).split())[:200]}). Export it again, or name its "
            "format with --input-format."
        ) from error
    table = plain_table(table.replace_schema_metadata(stored.schema_arrow.metadata))
    unread = [name for name in names if name not in table.column_names]
    names += [name for name in table.column_names if name not in names]
    columns = [pa.nulls(stored.metadata.num_rows) if name in unread else table[name] for name in names]
    yield pa.table(columns, names=reading.distinct(names, file))


def _read_archive(file: str, stream: IO[bytes], reading: Reading) -> Iterator[Piece]:
    """Read a zip file as the folder that it would unpack to, or as its only file."""
    try:
        with zipfile.ZipFile(stream) as archive:
            yield from _read_members(file, archive, reading)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{file} is damaged or is no zip file ({error}). Fetch it again.") from error
    except RuntimeError as error:
        raise UserError(
            f"{file} has a password, or a compression that Python lacks. Unpack it, and give the folder."
        ) from error


def _read_members(file: str, archive: zipfile.ZipFile, reading: Reading) -> Iterator[Piece]:
    def is_shown(one: zipfile.ZipInfo) -> bool:
        return not (one.is_dir() or any(is_hidden(name) for name in one.filename.removeprefix("./").split("/")))

    def opened(name: str) -> IO[bytes]:
        # Seeking back in a member would unpack it again.
        is_sought = FORMATS.get(extension(name)) in ("parquet", "xlsx", "car")
        return io.BytesIO(archive.read(members[name])) if is_sought else archive.open(members[name])

    source, shown = replace(reading.source, path=file), list(filter(is_shown, archive.infolist()))
    members = {f"{file}/{one.filename}": one for one in shown}
    if not 0 < len(shown) <= MOST_MEMBERS or len(members) < len(shown):
        raise UserError(
            f"{file} holds {len(shown):,} files to read, and an archive must hold 1 to {MOST_MEMBERS:,}, each under a "
            "name of its own. Unpack it, and give the folder."
        )
    kind = "file" if len(members) == 1 else "folder"
    chosen = choose(sorted(members), source, kind, partial(start_of, opened, source.encoding))
    size = sum(members[name].file_size for name in chosen.files)
    is_nested = chosen.format == "zip" or any(not name.lower().endswith(extension(name)) for name in chosen.files)
    if size > MOST_UNPACKED_BYTES or is_nested:
        cause = (
            "holds files that are packed again"
            if is_nested
            else f"unpacks to {size >> 20:,} MiB, over the limit of {MOST_UNPACKED_BYTES >> 30} GiB"
        )
        raise UserError(f"{file} {cause}. Unpack it, and give the folder.")
    reading.warnings.extend(chosen.warnings)
    reading.inner_formats.add(chosen.format)
    yield from read_chosen(chosen, reading, opened)
