"""A few texts that show what a topic is. Each finest topic keeps some, and all levels quote from those."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.tables import is_among, with_columns
from ddmafs_spark.model.hierarchy import positions
from ddmafs_spark.model.periods import minutes_of, period_of
from ddmafs_spark.model.topic_history import EXAMPLES, TIME, History
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.hidden import quoted
from ddmafs_spark.summary.marks import Marks
from ddmafs_spark.summary.sample import Sample
from ddmafs_spark.summary.scan import WEAK_TEXTS
from ddmafs_spark.summary.volume import expectation
from ddmafs_spark.text.tokeniser import SEPARATOR

LISTS = "typical_texts", "peak_texts", "weak_texts", "best_documents"
BEST_DOCUMENTS = 3
# A text that shares more than this of its words with one already shown, or of that one's, is a near-repeat.
_MOST_SHARED = 0.6
# A shorter text is judged as if it had this many words. Else one of just the topic's name would shut out all others.
_LEAST_LENGTH = 6
# What is left of a word's weight each time that an example has it, so that the next ones show other words too.
_AFTER_SHOWN = 0.6

_QUOTE = {"id": pa.string(), "source": pa.string(), "text": pa.string(), "copies": pa.int64(), "time": TIME}


def with_examples(model: TopicModel, finest: Marks, history: History, picks: pa.Table) -> History:
    """The history with the best of its own examples and of a scan's picks. Weak fits are those of the picks alone."""
    picks = with_columns(picks, period=pa.nulls(len(picks), pa.int64())).select(EXAMPLES.names).cast(EXAMPLES)
    earlier = history.examples
    keys, topics = (earlier[name].to_numpy() for name in ("key", "topic"))
    new_keys, new_topics = (picks[name].to_numpy() for name in ("key", "topic"))
    has_moved = np.isin(keys, new_keys) & ~np.isin(keys ^ topics, new_keys ^ new_topics)
    pool = pa.concat_tables([earlier.filter(~has_moved & ~earlier["is_weak"].to_numpy()), picks])
    sample = sample_of(model, _ranked_by_period(pool, history))
    rows = np.unique(np.concatenate(list(_chosen(model, sample, finest).values()), axis=None))
    kept = sample.table.take(rows[rows >= 0])
    texts = pa.array(quoted(model, kept["text"].to_pylist()), pa.string())
    return replace(history, examples=with_columns(kept, text=texts, terms=_known_terms(model, kept)).cast(EXAMPLES))


def sample_of(model: TopicModel, examples: pa.Table) -> Sample:
    """The examples of the topics that the model has, in which `cluster` is a position among the finest ones."""
    at = positions(examples["topic"].to_numpy(), model.topics.finest)
    return Sample.of(examples.filter(at >= 0), at[at >= 0], np.ones(np.count_nonzero(at >= 0)), model.vocabulary)


def example_columns(model: TopicModel, sample: Sample, marks: Marks) -> dict[str, pa.Array]:
    """The lists of texts in the table "topics", for one level."""
    columns = [sample.table[name].combine_chunks() for name in ("id", "source", "text", "rows", "time")]
    quotes = pa.StructArray.from_arrays(columns, fields=list(pa.struct(_QUOTE)))
    return {
        name: pa.ListArray.from_arrays(np.r_[0, np.cumsum((rows >= 0).sum(axis=1))], quotes.take(rows[rows >= 0]))
        for name, rows in _chosen(model, sample, marks).items()
    }


def mask_examples(model: TopicModel, rows: list[dict[str, Any]]) -> None:
    """Mask the examples in some rows of "topics" again, since the model may hide more words by now."""
    examples = [one for row in rows for name in LISTS for one in row[name]]
    distinct = list({one["text"] for one in examples})
    masked = dict(zip(distinct, quoted(model, distinct), strict=True))
    for one in examples:
        one["text"] = masked.get(one["text"], one["text"])


def in_turn(lists: Iterable[Sequence[Any]]) -> list[Any]:
    """The first of each list, then the second of each, and so on, without repeats."""
    mixed = list(filter(None, chain.from_iterable(zip_longest(*lists))))
    return [one for at, one in enumerate(mixed) if one not in mixed[:at]]


