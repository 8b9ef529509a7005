"""Score the user's own categories and corrections. docs/method/categories.md has the figures.

Classes reach a fit only as names, as five pins each, or as 50 corrections. Pinned rows are never scored.
The seed draws the examples, the classes or the corrections. Where there is nothing to draw, it is that of the fit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import ddmafs_spark as ddmafs
from benchmarks.corpora import MINILM, vectors_of
from benchmarks.harness import Runs, nmi, parser, print_table
from ddmafs_spark.encoder.loading import load_encoder
from ddmafs_spark.encoder.prose import prose
from ddmafs_spark.encoder.sentences import SentenceEncoder

CORPORA = ["banking77", "clinc150", "agnews", "bbc", "stackoverflow"]
N_EXAMPLES, N_CORRECTIONS = 5, 50
AG_NEWS = {"1": "World", "2": "Sports", "3": "Business", "4": "Science and technology"}
# clinc150's texts that are out of scope. They are fitted, but are no class.
NO_CLASS = "oos"

Figures = dict[str, float]


def names(folder: Path, corpus: str, seed: int) -> Figures:
    """Accuracy from the classes' names alone, with the encoder."""
    with _opened(folder, corpus) as (rows, vectors):
        classes = _classes(rows)
        found = _categories(ddmafs.fit(rows, categories=dict.fromkeys(classes, ""), encoder=MINILM, seed=seed))
        nearest = classes[(vectors @ load_encoder(MINILM).encode(classes.tolist()).T).argmax(axis=1)]
    return {"Ours": _accuracy(rows, found), "Nearest name": _accuracy(rows, nearest)}


def examples(folder: Path, corpus: str, seed: int) -> Figures:
    """Accuracy from five examples of each class, with the encoder."""
    with _opened(folder, corpus) as (rows, vectors):
        return _from_examples(rows, vectors, seed, encoder=MINILM)


def words(folder: Path, corpus: str, seed: int) -> Figures:
    """Accuracy from five examples of each class, with words alone."""
    with _opened(folder, corpus) as (rows, _):
        return _from_examples(rows, TfidfVectorizer().fit_transform(rows.text), seed)


def half_named(folder: Path, corpus: str, seed: int) -> Figures:
    """Half of the classes are given by name, with the encoder."""
    with _opened(folder, corpus) as (rows, _):
        given = _half(rows, seed)
        return _beside(rows, given, ddmafs.fit(rows, categories=dict.fromkeys(given, ""), encoder=MINILM))


def half_pinned(folder: Path, corpus: str, seed: int) -> Figures:
    """Half of the classes are given by five examples each, with the encoder."""
    return _half_from_examples(folder, corpus, seed, encoder=MINILM)


def half_words(folder: Path, corpus: str, seed: int) -> Figures:
    """Half of the classes are given by five examples each, with words alone."""
    return _half_from_examples(folder, corpus, seed)


def corrections(folder: Path, corpus: str, seed: int) -> Figures:
    """50 corrections of a model of the classes' names, with the encoder."""
    with _opened(folder, corpus) as (rows, _):
        model = ddmafs.fit(rows, categories=dict.fromkeys(_classes(rows), ""), encoder=MINILM)
        return _corrected(rows, model, seed, encoder=MINILM)


def renamed(folder: Path, corpus: str, seed: int) -> Figures:
    """50 corrections of a model of words alone, whose clusters were merged and named after their commonest class."""
    with _opened(folder, corpus) as (rows, _):
        model = ddmafs.fit(rows)
    commonest = rows.label.groupby(model.assignments.cluster).agg(lambda labels: labels.mode()[0])
    for name, clusters in commonest[commonest != NO_CLASS].groupby(commonest).groups.items():
        model = (model.merge(list(clusters)) if len(clusters) > 1 else model).rename(clusters[0], name)
    return _corrected(rows, model, seed)


@contextmanager
def _opened(folder: Path, corpus: str) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """A corpus and its vectors. Meanwhile the encoder takes the corpus's own from those that were kept."""
    path = folder / corpus / "short.parquet"
    rows, vectors, encode = pd.read_parquet(path), vectors_of(path, MINILM), SentenceEncoder.encode
    rows = rows.assign(label=rows.label.replace(AG_NEWS).str.replace("_", " "), pin=None)
    kept = dict(zip(prose(pa.array(rows.text, pa.string())).to_pylist(), vectors, strict=True))

    def recalled(encoder: SentenceEncoder, texts: list[str], threads: int | None = None) -> np.ndarray:
        if new := [text for text in texts if text not in kept]:
            kept.update(zip(new, encode(encoder, new, threads), strict=True))
        return np.array([kept[text] for text in texts])

    with patch.object(SentenceEncoder, "encode", recalled):
        yield rows, vectors


