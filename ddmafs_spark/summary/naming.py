"""Labels: a topic's best words, each as its own texts write it, and inside its phrase where it has one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.hidden import showable, unshowable
from ddmafs_spark.summary.masking import are_identifiers
from ddmafs_spark.summary.witnesses import PARTICLE
from ddmafs_spark.summary.words import TOP_WORDS, LevelScores, is_weak, label_scores, top_words, word_scores
from ddmafs_spark.text.tokeniser import SEPARATOR

# A label has this many parts, or fewer once they hold `_ENOUGH_WORDS`.
_PARTS, _ENOUGH_WORDS = 3, 5
# A phrase takes the place of a part of a label if it holds this share of its uses for each word after the first.
_TO_REPLACE = 0.12
# A word never stands alone if one phrase holds this share of its uses.
_INSEPARABLE = 0.85
_TOP_PHRASES, _LONGER_BONUS = 5, 1.7
# Words say the same thing if one, this long, begins the other, or if they begin alike for `_SAME_START` letters.
_SAME_ROOT, _SAME_START = 4, 6
# So they do if one ends the other after this many letters: "earthquake" and "quake", but not "train" and "rain".
_COMPOUND = 3
_IDEOGRAPHS = "\u2e80"


class Named(NamedTuple):
    """Each group's label, its top words and phrases in lower case, and the words' indices in the vocabulary."""

    labels: list[str]
    top_words: list[list[str]]
    top_phrases: list[list[str]]
    words: list[np.ndarray]


class _Part(NamedTuple):
    terms: tuple[str, ...]
    text: str


class _Usage:
    """How some texts write their words and phrases.

    Attributes:
        written: the commonest spelling of each, by its joined terms.
        phrases: for each term, the phrases that have it.
    """

    def __init__(self, rows: Iterable[tuple[str, str, float]]) -> None:
        spellings: dict[str, dict[str, float]] = defaultdict(dict)
        for terms, written, uses in rows:
            spellings[terms][written] = spellings[terms].get(written, 0) + uses
        self.written = {terms: _commonest(own) for terms, own in spellings.items()}
        self._uses = {tuple(terms.split(SEPARATOR)): sum(own.values()) for terms, own in spellings.items()}
        self._all = [one for one in map(_Part, self._uses, self.written.values()) if len(one.terms) > 1]
        self.phrases = defaultdict[str, list[_Part]](list)
        for phrase in self._all:
            for term in phrase.terms:
                self.phrases[term].append(phrase)

    def commonest(self) -> list[_Part]:
        """All phrases, the commonest first. A longer one comes before a part of it that is not much commoner."""
        return sorted(self._all, key=lambda one: -self._uses[one.terms] * _LONGER_BONUS ** (len(one.terms) - 1))

    def share(self, phrase: _Part, inner: tuple[str, ...]) -> float:
        """The share of a word's uses that are in a phrase, or 1 if that is not known."""
        return self._uses.get(phrase.terms, 0) / uses if (uses := self._uses.get(inner)) else 1.0


def _commonest(spellings: Mapping[str, float]) -> str:
    """The commonest form, in its commonest case."""
    if len(spellings) == 1:
        return next(iter(spellings))
    forms: dict[str, float] = defaultdict(float)
    for text, uses in spellings.items():
        forms[text.lower()] += uses
    return max(spellings, key=lambda text: (forms[text.lower()], spellings[text], text))


