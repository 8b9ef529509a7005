"""Learning from a batch's texts how each topic's best words are written, and which of them form phrases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.tables import is_among
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.model.wording import USAGE
from ddmafs_spark.summary.sample import UNKNOWN, Sample
from ddmafs_spark.summary.witnesses import Spelling, Witnesses
from ddmafs_spark.summary.words import LevelScores, top_words
from ddmafs_spark.text.tokeniser import SEPARATOR

_LONGEST_PHRASE = 5
# A phrase is kept if it has this share of a label word's uses, or that of another top word's. Less takes longer.
_LEAST_SHARE, _WHOLE_SHARE = 0.15, 0.5
# Uses that are read of a level's words in all, and of each word at least and at most. More takes longer.
_WITNESSES, _LEAST_WITNESSES, _MOST_WITNESSES = 12_000, 3, 12
# The words read for a label, since few reach further. In a level of over `_MANY_TOPICS`, so many top words are read.
_MANY_TOPICS, _FIRST_WORDS = 500, 6
# Words of a long document that its excerpt is likely to hold.
_EARLY = 25
# The vote on its case of a word that had to have a capital, and that of all other topics together. Any other is 1.
_FORCED_VOTE, _OTHERS_VOTE = 0.15, 1.5
# Spellings kept of a word in one topic.
_SPELLINGS = 3


class _Runs(NamedTuple):
    """Where each run of one length starts in a sample's words, and a number that is the same for equal runs."""

    length: int
    places: np.ndarray
    numbers: np.ndarray


@dataclass(frozen=True)
class _Run:
    """A word or phrase of one topic. `places` are where a few of its uses start in the sample's words."""

    topic: int
    words: list[int]
    uses: float
    places: list[int]


def learn_wording(
    model: TopicModel, scores: Sequence[LevelScores], sample: Sample, counted: Collection[str]
) -> TopicModel:
    """Add the texts of the `counted` sources to the wording. The sample's `cluster` is a position among the finest."""
    sample = replace(sample, weight=sample.weight * is_among(sample.table["source"], counted))
    runs, wanted = list[_Run](), set[tuple[int, int]]()
    every_run = _every_run(sample.words, sample.text_at, _LONGEST_PHRASE)
    for level, own in enumerate(scores, 1):
        ids, group_of = model.topics.groups(level)
        most = _FIRST_WORDS if len(ids) > _MANY_TOPICS else None
        best = [
            dict.fromkeys(top[:most].tolist(), _WHOLE_SHARE)
            | dict.fromkeys(first[:_FIRST_WORDS].tolist(), _LEAST_SHARE)
            for top, first in zip(top_words(own.shared), top_words(own.label), strict=True)
        ]
        runs += _runs(replace(sample, cluster=group_of[sample.cluster]), every_run, ids, best, len(model.vocabulary))
        wanted |= {(id_, word) for id_, words in zip(ids.tolist(), best, strict=True) for word in words}
    witnesses = Witnesses(sample, model, np.array([place for run in runs for place in run.places], np.int64))
    found = [[witnesses.read(place, len(run.words)) for place in run.places] for run in runs]
    terms = model.vocabulary.terms.to_numpy(zero_copy_only=False)
    uses = _earlier(model, {(topic, terms[word]) for topic, word in wanted})
    for run, spellings in zip(runs, _cased(runs, found), strict=True):
        uses[run.topic, SEPARATOR.join(terms[run.words])].update(spellings)
    rows = [(*key, *one) for key, some in sorted(uses.items()) for one in some.most_common(_SPELLINGS)]
    usage = pa.table(list(zip(*rows, strict=True)), schema=USAGE) if rows else USAGE.empty_table()
    return _with_usual_forms(replace(model, wording=replace(model.wording, usage=usage)))


def _every_run(words: np.ndarray, text_at: np.ndarray, longest: int) -> list[_Runs]:
    """The runs of known words within one text, for each length from 1 on."""
    places = np.flatnonzero(words != UNKNOWN)
    found = [_Runs(1, places, words[places])]
    for step in range(1, longest):
        _, places, numbers = found[-1]
        ends = np.minimum(places + step, len(words) - 1)
        goes_on = (ends == places + step) & (text_at[ends] == text_at[places])
        goes_on &= (words[ends] != UNKNOWN) & (words[ends] != words[places])
        numbers = np.unique((numbers[goes_on] << 32) + words[ends[goes_on]], return_inverse=True)[1]
        found.append(_Runs(step + 1, places[goes_on], numbers))
    return found


