"""From a file's bytes to its lines: unpacked, and decoded strictly."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from ddmafs_spark.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UTF_8 = "utf-8"
CODECS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Reddit's dumps need a window of 2 GiB, which is 16 times what zstd allows unless it is told.
    ".zst": lambda stream: zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: 31}),
}

_CHUNK_BYTES = 2**20
_BYTE_ORDER_MARK = "\ufeff"
# ASCII in UTF-16 is valid UTF-8, with a NUL beside each letter.
_WIDE = re.compile(r"\x00|.\x00|.{0,200}?\x00[^\x00]\x00[^\x00]\x00", re.DOTALL)
_CURE = (
    "Name its encoding with --encoding, such as windows-1252 (Excel's CSV in Western Europe and the Americas) "
    "or utf-16 (Excel's Unicode Text). If it is no text file, give --input-format."
)
_SHOWN_BYTES = 20
# How some files that are no text start, and the endings that they should have.
_SIGNATURES = {b"PK\3\4": ".xlsx or .zip", b"\x1f\x8b": ".gz", b"(\xb5/\xfd": ".zst", b"PAR1\x15": ".parquet"}


def unpacked(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """A file's content in pieces, decompressed as its name says."""
    codec = CODECS.get("." + name.rpartition(".")[2])
    content = codec(stream) if codec else stream
    try:
        while chunk := content.read(_CHUNK_BYTES):
            yield chunk
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        if not codec:
            raise
        raise UserError(
            f"{name} cannot be read ({error}). A compressed file is damaged, or is not what its name says. "
            "Fetch it again."
        ) from error


def decode_chunks(chunks: Iterable[bytes], encoding: str, name: str, is_whole: bool = True) -> Iterator[str]:
    """Decode a file that comes in pieces, or just its start."""
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for number, chunk in enumerate(chunks):
            if number == 0 and (ending := next((to for sign, to in _SIGNATURES.items() if chunk.startswith(sign)), "")):
                raise UserError(f"{name} is no text file, whatever its name says. Add {ending} to the name.")
            text = decoder.decode(chunk)
            if number == 0 and _WIDE.match(text):
                raise UserError(f"{name} is not {encoding} text: it starts with NUL bytes. {_CURE}")
            yield text.removeprefix(_BYTE_ORDER_MARK) if number == 0 else text
        yield decoder.decode(b"", final=is_whole)
    except UnicodeError as error:
        raise UserError(f"{name} is not {encoding} text{_whereabouts(error)}. {_CURE}") from None


def _whereabouts(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return f" ({error})"
    return f", at {repr(bytes(error.object[max(0, error.start - _SHOWN_BYTES) : error.end + _SHOWN_BYTES]))[1:]}"


def split_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Cut text into lines that end in LF, CRLF or CR, wherever the chunks end."""
    unfinished: list[str] = []
    for chunk in chunks:
        unfinished.append(chunk)
        if "\n" in chunk or "\r" in chunk:
            *lines, last = io.StringIO("".join(unfinished), newline="").readlines()
            unfinished = [last]
            yield from lines
    yield from io.StringIO("".join(unfinished), newline="")


def first_lines(chunks: Iterable[bytes], encoding: str, name: str) -> list[str]:
    """The lines in the first of a file's pieces."""
    return list(split_lines(decode_chunks([next(iter(chunks), b"")], encoding, name, is_whole=False)))