class Namer:
    """Names groups of a model's components, from the model alone."""

    def __init__(self, model: TopicModel) -> None:
        self._model, self._is_shown = model, showable(model)
        vocabulary = model.vocabulary
        self._terms, self._usual = (one.to_numpy(zero_copy_only=False) for one in (vocabulary.terms, vocabulary.words))
        self._hidden_terms = set(self._terms[~self._is_shown])
        self._rows: dict[int, list] = defaultdict(list)
        # A harmless term may be written in a way that is not: "retardant" and "retarded" are one.
        spellings, counts = model.wording.usage["written"].combine_chunks(), model.wording.usage["uses"].to_numpy()
        barred, are_odd = unshowable(model, spellings.unique().to_pylist()), are_identifiers(spellings, counts)
        for (topic, terms, written, uses), is_odd in zip(model.wording.rows(), are_odd, strict=True):
            if not is_odd and written not in barred:
                self._rows[topic].append((terms, written, uses))

    def level(self, level: int, scores: LevelScores, names: Sequence[str | None]) -> Named:
        """A level's topics, in the order of `topics.groups`."""
        ids = self._model.topics.groups(level)[0].tolist()
        # A topic and its only child have the same texts, and must not differ by which of them were read.
        own = [self._rows.get(self._model.topics.aliases(id_)[-1]) or self._rows.get(id_, []) for id_ in ids]
        return self._named(scores, own, names, ids)

    def groups(self, group_of: np.ndarray, child_of: np.ndarray) -> Named:
        """Groups that are no topics, numbered from 0. Both arrays are by component, and a child lies in one group."""
        size = int(group_of.max()) + 1
        _, shared = word_scores(self._model.fit, group_of, child_of)
        scores = LevelScores(shared, shared, label_scores(self._model, shared, np.zeros(size, np.intp)))
        return self._named(scores, [()] * size, [None] * size, range(size))

    def _named(self, scores: LevelScores, rows: Sequence, names: Sequence[str | None], ids: Sequence[int]) -> Named:
        best, parts, shown, phrases = top_words(scores.shared, self._is_shown), [], [], []
        rows_of = (np.split(one, scores.label.indptr[1:-1]) for one in (scores.label.indices, scores.label.data))
        for top, words, weights, own in zip(best, *rows_of, map(_Usage, rows), strict=True):
            # Ready tokens and acronyms keep their capitals in the vocabulary, and so here.
            usual = zip(self._usual[top].tolist(), self._written(top, own), strict=True)
            shown.append([word if word != word.lower() else _lower(PARTICLE.sub("", text)) for word, text in usual])
            chosen = np.flatnonzero(self._is_shown[words])[:TOP_WORDS]
            parts.append(self._parts(words[chosen], weights[chosen], own))
            phrases.append(self._top_phrases(own))
        return Named(unique_labels(parts, names, ids), shown, phrases, best)

    @cached_property
    def _everywhere(self) -> _Usage:
        return _Usage(row for rows in self._rows.values() for row in rows)

    def _written(self, words: np.ndarray, own: _Usage) -> list[str]:
        """Each word as a topic's own texts write it, or else as others do."""
        pairs = zip(self._terms[words].tolist(), self._usual[words].tolist(), strict=True)
        return [own.written.get(term) or self._everywhere.written.get(term, usual) for term, usual in pairs]

    def _parts(self, words: np.ndarray, weights: np.ndarray, own: _Usage) -> list[str]:
        """One part more than a label needs, if there are so many: the words and phrases that are worth most.

        A phrase is worth each of its words' weight, times the root of the share of that word's uses that it holds.
        """
        terms, worth, parts = self._terms[words].tolist(), dict[_Part, float](), list[_Part]()
        weight_of = dict(zip(terms, weights.tolist(), strict=True))
        for term, text in zip(terms, self._written(words, own), strict=True):
            phrases = self._phrases(term, set(terms), own)
            for phrase in phrases:
                worth[phrase] = worth.get(phrase, 0) + weight_of[term] * min(own.share(phrase, (term,)), 1) ** 0.5
            if all(own.share(phrase, (term,)) < _INSEPARABLE for phrase in phrases):
                # A lone Chinese character is mostly a piece of a word, or a unit.
                is_piece = len(text) == 1 and text >= _IDEOGRAPHS and term != terms[0]
                worth[_Part((term,), text)] = 0 if is_piece else weight_of[term]
        for part in sorted(worth, key=lambda part: (-worth[part], -len(part.terms))):
            parts = _with_part(parts, part, own)
            if len(parts) > _PARTS:
                break
        return [one.text for one in parts]

    def _phrases(self, term: str, best: set[str], own: _Usage) -> list[_Part]:
        if term in own.written:
            found = own.phrases[term]
        else:
            # As in a theme, or after an edit. Another topic's phrase will do if this one has all its words.
            found = [one for one in self._everywhere.phrases[term] if best.issuperset(one.terms)]
        return list(filter(self._is_fit, found))

    def _top_phrases(self, own: _Usage) -> list[str]:
        """No two have the same pair of words in them."""
        found, used = [], set[frozenset[str]]()
        for phrase in filter(self._is_fit, own.commonest()):
            if used.isdisjoint(pairs := set(map(frozenset, pairwise(phrase.terms)))):
                found.append(_lower(phrase.text))
                used |= pairs
        return found[:_TOP_PHRASES]

    def _is_fit(self, phrase: _Part) -> bool:
        return self._hidden_terms.isdisjoint(phrase.terms) and not _dangles(phrase)


