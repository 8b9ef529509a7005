"""Words that stay out of labels, top words, phrases and the search index. The model still counts them.

They are those that the user hides, and unless the user shows them, offensive words and what look like secrets.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import tomli

from ddmafs_spark.config.text import NO_LANGUAGE
from ddmafs_spark.corpus.tables import is_among
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.masking import are_identifiers, are_masked, masked

# These are offensive in any compound, and no list has all of those.
_ROOTS = "fuck|faggot|^nigg(er|a$|a[^r])"
_WORD = regex.compile(r"[^\W_]+")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def hide_words(model: TopicModel, hide: str | Iterable[str] = (), show: str | Iterable[str] = ()) -> TopicModel:
    """Hide some words in all their inflections, and show others again. A word need not be in the vocabulary yet."""
    hidden, shown = list(dict.fromkeys([*model.wording.hidden, *_words(hide)])), list(model.wording.shown)
    for word in _words(show):
        terms = _terms(model, [word])
        same = [one for one in hidden if _terms(model, [one]) & terms]
        if _are_offensive(model, pa.array([word]))[0] or (_are_among(model, [word]) & _are_unfit(model)).any():
            shown.append(word)
        elif not same:
            raise UserError(f"{word!r} is not hidden. The hidden words are: {', '.join(hidden) or 'none'}.")
        hidden = [one for one in hidden if one not in same]
    return replace(model, wording=replace(model.wording, hidden=tuple(hidden), shown=tuple(dict.fromkeys(shown))))


def showable(model: TopicModel) -> np.ndarray:
    """(V,) which words of the vocabulary may be shown."""
    return (~_are_unfit(model) | _are_among(model, model.wording.shown)) & ~_are_among(model, model.wording.hidden)


def unshowable(model: TopicModel, phrases: Iterable[str]) -> set[str]:
    """Those of some words, phrases or sentences that hold a hidden or offensive word, or anything to be masked."""
    distinct = list(set(phrases))
    words = pa.array(list(set(_WORD.findall(" ".join(distinct)))), pa.string())
    offensive = words.filter(pa.array(_are_offensive(model, words))).to_pylist()
    barred = set(offensive) - _among(model, offensive, model.wording.shown)
    shown = {word.lower() for word in model.wording.shown}
    return {
        phrase
        for phrase, quote in zip(distinct, quoted(model, distinct), strict=True)
        if (quote != phrase and phrase.lower() not in shown) or (barred and barred.intersection(_WORD.findall(phrase)))
    }


def without_hidden(model: TopicModel, lists: Sequence[Sequence[str]]) -> list[list[str]]:
    """Lists of phrases, less those that are `unshowable`."""
    barred = unshowable(model, (one for some in lists for one in some))
    return [[one for one in some if one not in barred] for some in lists]


def quoted(model: TopicModel, texts: Sequence[str | None]) -> list[str | None]:
    """Texts as they may be quoted: `masked`, and with [hidden] for the user's hidden words. It may be done twice."""
    quotes = [text and masked(text) for text in texts]
    if not (hidden := model.wording.hidden):
        return quotes
    words = {word for text in quotes for word in _WORD.findall(text or "")}
    # Where words have no spaces between them, only the hidden word itself is cut out.
    spelled = _among(model, [word for word in words if not regex.search(_UNSPACED, word)], hidden)
    unspaced = [word for word in hidden if regex.search(_UNSPACED, word)]
    pattern = regex.compile(
        r"\[(?:hidden|email|number|secret|query)\](*SKIP)(*FAIL)|\L<unspaced>"
        rf"|(?<![[^\W_]--{_UNSPACED}])\L<spaced>(?![[^\W_]--{_UNSPACED}])",
        regex.I | regex.V1,
        spaced=[*hidden, *spelled],
        unspaced=unspaced or ["\0"],
    )
    return [text and pattern.sub("[hidden]", text) for text in quotes]


def _are_unfit(model: TopicModel) -> np.ndarray:
    """(V,) the words that are hidden unless the user shows them."""
    words, documents = model.vocabulary.words, model.vocabulary.documents
    return _are_offensive(model, words) | are_masked(words) | are_identifiers(words, documents)


def _are_offensive(model: TopicModel, words: pa.Array) -> np.ndarray:
    """Words are compared as they are written. By their stems, "retardant" would be a slur."""
    words = pc.utf8_lower(words)
    is_listed = pc.is_in(words, _offensive_words(model.settings.text.language))
    return pc.or_(is_listed, pc.match_substring_regex(words, _ROOTS)).to_numpy(zero_copy_only=False)


@cache
def _offensive_words(language: str) -> pa.Array:
    lists = tomli.loads((Path(__file__).parent / "lists/offensive.toml").read_text("utf-8"))
    return pa.array((lists["any"] + lists.get("en" if language == NO_LANGUAGE else language, "")).split())


def _are_among(model: TopicModel, words: Sequence[str]) -> np.ndarray:
    """(V,) which words of the vocabulary are one of these, in any inflection."""
    terms, vocabulary = _terms(model, words) if words else set(), model.vocabulary
    # Ready tokens, and rows in a language of their own, give terms that the tokeniser would not.
    return is_among(pc.utf8_lower(vocabulary.terms), terms) | is_among(pc.utf8_lower(vocabulary.words), terms)


def _among(model: TopicModel, words: Sequence[str], others: Sequence[str]) -> set[str]:
    """The words that are one of the others, in any inflection or as a part of a hashtag."""
    if not (words and others):
        return set()
    wanted, tags = _terms(model, others), [f"{word} #{word}" for word in words]
    return {word for word, terms in zip(words, _terms_of_each(model, tags), strict=True) if terms & wanted}


def _words(given: str | Iterable[str]) -> list[str]:
    parts = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if wrong := [part for part in parts if not isinstance(part, str)]:
        raise UserError(f"A word to hide or show must be text, but one is {wrong[0]!r}.")
    return " ".join(parts).replace(",", " ").split()


def _terms(model: TopicModel, words: Sequence[str]) -> set[str]:
    """What the words are counted as, whatever their case."""
    return set().union(*_terms_of_each(model, [spelled for word in words for spelled in (word, word.lower())]))


def _terms_of_each(model: TopicModel, texts: Sequence[str]) -> list[set[str]]:
    terms = model.tokeniser.tokenise(pa.array(texts, pa.string())).terms.to_pylist()
    return [{*map(str.lower, some), *text.lower().split()} for text, some in zip(texts, terms, strict=True)]