def _runs(sample: Sample, every: list[_Runs], ids: np.ndarray, best: list[dict], n_words: int) -> Iterator[_Run]:
    """Each group's best words, and the runs of words that hold the share of a word's uses that `best` asks for."""
    text_at, words = sample.text_at, sample.words
    group, weight = sample.cluster[text_at].astype(np.int64), sample.weight[text_at]
    wanted = np.array([at * n_words + word for at, some in enumerate(best) for word in some], np.int64)
    shares = np.array([share for some in best for share in some.values()])
    cell = np.where((words == UNKNOWN) | (weight == 0), -1, group * n_words + words)
    which = pc.index_in(pa.array(cell), pa.array(wanted)).fill_null(len(wanted)).to_numpy()
    # The uses that a run needs for the sake of the word at each place.
    needed = np.r_[shares * np.bincount(which, weight, len(wanted) + 1)[:-1], np.inf][which]
    n_witnesses = int(np.clip(_WITNESSES // max(len(wanted), 1), _LEAST_WITNESSES, _MOST_WITNESSES))
    for length, places, runs in every:
        least = np.min([needed[places + step] for step in range(length)], axis=0)
        places, runs, least = (one[least < np.inf] for one in (places, runs, least))
        keys = group[places] * (runs.max(initial=0) + 1) + runs
        order = np.lexsort((places - sample.starts[text_at[places]] > _EARLY, keys))
        places, firsts = places[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
        if not len(places):
            return
        stops, uses = np.r_[firsts[1:], len(places)], np.add.reduceat(weight[places], firsts)
        texts = text_at[places]
        in_several = np.maximum.reduceat(texts, firsts) > np.minimum.reduceat(texts, firsts)
        for at in np.flatnonzero((uses >= least[order][firsts]) & (in_several | (length == 1))).tolist():
            some = places[firsts[at] : min(stops[at], firsts[at] + n_witnesses)].tolist()
            yield _Run(int(ids[group[some[0]]]), words[some[0] : some[0] + length].tolist(), float(uses[at]), some)


def _cased(runs: list[_Run], found: list[list[Spelling | None]]) -> Iterator[dict[str, float]]:
    """The uses of each run by spelling. Spellings that differ only in case are given the case that is meant."""
    everywhere: dict[str, Counter[str]] = defaultdict(Counter)
    tallies = [Counter(some) for some in found]
    for tally in tallies:
        for one, n in tally.items():
            if one and one.is_seen:
                everywhere[one.text.lower()][one.text] += n * _vote(one)  # type: ignore[assignment]
    for run, tally in zip(runs, tallies, strict=True):
        is_phrase = len(run.words) > 1
        # A phrase must have been seen, since the terms alone do not tell of a full stop in it.
        told = {one: n for one, n in tally.items() if one is None or one.is_seen or not is_phrase}
        total, by_form = sum(told.values()), defaultdict(list)
        for one, n in told.items():
            if one:
                by_form[one.text.lower()].append((one, n))
        uses = {_case(own, everywhere[form]): sum(n for _, n in own) for form, own in by_form.items()}
        yield {text: run.uses * n / total for text, n in uses.items() if _is_tight(text, len(run.words))}


def _is_tight(text: str, n_terms: int) -> bool:
    """Only a name may have two stop words in it: "source of funds", but not "damage in the town"."""
    words = text.split()
    is_name = sum(word[0].isupper() for word in words) >= n_terms
    return n_terms == 1 or (len(words) <= _LONGEST_PHRASE and (is_name or len(words) <= n_terms + 1))


def _case(own: list[tuple[Spelling, int]], everywhere: Counter[str]) -> str:
    if len(everywhere) < 2:
        return next(iter(everywhere), own[0][0].text)
    share = _OTHERS_VOTE / sum(everywhere.values())
    votes = {text: share * vote for text, vote in everywhere.items()}
    for one, n in own:
        if one.is_seen:
            votes[one.text] += n * _vote(one)
    return max(votes, key=lambda text: (votes[text], text))


def _vote(spelling: Spelling) -> float:
    return 1.0 if spelling.shows_case else _FORCED_VOTE


def _earlier(model: TopicModel, wanted: set[tuple[int, str]]) -> dict[tuple[int, str], Counter[str]]:
    """What the model has learned before, of the words that are still among their topic's best."""
    uses: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for topic, terms, written, count in model.wording.rows():
        if any((topic, term) in wanted for term in terms.split(SEPARATOR)):
            uses[topic, terms][written] += count
    return uses


def _with_usual_forms(model: TopicModel) -> TopicModel:
    """After an update, give the vocabulary each form that has overtaken the one it had."""
    if not model.memory.updates:
        return model
    finest, vocabulary = set(model.topics.finest.tolist()), model.vocabulary
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for topic, terms, written, count in model.wording.rows():
        if topic in finest and SEPARATOR not in terms:
            forms[terms][written.lower()] += count
    words = vocabulary.words.to_numpy(zero_copy_only=False).copy()
    for at, uses in zip(vocabulary.find(pa.array(list(forms), pa.string())), forms.values(), strict=True):
        (best, count), untracked = uses.most_common(1)[0], max(vocabulary.documents[at] - uses.total(), 0)
        if count > uses[words[at].lower()] + untracked:
            words[at] = best
    return replace(model, vocabulary=replace(vocabulary, words=pa.array(words, pa.string())))