def unique_labels(parts: Sequence[Sequence[str]], names: Sequence[str | None], ids: Sequence[int]) -> list[str]:
    """Label each group with its name, or else its first parts. Labels that would have the same parts are lengthened."""
    firsts = [[name] if name else some[: _size(some)] for name, some in zip(names, parts, strict=True)]
    keys = [frozenset(map(str.lower, some)) for some in firsts]
    uses = Counter(keys)
    labels = [
        name or ", ".join(some[: len(first) + (uses[key] > 1)]) or "no words"
        for name, some, first, key in zip(names, parts, firsts, keys, strict=True)
    ]
    taken: set[str] = set()
    for index in sorted(range(len(labels)), key=lambda index: not names[index]):
        while labels[index] in taken:
            labels[index] += f" ({ids[index]})"
        taken.add(labels[index])
    return labels


def _dangles(phrase: _Part) -> bool:
    """Whether it is a piece of a sentence, with a stop word inside and a weak word at an end: "order a new"."""
    words = PARTICLE.sub("", phrase.text).split()
    return len(words) > len(phrase.terms) and (is_weak(words[0]) or is_weak(words[-1]))


def _size(parts: Sequence[str]) -> int:
    return next((n for n in range(2, _PARTS) if len(" ".join(parts[:n]).split()) >= _ENOUGH_WORDS), _PARTS)


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()


def _with_part(parts: list[_Part], new: _Part, own: _Usage) -> list[_Part]:
    """Add a part, unless it repeats one. A phrase takes the place of those that it holds."""
    alike = [at for at, one in enumerate(parts) if _repeats(one, new)]
    if not alike:
        return [*parts, new]
    least = _TO_REPLACE * (len(new.terms) - 1)
    if all(set(parts[at].terms) < set(new.terms) and own.share(new, parts[at].terms) >= least for at in alike):
        # "new" was first, and now "york" brings "New York".
        return [new if at == alike[0] else one for at, one in enumerate(parts) if at not in alike[1:]]
    return parts


def _repeats(one: _Part, other: _Part) -> bool:
    if not set(one.terms).isdisjoint(other.terms):
        return True
    return any(_alike(word, another) for word in _words(one.text) for another in _words(other.text))


@lru_cache(4096)
def _words(text: str) -> set[str]:
    """A part's words, and all of them run together as in a hashtag."""
    words = text.lower().lstrip("#").split()
    return {*words, "".join(words)}


def _alike(one: str, other: str) -> bool:
    shorter, longer = (one, other) if len(one) <= len(other) else (other, one)
    if shorter >= _IDEOGRAPHS:
        return shorter in longer
    if len(shorter) < _SAME_ROOT:
        return False
    is_compound = len(longer) >= len(shorter) + _COMPOUND and longer.rstrip("s").endswith(shorter.rstrip("s"))
    return is_compound or longer.startswith(shorter[:_SAME_START])
