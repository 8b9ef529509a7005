"""Words that the user keeps out of labels, top words and phrases. The model still counts them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import TopicModel


def hide_words(model: TopicModel, hide: str | Iterable[str] = (), show: str | Iterable[str] = ()) -> TopicModel:
    """Hide some words in all their inflections, and show others again. A word need not be in the vocabulary yet."""
    hidden = list(dict.fromkeys([*model.wording.hidden, *_words(hide)]))
    for word in _words(show):
        terms = _terms(model, [word])
        if not (same := [one for one in hidden if _terms(model, [one]) & terms]):
            raise UserError(f"{word!r} is not hidden. The hidden words are: {', '.join(hidden) or 'none'}.")
        hidden = [one for one in hidden if one not in same]
    return replace(model, wording=replace(model.wording, hidden=tuple(hidden)))


def hidden_indices(model: TopicModel) -> np.ndarray:
    """The indices of the hidden words in the vocabulary."""
    if not model.wording.hidden:
        return np.empty(0, np.intp)
    terms, vocabulary = pa.array(list(_terms(model, model.wording.hidden))), model.vocabulary
    # Ready tokens, and rows in a language of their own, give terms that the tokeniser would not.
    by_term, by_word = (pc.is_in(pc.utf8_lower(one), terms) for one in (vocabulary.terms, vocabulary.words))
    return np.flatnonzero(pc.or_(by_term, by_word).to_numpy(zero_copy_only=False))


def without_hidden(model: TopicModel, lists: Sequence[Sequence[str]]) -> list[list[str]]:
    """Lists of phrases, less those with a hidden word."""
    if not model.wording.hidden:
        return [list(some) for some in lists]
    hidden, phrases = _terms(model, model.wording.hidden), list({one for some in lists for one in some})
    shown = {one for one, terms in zip(phrases, _terms_of_each(model, phrases), strict=True) if not terms & hidden}
    return [[one for one in some if one in shown] for some in lists]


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
