"""Runs of two or three words that mark a cluster, as people wrote them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.sample import UNKNOWN, Sample
from ddmafs_spark.text.tokeniser import SEPARATOR

TOP_PHRASES = 5
# More candidates than phrases, as some overlap and some turn out to straddle two sentences.
_CANDIDATES = 10
# Texts read to learn how a phrase is written. More finds the commonest spelling more often, and takes longer.
_WITNESSES = 3
# A run of three wins over a pair inside it when it has 1 / this of the pair's texts.
_LONGER_BONUS = 1.7
# What may stand between two words of a phrase: a space or hyphen, perhaps with one or two short stop words.
_JOINT = re.compile(r"(['’]s)?[ \-]?(\w{1,3} ){0,2}")


@dataclass(frozen=True)
class _Candidate:
    """`places` are where the run starts in the sample's words, in a few of its texts."""

    cluster: int
    merit: float
    words: tuple[int, ...]
    places: list[int]


def top_phrases(sample: Sample, model: TopicModel) -> list[list[str]]:
    """Each cluster's phrases, best first. A phrase is in two or more distinct texts of the cluster."""
    text_at = np.repeat(np.arange(len(sample.table)), np.diff(sample.starts))
    candidates = sorted(
        (one for length in (2, 3) for one in _candidates(sample, text_at, length)), key=lambda one: -one.merit
    )
    spelling = _Spelling(sample, model, text_at, [place for one in candidates for place in one.places])
    phrases: list[list[str]] = [[] for _ in model.clusters]
    used_pairs: set[tuple[int, frozenset[int]]] = set()
    for one in candidates:
        pairs = {(one.cluster, frozenset(pair)) for pair in zip(one.words, one.words[1:], strict=False)}
        is_wanted = len(phrases[one.cluster]) < TOP_PHRASES and not pairs & used_pairs
        if is_wanted and (written := spelling.commonest(one)):
            phrases[one.cluster].append(written)
            used_pairs |= pairs
    return phrases


def _candidates(sample: Sample, text_at: np.ndarray, length: int) -> Iterator[_Candidate]:
    """Each cluster's best runs, by its texts that have the run times its share of all that do."""
    places, runs = _runs(sample.words, text_at, length)
    n_runs, texts = runs.max(initial=0) + 1, text_at[places]
    cell = sample.cluster[texts].astype(np.int64) * n_runs + runs
    order = np.argsort(cell, kind="stable")
    is_repeat = (np.diff(cell[order], prepend=-1) == 0) & (np.diff(texts[order], prepend=-1) == 0)
    order = order[~is_repeat]
    places, weight = places[order], sample.weight[texts[order]]

    cells, firsts, n_texts = np.unique(cell[order], return_index=True, return_counts=True)
    cluster, run = np.divmod(cells, n_runs)
    mass = np.add.reduceat(weight, firsts)
    merit = n_texts * mass / np.bincount(run, mass)[run] * _LONGER_BONUS ** (length - 2)
    ranked = np.flatnonzero(n_texts > 1)
    ranked = ranked[np.lexsort((-merit[ranked], cluster[ranked]))]
    standing = np.arange(len(ranked)) - np.searchsorted(cluster[ranked], cluster[ranked])
    for best in ranked[standing < _CANDIDATES]:
        at = places[firsts[best] :][: min(n_texts[best], _WITNESSES)].tolist()
        yield _Candidate(int(cluster[best]), merit[best], tuple(sample.words[at[0] : at[0] + length].tolist()), at)


def _runs(words: np.ndarray, text_at: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of known words within one text starts, and a number that is the same for equal runs."""
    places = np.flatnonzero(words[: max(len(words) - length + 1, 0)] != UNKNOWN)
    runs = words[places]
    for step in range(1, length):
        following = words[places + step]
        goes_on = (text_at[places + step] == text_at[places]) & (following != UNKNOWN) & (following != words[places])
        places = places[goes_on]
        runs = np.unique((runs[goes_on] << 32) + following[goes_on], return_inverse=True)[1]
    return places, runs


class _Spelling:
    """Finds runs of terms again in the texts that they came from, with their endings and stop words."""

    def __init__(self, sample: Sample, model: TopicModel, text_at: np.ndarray, places: Sequence[int]) -> None:
        rows = np.unique(text_at[np.array(places, np.int64)])
        table = sample.table.take(rows)
        self.text_at, self.starts, self.words = text_at, sample.starts, model.vocabulary.words
        self.position = {row: position for position, row in enumerate(rows.tolist())}
        self.texts, self.terms = table["text"].to_pylist(), table["terms"].to_pylist()
        self.tokens = model.tokeniser.tokenise(pa.array(self.texts, pa.string()))

    def commonest(self, run: _Candidate) -> str | None:
        spellings = Counter(filter(None, (self._written(run.words, place) for place in run.places)))
        return spellings.most_common(1)[0][0] if spellings else None

    def _written(self, words: Sequence[int], place: int) -> str | None:
        row = self.text_at[place]
        index, span = self.position[row], slice(place - self.starts[row], place - self.starts[row] + len(words))
        if self.tokens.terms[index].as_py()[span] == self.terms[index].split(SEPARATOR)[span]:
            return _find(self.texts[index].lower(), self.tokens.forms[index].as_py()[span])
        # The row had ready tokens or a language of its own, or the run lies beyond the excerpt.
        return " ".join(self.words[word].as_py() for word in words)


def _find(text: str, forms: Sequence[str]) -> str | None:
    """The stretch of `text` that has these forms in a row. They may overlap, as pairs of Chinese characters do."""
    start = text.find(forms[0])
    while start >= 0:
        at, end = start, start + len(forms[0])
        for form in forms[1:]:
            at = text.find(form, at + 1)
            if at < 0 or not _JOINT.fullmatch(text[end:at]):
                break
            end = at + len(form)
        else:
            return text[start - text.endswith("#", 0, start) : end]
        start = text.find(forms[0], start + 1)
    return None
