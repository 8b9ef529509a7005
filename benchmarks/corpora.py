"""The labelled corpora, and the cases that are made from them. docs/quality.md says where each comes from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ddmafs_spark.corpus.texts import input_table

PAIRED = "papers3", "bbc", "ng20", "tweets_news5"
UNPAIRED = "tweet89", "googlenews_t", "stackoverflow", "crisis26"
LANGUAGES = {"news_fr": "fr", "thucnews_zh": "zh"}


@dataclass(frozen=True)
class Case:
    """One way of fitting a corpus. Labels reach the fit only as the number of clusters, or as pins.

    Attributes:
        long_from: the corpus whose long documents are used, if any.
        n_long: use only this many of them.
        n_short: use only this many short texts.
        n_pins: pin this many long documents of each class.
        told: give the true number of classes as `n_clusters`.
    """

    title: str
    corpus: str
    long_from: str | None = None
    n_long: int | None = None
    n_short: int | None = None
    n_pins: int = 0
    told: bool = False

    def load(self, folder: Path, seed: int) -> tuple[dict[str, pa.Table], np.ndarray]:
        """The sources to fit, and the short texts' classes. The seed picks the documents and the pins."""
        short = pq.read_table(folder / self.corpus / "short.parquet")
        if self.n_short:
            short = short.take(np.random.default_rng(seed).permutation(len(short))[: self.n_short])
        sources = {"short": input_table("short", short["text"].to_pylist())}
        if self.long_from:
            long = pq.read_table(folder / self.long_from / "long.parquet")
            long = long.take(np.random.default_rng(seed).permutation(len(long))[: self.n_long])
            pins = _first_of_each(long["label"].to_pylist(), self.n_pins)
            sources["long"] = input_table("long", long["text"].to_pylist(), pin=pins)
        return sources, np.array(short["label"].to_pylist())


def _first_of_each(classes: list[str], n: int) -> list[str | None]:
    pins: list[str | None] = [None] * len(classes)
    for name in set(classes):
        for row in np.flatnonzero(np.array(classes) == name)[:n]:
            pins[row] = name
    return pins


def _whole(name: str, **options: bool) -> Case:
    return Case(name, name, name if name in (*PAIRED, "news_fr") else None, **options)


TABLES = {
    "inferred": [_whole(name) for name in PAIRED + UNPAIRED],
    "told": [_whole(name, told=True) for name in PAIRED + UNPAIRED],
    "long": [
        *(Case(f"{name}, short texts alone", name) for name in PAIRED),
        Case("ng20, 400 long documents", "ng20", "ng20", n_long=400),
        Case("tweet89, with the bbc articles", "tweet89", "bbc"),
    ],
    "languages": [_whole(name) for name in LANGUAGES],
}
