"""Texts to terms, a batch at a time.

Arrow splits the texts on white space. Each distinct chunk is analysed once in Python, and array indexing
puts the results back in text order.
"""

import dataclasses
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.config.text import TextSettings, language_code
from ddmafs_spark.text.analyser import Status
from ddmafs_spark.text.lexicon import Lexicon
from ddmafs_spark.text.spelling import without_markup

SEPARATOR = "\x1f"

_STATUS_NAMES = [status.name.lower() for status in Status]
_LEXICON, _LEXICON_LOCK = Lexicon(), threading.Lock()


class Tokens(NamedTuple):
    """Per row: the terms in text order, the same words as people wrote them, and "ok" or why there are none."""

    terms: pa.ListArray
    forms: pa.ListArray
    status: pa.StringArray


@dataclass(frozen=True)
class Tokeniser:
    """Turns texts into terms. A text's terms depend on that text, its language and the settings alone."""

    settings: TextSettings

    def tokenise(self, texts: pa.Array, languages: pa.Array | None = None, tokens: pa.Array | None = None) -> Tokens:
        """Tokenise a batch.

        A row whose language is null or not known takes that of the settings. A row with ready `tokens` keeps
        them as they are. No term or form is empty or holds SEPARATOR.
        """
        found = self._from_texts(_as_array(texts, pa.string()), languages)
        if tokens is None or tokens.null_count == len(tokens):
            return found
        tokens = _as_array(tokens, pa.list_(pa.string()))
        rows = np.arange(len(tokens)) + len(tokens) * tokens.is_valid().to_numpy(zero_copy_only=False)
        return Tokens(*(pa.concat_arrays(both).take(rows) for both in zip(found, _from_ready(tokens), strict=True)))

    def _from_texts(self, texts: pa.Array, languages: pa.Array | None) -> Tokens:
        chunks = pc.ascii_split_whitespace(without_markup(texts.fill_null("")))
        starts = chunks.offsets.to_numpy()
        with _LEXICON_LOCK:
            _LEXICON.trim()
            rows = self._look_up(chunks, languages)
            terms, forms, chunk_status = _LEXICON.terms, _LEXICON.forms, _LEXICON.status
        words, ends = _word_positions(terms.offsets.to_numpy(), rows)
        offsets = pa.array(ends.take(starts), pa.int32())
        # Even an empty text has one chunk, the empty one, so no range is empty.
        status = np.maximum.reduceat(chunk_status.take(rows), starts[:-1])
        status[texts.is_null().to_numpy(zero_copy_only=False)] = Status.MISSING
        return Tokens(
            pa.ListArray.from_arrays(offsets, terms.values.take(words)),
            pa.ListArray.from_arrays(offsets, forms.values.take(words)),
            pa.array(_STATUS_NAMES).take(status),
        )

    def _look_up(self, chunks: pa.ListArray, languages: pa.Array | None) -> np.ndarray:
        """Return the lexicon's row for each chunk, in its text's language."""
        if languages is None or languages.null_count == len(languages):
            return _LEXICON.rows(chunks.values, self.settings)
        coded = _as_array(languages, pa.string()).fill_null("").dictionary_encode()
        named = [language_code(spelling) or self.settings.language for spelling in coded.dictionary.to_pylist()]
        codes, code_of = np.unique(named, return_inverse=True)
        chunk_codes = np.repeat(code_of[coded.indices.to_numpy()], np.diff(chunks.offsets.to_numpy()))
        rows = np.empty(len(chunk_codes), np.intp)
        for index, code in enumerate(codes.tolist()):
            mine = np.flatnonzero(chunk_codes == index)
            rows[mine] = _LEXICON.rows(chunks.values.take(mine), dataclasses.replace(self.settings, language=code))
        return rows


def _as_array(values: pa.Array | pa.ChunkedArray, wanted: pa.DataType) -> pa.Array:
    values = values.cast(wanted)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _word_positions(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the values of the given lists, end to end, and the lists' offsets in that result."""
    lengths = np.diff(offsets).take(rows)
    ends = np.zeros(len(rows) + 1, np.intp)
    np.cumsum(lengths, out=ends[1:])
    return np.repeat(offsets.take(rows) - ends[:-1], lengths) + np.arange(ends[-1]), ends


def _from_ready(tokens: pa.ListArray) -> Tokens:
    words = pc.replace_substring(tokens.flatten().fill_null(""), SEPARATOR, " ")
    is_word = pc.not_equal(words, "").to_numpy(zero_copy_only=False)
    starts = np.r_[0, np.cumsum(tokens.value_lengths().fill_null(0).to_numpy())]
    offsets = np.r_[0, np.cumsum(is_word)][starts]
    terms = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), words.filter(pa.array(is_word)))
    status = np.where(np.diff(offsets) > 0, Status.OK, Status.EMPTY)
    return Tokens(terms, terms, pa.array(_STATUS_NAMES).take(status))