def _chosen(model: TopicModel, sample: Sample, marks: Marks) -> dict[str, np.ndarray]:
    """For each list, (topics, texts) rows of the sample, and -1 where there are no more."""
    chooser, table, wanted = _Chooser(sample, marks), sample.table, model.settings.summary.examples
    is_long = is_among(table["source"], [source.name for source in model.sources if source.is_long])
    is_weak, rank, copies = (table[name].to_numpy() for name in ("is_weak", "rank", "rows"))
    is_short = ~is_long & ~is_weak
    return {
        "typical_texts": chooser.best(is_short, wanted),
        "peak_texts": chooser.best(is_short & (rank < 0), wanted, rank, table["period"].to_numpy()),
        "weak_texts": chooser.best(is_weak, min(wanted, WEAK_TEXTS), -copies),
        "best_documents": chooser.best(is_long, min(wanted, BEST_DOCUMENTS), rank),
    }


class _Chooser:
    """Chooses one text for every topic of a level in each round."""

    def __init__(self, sample: Sample, marks: Marks) -> None:
        self._topic, self._n_topics = marks.group_of[sample.cluster], len(marks.ids)
        self._cells, self._lengths = sample.has_word, np.sqrt(np.maximum(np.diff(sample.starts), 1))
        self._profiles = marks.profiles

    def best(
        self, is_candidate: np.ndarray, wanted: int, rank: np.ndarray | None = None, period: np.ndarray | None = None
    ) -> np.ndarray:
        """Those of the lowest rank, and then those closest, by cosine, to the topic's profile of words.

        No two are near-repeats or, if periods are given, of one period.
        """
        rows, chosen = np.flatnonzero(is_candidate), np.full((self._n_topics, wanted), -1)
        cells, topic = self._cells[rows].tocoo(), self._topic[rows]
        weights = np.asarray(self._profiles[topic[cells.row], cells.col]).ravel() if cells.nnz else np.empty(0)
        word = np.unique(topic[cells.row].astype(np.int64) * cells.shape[1] + cells.col, return_inverse=True)[1]
        n_words, left = np.bincount(cells.row, minlength=len(rows)), np.arange(len(rows))
        for turn in range(wanted):
            closeness = np.bincount(cells.row, weights, len(rows)) / self._lengths[rows]
            ranks = () if rank is None else (rank[rows[left]],)
            order = left[np.lexsort((-closeness[left], *ranks))]
            topics, firsts = np.unique(topic[order], return_index=True)
            chosen[topics, turn] = rows[order[firsts]]
            taken = np.searchsorted(rows, chosen[topic, turn])
            is_shown = np.bincount(word, taken[cells.row] == cells.row)[word] > 0
            weights = np.where(is_shown, _AFTER_SHOWN * weights, weights)
            if period is None:
                shorter, longer = np.sort([n_words, n_words[taken]], axis=0)
                most = _MOST_SHARED * np.maximum(shorter, np.minimum(longer, _LEAST_LENGTH))
                is_repeat = np.bincount(cells.row, is_shown, len(rows)) > most
            else:
                is_repeat = period[rows] == period[rows[taken]]
            left = left[~is_repeat[left] & (taken[left] != left)]
        return chosen


def _ranked_by_period(pool: pa.Table, history: History) -> pa.Table:
    """Give each short text its period, and as its rank how far its topic then fell short of the expected volume."""
    volume, is_timed = history.volume, pool["time"].is_valid().to_numpy()
    if history.unit is None:
        return pool
    shortfall = expectation(volume)[0] - volume["rows"].to_numpy() + volume["weak"].to_numpy()
    periods = period_of(minutes_of(pool["time"].fill_null(pa.scalar(0, TIME)).to_numpy()), history.unit)
    cells = (volume["period"].to_numpy() << 24) + volume["topic"].to_numpy()
    own = (periods << 24) + pool["topic"].to_numpy()
    at = np.searchsorted(cells, own).clip(max=len(cells) - 1)
    rank = np.where(is_timed, shortfall[at] * (cells[at] == own), pool["rank"].to_numpy())
    return with_columns(pool, rank=rank, period=pa.array(periods, mask=~is_timed))


def _known_terms(model: TopicModel, table: pa.Table) -> pa.Array:
    """The texts' terms, with a mark for each that the vocabulary lacks, so that what is masked is not stored."""
    starts, words = model.vocabulary.look_up(table["terms"])
    terms = model.vocabulary.terms.take(pa.array(words, mask=words < 0)).fill_null("?")
    return pc.binary_join(pa.ListArray.from_arrays(starts.astype(np.int32), terms), SEPARATOR)
