"""Bytes to text, strictly. Spark's readers put U+FFFD for what they cannot decode, and lack the Windows code pages."""

import codecs
from collections.abc import Iterable, Iterator

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs.failures import refusal

UTF_8 = "utf-8"

_BYTE_ORDER_MARK = "\ufeff"
# ASCII in UTF-16 is valid UTF-8, with a NUL beside each letter.
_WIDE = r"\x00[^\x00]\x00[^\x00]\x00"
_CURE = (
    "Name its encoding with --encoding, such as windows-1252 (Excel's CSV in Western Europe and the Americas) "
    "or utf-16 (Excel's Unicode Text). If it is no text file, give --input-format."
)
_SHOWN_BYTES = 20


def decode_chunks(chunks: Iterable[bytes], encoding: str, name: str, is_whole: bool = True) -> Iterator[str]:
    """Decode a file that comes in pieces, or just its start."""
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for number, chunk in enumerate(chunks):
            text = decoder.decode(chunk)
            if number == 0 and "\0" in text[:2]:
                raise UserError(f"{name} is not {encoding} text: it starts with NUL bytes. {_CURE}")
            yield text.removeprefix(_BYTE_ORDER_MARK) if number == 0 else text
        yield decoder.decode(b"", final=is_whole)
    except UnicodeError as error:
        raise UserError(f"{name} is not {encoding} text{_whereabouts(error)}. {_CURE}") from None


def _whereabouts(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return f" ({error})"
    return f", at {repr(bytes(error.object[max(0, error.start - _SHOWN_BYTES) : error.end + _SHOWN_BYTES]))[1:]}"


def is_utf8(data: Column) -> Column:
    """Whether bytes are UTF-8 text. Casting checks nothing, but encoding again changes whatever was malformed."""
    text = data.cast("string")
    return (F.encode(text, "UTF-8") == data) & ~(text.contains("\0") & text.rlike(_WIDE))


def decoded(data: Column, encoding: str, name: Column) -> Column:
    """Decode each value of a binary column. `name` says where a value is from, for the message."""
    if encoding == UTF_8:
        refused = refusal(name, f" is not {UTF_8} text. {_CURE}")
        return F.when(~is_utf8(data), refused).otherwise(data.cast("string"))

    def decode(values: pd.Series, names: pd.Series) -> pd.Series:
        pairs = zip(values, names, strict=True)
        texts = [None if value is None else "".join(decode_chunks([value], encoding, name)) for value, name in pairs]
        return pd.Series(texts, dtype=object)

    return F.pandas_udf(decode, "string")(data, name)  # type: ignore[call-overload]
