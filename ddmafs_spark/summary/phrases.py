"""Runs of two or three words that mark a cluster, as people wrote them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.hidden import hidden_indices, without_hidden
from ddmafs_spark.summary.sample import UNKNOWN, Sample
from ddmafs_spark.summary.witnesses import Witnesses

TOP_PHRASES = 5
# More candidates than phrases, as some overlap and some turn out to straddle two sentences.
_CANDIDATES = 10
# Texts read to learn how a phrase is written. More finds the commonest spelling more often, and takes longer.
_WITNESSES = 3
# A run of three wins over a pair inside it when it has 1 / this of the pair's texts.
_LONGER_BONUS = 1.7


class Runs(NamedTuple):
    """Where each run of one length starts in a sample's words, and a number that is the same for equal runs."""

    length: int
    places: np.ndarray
    numbers: np.ndarray


@dataclass(frozen=True)
class _Candidate:
    """`places` are where the run starts in the sample's words, in a few of its texts."""

    cluster: int
    merit: float
    words: tuple[int, ...]
    places: list[int]


def top_phrases(sample: Sample, model: TopicModel, n_groups: int) -> list[list[str]]:
    """Each group's phrases in lower case, best first. A phrase is in two or more distinct texts of the group."""
    text_at, words = sample.text_at, np.where(np.isin(sample.words, hidden_indices(model)), UNKNOWN, sample.words)
    candidates = [one for runs in runs_of(words, text_at, 3)[1:] for one in _candidates(sample, text_at, runs)]
    witnesses = Witnesses(sample, model, np.array([place for one in candidates for place in one.places], np.int64))
    phrases: list[list[str]] = [[] for _ in range(n_groups)]
    used_pairs: set[tuple[int, frozenset[int]]] = set()
    for one in sorted(candidates, key=lambda one: -one.merit):
        pairs = {(one.cluster, frozenset(pair)) for pair in zip(one.words, one.words[1:], strict=False)}
        is_wanted = len(phrases[one.cluster]) < TOP_PHRASES and not pairs & used_pairs
        if is_wanted and (written := _commonest(one, witnesses)):
            phrases[one.cluster].append(written)
            used_pairs |= pairs
    return without_hidden(model, phrases)


def _commonest(run: _Candidate, witnesses: Witnesses) -> str | None:
    found = (witnesses.read(place, len(run.words)) for place in run.places)
    spellings = Counter(one.text.lower() for one in found if one)
    return spellings.most_common(1)[0][0] if spellings else None


def _candidates(sample: Sample, text_at: np.ndarray, found: Runs) -> Iterator[_Candidate]:
    """Each cluster's best runs, by its texts that have the run times its share of all that do."""
    length, places, runs = found
    n_runs, texts = runs.max(initial=0) + 1, text_at[places]
    cell = sample.cluster[texts].astype(np.int64) * n_runs + runs
    order = np.argsort(cell, kind="stable")
    is_repeat = (np.diff(cell[order], prepend=-1) == 0) & (np.diff(texts[order], prepend=-1) == 0)
    order = order[~is_repeat]
    places, weight = places[order], sample.weight[texts[order]]

    firsts = np.flatnonzero(np.diff(cell[order], prepend=-1))
    n_texts, (cluster, run) = np.diff(firsts, append=len(order)), np.divmod(cell[order[firsts]], n_runs)
    mass = np.add.reduceat(weight, firsts)
    merit = n_texts * mass / np.bincount(run, mass)[run] * _LONGER_BONUS ** (length - 2)
    ranked = np.flatnonzero(n_texts > 1)
    ranked = ranked[np.lexsort((-merit[ranked], cluster[ranked]))]
    standing = np.arange(len(ranked)) - np.searchsorted(cluster[ranked], cluster[ranked])
    for best in ranked[standing < _CANDIDATES]:
        at = places[firsts[best] :][: min(n_texts[best], _WITNESSES)].tolist()
        yield _Candidate(int(cluster[best]), merit[best], tuple(sample.words[at[0] : at[0] + length].tolist()), at)


def runs_of(words: np.ndarray, text_at: np.ndarray, longest: int) -> list[Runs]:
    """The runs of known words within one text, for each length from 1 on."""
    places = np.flatnonzero(words != UNKNOWN)
    found = [Runs(1, places, words[places])]
    for step in range(1, longest):
        _, places, numbers = found[-1]
        ends = np.minimum(places + step, len(words) - 1)
        goes_on = (ends == places + step) & (text_at[ends] == text_at[places])
        goes_on &= (words[ends] != UNKNOWN) & (words[ends] != words[places])
        numbers = np.unique((numbers[goes_on] << 32) + words[ends[goes_on]], return_inverse=True)[1]
        found.append(Runs(step + 1, places[goes_on], numbers))
    return found