def _classes(rows: pd.DataFrame) -> np.ndarray:
    return np.setdiff1d(rows.label.to_numpy(str), [NO_CLASS])


def _half(rows: pd.DataFrame, seed: int) -> list[str]:
    classes = np.random.default_rng(seed).permutation(_classes(rows))
    return classes[: len(classes) // 2].tolist()


def _with_examples(rows: pd.DataFrame, classes: Any, seed: int) -> pd.DataFrame:
    chosen = rows[rows.label.isin(classes)].groupby("label").sample(N_EXAMPLES, random_state=seed)
    return rows.assign(pin=chosen.label)


def _categories(model: Any) -> np.ndarray:
    return model.assignments.category.fillna("").to_numpy()


def _accuracy(rows: pd.DataFrame, found: np.ndarray) -> float:
    """A text with no category is wrong."""
    return float((rows.label == found)[rows.pin.isna() & (rows.label != NO_CLASS)].mean())


def _from_examples(rows: pd.DataFrame, features: Any, seed: int, **settings: Any) -> Figures:
    rows = _with_examples(rows, _classes(rows), seed)
    found, pinned = (
        _categories(ddmafs.fit(rows, pin_col="pin", **settings)),
        np.flatnonzero(rows.pin.notna()),
    )
    rival = LogisticRegression().fit(features[pinned], rows.label.iloc[pinned]).predict(features)
    return {"Ours": _accuracy(rows, found), "Logistic regression": _accuracy(rows, rival)}


def _half_from_examples(folder: Path, corpus: str, seed: int, **settings: Any) -> Figures:
    with _opened(folder, corpus) as (rows, _):
        rows = _with_examples(rows, given := _half(rows, seed), seed)
        return _beside(rows, given, ddmafs.fit(rows, pin_col="pin", **settings))


def _beside(rows: pd.DataFrame, given: list[str], model: Any) -> Figures:
    found, is_given = _categories(model), rows.label.isin(given).to_numpy()
    is_other = ~is_given & (rows.label != NO_CLASS).to_numpy()
    outside = is_other & (found == "")
    return {
        "Given classes right": _accuracy(rows[is_given], found[is_given]),
        "Others with no category": float(outside.sum() / is_other.sum()),
        "NMI of their clusters": nmi(rows.label[outside], model.assignments.cluster.fillna(-1)[outside]),
    }


def _corrected(rows: pd.DataFrame, model: Any, seed: int, **settings: Any) -> Figures:
    """The refit is given no pins, so it must remember them."""

    def labels(model: Any) -> np.ndarray:
        return np.array([one.label for one in model.assign(rows.text)])

    before = labels(model)
    wrong = rows[(rows.label != before) & rows.label.isin(model.labels.values())].sample(
        N_CORRECTIONS, random_state=seed
    )
    rows = rows.assign(pin=wrong.label)
    updated = model.update(rows.loc[wrong.index], pin_col="pin")
    figures = {"Others before": _accuracy(rows, before)}
    for step, after in ("update", updated), ("refit", ddmafs.fit(rows.text, model=updated, seed=1, **settings)):
        found = labels(after)
        figures |= {f"After {step}": _accuracy(rows, found), f"Stuck in {step}": int((rows.pin == found).sum())}
    return figures


PARTS = {
    **{part.__name__: (part, CORPORA) for part in (names, examples, words, half_words, corrections, renamed)},
    **{part.__name__: (part, ["clinc150"]) for part in (half_named, half_pinned)},
}


def main() -> None:
    options = parser(__doc__, PARTS, seeds=3).parse_args()
    runs = Runs.of(options)
    for part, corpora in map(PARTS.get, options.parts):
        means = pd.DataFrame({one: pd.DataFrame(runs.each_seed(part, runs.data, one)).mean() for one in corpora}).T
        means.loc["Mean"] = means.mean()
        print(f"\n{part.__doc__}")
        print_table(["Corpus", *means.columns], means.round(3).itertuples())


if __name__ == "__main__":
    main()
