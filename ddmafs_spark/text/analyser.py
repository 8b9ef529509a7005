"""One chunk (a run of text without white space) to its terms."""

import functools
from enum import IntEnum
from typing import NamedTuple

import regex

from ddmafs_spark.config.text import FIRST_RULES, TextSettings
from ddmafs_spark.text.first_rules import FirstRules
from ddmafs_spark.text.language import Language
from ddmafs_spark.text.spelling import normalised
from ddmafs_spark.text.words import LINK, MENTION

# Anything longer is a hash or encoded data, which would only bloat the counts.
MAX_WORD_LENGTH = 64

# In unspaced scripts every chunk is new but its words are not. More memory saves reading rarer words again.
_REMEMBERED_WORDS = 30_000
_RETWEET = "rt"
# Most chunks are one plain word, which needs none of the careful work.
_PLAIN_WORD = regex.compile(r"""[("']*([A-Za-z]+)[)"'.,:;!?]{0,2}""")
# A word has a letter and something more, or is an emoji or one character of a script whose characters are syllables.
_SHORT_WORD = regex.compile(r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\p{Extended_Pictographic}]")
_NUMBER = regex.compile(r"\d+(?:st|nd|rd|th|am|pm|s|m|bn|h|e|er|ème)?")


class Status(IntEnum):
    """Whether a text has terms, or why not. A text's status is the highest of its chunks'."""

    MISSING = 0
    EMPTY = 1
    NO_WORDS = 2
    ONLY_MENTIONS = 3
    ONLY_LINKS = 4
    ONLY_STOP_WORDS = 5
    OK = 6


class Analysis(NamedTuple):
    """A chunk's terms, their forms, its status, and the last of its language's stop words in it, or ""."""

    terms: list[str]
    forms: list[str]
    status: int
    stop_word: str


class _Reading(NamedTuple):
    term: str = ""
    form: str = ""
    is_stop_word: bool = False


class Analyser:
    """Analyses chunks in one language, leaving out the user's stop words in all their inflections."""

    def __init__(self, settings: TextSettings) -> None:
        self._language = (FirstRules if settings.text_rules == FIRST_RULES else Language)(settings.language)
        words = [word for chunk in " ".join(settings.stop_words).split() for word in _words(chunk, self._language)[0]]
        self._unwanted = {self._read(word).term for word in words}
        self._reading = functools.lru_cache(_REMEMBERED_WORDS)(self._read)

    def analyse(self, chunk: str) -> Analysis:
        """Return the terms of a chunk, in order."""
        words, status = _words(chunk, self._language)
        terms, forms, stop_word = [], [], ""
        for term, form, is_stop_word in map(self._reading, words):
            if term and term not in self._unwanted:
                terms.append(term)
                forms.append(form)
            elif term or is_stop_word:
                status = Status.ONLY_STOP_WORDS
                stop_word = form if is_stop_word else stop_word
        return Analysis(terms, forms, int(Status.OK if terms else status), stop_word)

    def _read(self, word: str) -> _Reading:
        if name := self._language.name(word):
            return _Reading(name, name)
        if word[0] == "$":
            # The sign stays only where the letters alone would be lost, so $AAPL and AAPL are one term.
            bare = self._read(word[1:].lower())
            return bare if bare.term else _Reading(word.lower(), word.lower())
        form = self._language.form(word.replace(".", "") if "." in word[1:] else word)
        if form == _RETWEET or len(form) > MAX_WORD_LENGTH:
            return _Reading()
        if self._language.is_stop_word(form):
            return _Reading(form=form, is_stop_word=True)
        return _Reading(self._language.term(form), form) if _is_word(form) else _Reading()


def _words(chunk: str, language: FirstRules | Language) -> tuple[list[str], Status]:
    """Return a chunk's words, and its status should it have none."""
    if plain := _PLAIN_WORD.fullmatch(chunk):
        return [plain[1]], Status.NO_WORDS
    text, status = normalised(chunk), Status.NO_WORDS if chunk.strip() else Status.EMPTY
    links = mentions = 0
    if "." in text or "/" in text:
        text, links = LINK.subn(" ", text)
    if "@" in text:
        text, mentions = MENTION.subn(" ", text)
    return language.words(text), Status.ONLY_LINKS if links else Status.ONLY_MENTIONS if mentions else status


def _is_word(form: str) -> bool:
    if len(form) == 1:
        return bool(_SHORT_WORD.match(form))
    return not (form[0].isdigit() and _NUMBER.fullmatch(form))
