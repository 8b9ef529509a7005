"""The data that the page's script shows, at the most detail that there is room for."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ddmafs_spark.model.topic_history import TIME
from ddmafs_spark.report.contents import Contents
from ddmafs_spark.report.formatting import clipped
from ddmafs_spark.report.timeline import Timeline
from ddmafs_spark.report.tree import Row, is_mostly_weak, rank, topic_key
from ddmafs_spark.summary.masking import masked
from ddmafs_spark.summary.word_index import WordIndex
from ddmafs_spark.text.spelling import unescaped

_MOST_SWEEPS, _MOST_VALUES, _MOST_SOURCES = 400, 8, 20
# Characters of a word, a phrase, an id or a source's name.
_NAME = 60
# The largest topics are read most, and keep all their detail for as long as the others have any examples.
_FAVOURED = 100
_LISTS = {"texts": "typical_texts", "peakTexts": "peak_texts", "documents": "best_documents", "weakTexts": "weak_texts"}


@dataclass(frozen=True)
class Detail:
    """Upper limits: examples of each kind for a topic, characters of one, cells of the word index, and topics."""

    n_examples: int
    n_characters: int
    n_indexed: int
    n_topics: int


DETAILS = (
    Detail(30, 500, 400_000, 20_000),
    Detail(3, 200, 300_000, 20_000),
    Detail(2, 140, 200_000, 20_000),
    Detail(1, 100, 150_000, 10_000),
    Detail(0, 0, 100_000, 5_000),
    Detail(0, 0, 10_000, 1_500),
    Detail(0, 0, 0, 300),
)


def payload(contents: Contents, index: WordIndex | None, detail: Detail) -> bytes:
    """Everything that the script needs, as JSON. Counts are given for the finest topics, and it adds them up."""
    tree, timeline, breakdown = contents.tree, contents.timeline, contents.breakdown
    alerts = (row for rows in (contents.trends or {}).values() for row in rows)
    trends = {topic_key(one): row["trend"] for row in alerts for one in (row["topic"], *row.get("also", ()))}
    # A parent is never smaller than its child, and comes before it, so it is never the one left out.
    by_size = sorted(tree.rows.values(), key=lambda row: -row["n_short"] - row["n_long"])
    favoured = {row["key"] for row in by_size[: _FAVOURED if detail.n_examples else 0]}
    kept = {row["key"] for row in by_size[: detail.n_topics]}
    topics, quotes = {}, dict[tuple[Any, ...], int]()
    for position, (key, row) in enumerate(tree.rows.items()):
        if key in kept:
            topic = topics[key] = _topic(row, DETAILS[0] if key in favoured else detail, quotes)
            topic["trend"] = trends.get(key)
            if breakdown:
                topic["values"], topic["valued"] = breakdown.of_topic(position, _MOST_VALUES)
    levels = [(level, name, [row["key"] for row in rows if row["key"] in kept]) for level, name, rows in tree.levels]
    data = {
        "topics": [{name: value for name, value in one.items() if value or name == "id"} for one in topics.values()],
        "levels": [{"id": level, "name": name, "keys": keys} for level, name, keys in levels],
        "quotes": _quotes(list(quotes), timeline),
        "short": contents.n_short,
        "isBatch": contents.trends is not None,
        "since": contents.since,
        "by": breakdown and breakdown.column,
        "trace": _trace(contents.trace),
        **(_time(timeline, tree.nearest(timeline.topics, list(topics))) if timeline else {"periods": []}),
        **(_index(index, tree.nearest(index.topics, list(topics)), detail.n_indexed) if index else {"index": []}),
    }
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode(errors="replace")


def _topic(row: Row, detail: Detail, quotes: dict[tuple[Any, ...], int]) -> Row:
    """Examples are given by their place in `quotes`, which gains those that it lacks. Several levels share most."""

    def place(one: Row) -> int:
        text = clipped(unescaped(one["text"] or ""), detail.n_characters)
        return quotes.setdefault((one["id"], text, one["copies"], one.get("time")), len(quotes))

    return {
        **{name: row[name] for name in ("key", "parent", "label", "colour", "support", "muted")},
        **{name: row[name] for name in ("description", "category")},
        **{name: list(map(place, row[column][: detail.n_examples])) for name, column in _LISTS.items()},
        "id": row["topic"],
        "rank": rank(row),
        "isNamed": bool(row["name"]),
        "isCluster": row["is_cluster"],
        "catchAll": row["catch_all"],
        "mostlyWeak": is_mostly_weak(row),
        "short": row["n_short"],
        "long": row["n_long"],
        "weak": row["n_weak"],
        "total": row["n_total"],
        "seen": row["first_seen"] and [_seconds(row["first_seen"]), _seconds(row["last_seen"])],
        "words": [clipped(word, _NAME) for word in row["top_words"]],
        "phrases": [clipped(phrase, _NAME) for phrase in row["top_phrases"]],
        "related": [topic_key(other) for other in row["related"]],
        "sizes": [(clipped(one["source"], _NAME), one["rows"]) for one in row["sizes"][:_MOST_SOURCES] if one["rows"]],
        "at": None if row["x"] is None else (round(row["x"], 3), round(row["y"], 3)),
    }


def _seconds(time: datetime | None) -> int | None:
    return None if time is None else math.floor(time.timestamp())


def _quotes(quotes: list[tuple[Any, ...]], timeline: Timeline | None) -> list[list[Any]]:
    """Each one's id, text, copies, time, and place among the periods. An id may be someone's address."""
    times = pa.array([time for *_, time in quotes], TIME).to_numpy(zero_copy_only=False)
    places = timeline.places(times).tolist() if timeline else [-1] * len(quotes)
    return [
        [clipped(masked(id_) if "@" in str(id_) else id_, _NAME), text, copies, _seconds(time), place]
        for (id_, text, copies, time), place in zip(quotes, places, strict=True)
    ]


def _time(timeline: Timeline, nearest: sp.csr_matrix) -> Row:
    return {
        "unit": timeline.unit,
        "periods": timeline.periods,
        "numbers": timeline.numbers.tolist(),
        "volume": _sparse_rows(nearest @ timeline.counts),
        "weakVolume": _sparse_rows(nearest @ timeline.weak),
        "spikes": [(topic_key(one.topic), one.at, one.n_short, round(one.expected)) for one in timeline.spikes],
    }


def _index(index: WordIndex, nearest: sp.csr_matrix, most: int) -> Row:
    """For each word: itself, its stem if that differs, its count, and its counts in the topics.

    Where room is short, the cells that add least to a relevance are left out.
    """
    counts, documents = (index.counts @ nearest.T).tocoo(), nearest @ index.documents
    totals = np.bincount(counts.row, counts.data, len(index.words))
    overlaps = counts.data / np.sqrt(np.maximum(totals[counts.row] * documents[counts.col], 1e-9))
    best = np.argpartition(-overlaps, most)[:most] if most < len(overlaps) else slice(None)
    cells = _sparse_rows(sp.csr_matrix((counts.data[best], (counts.row[best], counts.col[best])), counts.shape))
    rows = zip(index.words.to_pylist(), index.terms.to_pylist(), _whole(totals).tolist(), cells, strict=True)
    return {
        "index": [
            [word, "" if term == word else term, n, own] for word, term, n, own in rows if own and len(word) <= _NAME
        ],
        "stopWords": index.stop_words,
        "documents": documents.round().astype(int).tolist(),
    }


def _sparse_rows(matrix: sp.csr_matrix) -> list[list[int]]:
    """Each row as pairs of a step from the last column, or from 0, and a count. Steps compress better than columns."""
    matrix = matrix.sorted_indices()
    steps, firsts = np.diff(matrix.indices, prepend=0), matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    steps[firsts] = matrix.indices[firsts]
    pairs = np.c_[steps, _whole(matrix.data)].ravel().tolist()
    return [pairs[start:stop] for start, stop in pairwise((2 * matrix.indptr).tolist())]


def _whole(counts: np.ndarray) -> np.ndarray:
    """Counts that have faded still count as one."""
    return np.maximum(np.rint(counts), 1).astype(np.int64)


def _trace(trace: Sequence[Row]) -> Row:
    """The sweeps that the result is the average of, and that the verdict is about."""
    drawn = [row for row in trace if row["phase"] == "sample" and math.isfinite(row["log_likelihood"])]
    thinned = drawn[:: -(len(drawn) // _MOST_SWEEPS + 1)][::-1]
    return {
        "sweeps": [1, len(drawn)],
        "fit": [round(row["log_likelihood"], 1) for row in thinned],
        "clusters": [row["k_short"] for row in thinned],
    }
