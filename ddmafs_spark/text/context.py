"""Words that are stop words or not by the rest of their text.

These are another language's function words, and acronyms such as "WHO" in a text that shouts. The lexicon notes what
each chunk tells, so only the few texts with such a word are looked at again.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.config.text import FIRST_RULES, NO_LANGUAGE, TextSettings
from ddmafs_spark.text.foreign import foreign_to
from ddmafs_spark.text.language import ACRONYMS

# What a chunk holds, as bits. The last two are words in capitals other than the acronyms.
_FOREIGN, _ACRONYM, _CAPITAL, _LOWER_CASE, _SHOUTED_TERM, _SHOUTED_STOP_WORD = (1 << bit for bit in range(6))
_NO_WORD, _IS_ACRONYM = -1, -2


@dataclass(frozen=True)
class Clues:
    """What some chunks tell of the texts that they are in.

    Attributes:
        marks: for each chunk, its bits.
        stop_words: for each chunk, the index of its stop word among the function words, or `_NO_WORD`.
        terms: the same for each term of each chunk, or `_IS_ACRONYM`.
    """

    marks: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    stop_words: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    terms: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))

    @classmethod
    def of(cls, chunks: pa.Array, forms: pa.ListArray, stop_words: pa.Array, settings: TextSettings) -> "Clues":
        """The clues of analysed chunks."""
        if settings.text_rules == FIRST_RULES or settings.language == NO_LANGUAGE:
            nothing = (np.full(size, _NO_WORD, np.int32) for size in (len(chunks), len(forms.values)))
            return cls(np.zeros(len(chunks), np.uint8), *nothing)
        foreign, chunk_of = foreign_to(settings.language), forms.value_parent_indices().to_numpy()
        terms, stops = foreign.find(forms.values), foreign.find(stop_words)
        is_acronym = _mask(pc.is_in(forms.values, pa.array(sorted(ACRONYMS))))
        marks = _case_marks(chunks, np.diff(forms.offsets) > 0, pc.utf8_length(stop_words).to_numpy())
        marks[chunk_of[foreign.is_telling[terms]]] |= _FOREIGN
        marks[foreign.is_telling[stops]] |= _FOREIGN
        marks[chunk_of[is_acronym]] = marks[chunk_of[is_acronym]] & (_FOREIGN | _CAPITAL | _LOWER_CASE) | _ACRONYM
        return cls(marks, stops, np.where(is_acronym, _IS_ACRONYM, terms).astype(np.int32))

    def __add__(self, other: "Clues") -> "Clues":
        return Clues(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Batch(NamedTuple):
    """Texts as places in the lexicon.

    Attributes:
        starts: (texts + 1,) where each text starts among the chunks.
        rows: each chunk's row in the lexicon.
        ends: (chunks + 1,) where each chunk starts among the words.
        words: each word's place among the lexicon's terms.
    """

    starts: np.ndarray
    rows: np.ndarray
    ends: np.ndarray
    words: np.ndarray


def stop_words_in_context(batch: Batch, clues: Clues, language: str) -> np.ndarray:
    """The places in `batch.words`, rising, of the words that their texts make stop words."""
    marks = np.bitwise_or.reduceat(clues.marks.take(batch.rows), batch.starts[:-1])
    texts = np.flatnonzero(marks & (_FOREIGN | _ACRONYM))
    if not len(texts):
        return texts
    chunks, _ = positions(batch.starts, texts)
    places, _ = positions(batch.ends, chunks)
    rows, text_of = batch.rows[chunks], np.repeat(np.arange(len(texts)), np.diff(batch.starts)[texts])
    chunk_of = np.repeat(np.arange(len(chunks)), batch.ends[chunks + 1] - batch.ends[chunks])
    terms = clues.terms[batch.words[places]]

    foreign = foreign_to(language)
    word, chunk = np.r_[clues.stop_words[rows], terms], np.r_[np.arange(len(chunks)), chunk_of]
    word, chunk = word[word >= 0], chunk[word >= 0]
    other = foreign.languages(len(texts), text_of[chunk], word, clues.marks[rows[chunk]] & _CAPITAL > 0)
    other, shouts = other[text_of[chunk_of]], _shouts(marks[texts])[text_of[chunk_of]]
    is_foreign = (terms >= 0) & (other >= 0) & foreign.belongs[terms, other]
    return places[is_foreign | ((terms == _IS_ACRONYM) & shouts)]


def positions(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the values of the given lists, end to end, and the lists' offsets in that result."""
    lengths = np.diff(offsets).take(rows)
    ends = np.zeros(len(rows) + 1, np.intp)
    np.cumsum(lengths, out=ends[1:])
    return np.repeat(offsets.take(rows) - ends[:-1], lengths) + np.arange(ends[-1]), ends


def _case_marks(chunks: pa.Array, has_terms: np.ndarray, stop_word_length: np.ndarray) -> np.ndarray:
    """Links, mentions and single letters say nothing of how a text is written."""
    has_capital = _mask(pc.not_equal(pc.utf8_lower(chunks), chunks))
    is_shouted, has_stop_word = _mask(pc.utf8_is_upper(chunks)), stop_word_length > 1
    marks = has_capital * _CAPITAL + (~is_shouted & (has_terms | has_stop_word)) * _LOWER_CASE
    return (marks + is_shouted * (has_terms * _SHOUTED_TERM + has_stop_word * _SHOUTED_STOP_WORD)).astype(np.uint8)


def _shouts(marks: np.ndarray) -> np.ndarray:
    """A text shouts if it has another stop word in capitals, or other words and all of them in capitals."""
    return (marks & _SHOUTED_STOP_WORD > 0) | (marks & (_SHOUTED_TERM | _LOWER_CASE) == _SHOUTED_TERM)


def _mask(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)
