"""Fit the first batch of a stream, update with each later one, and score each text by the label it got on arrival.

python -m benchmarks.streams DATA [--parts stories disasters]
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import ddmafs_spark
from benchmarks.corpora import MINILM, vectors_of
from benchmarks.harness import Runs, nmi, parser, print_table

# A new story is a class with this many texts in a batch, and fewer than the second number before.
STORY_TEXTS, EARLIER_TEXTS = 30, 3
# Papers on event detection score the days of `event2012` from this one on.
FIRST_SCORED_DAY = 6
SHUFFLED = "stackoverflow", "banking77", "agnews", "searchsnippets", "crisis26", "googlenews_t"
ALERT_ROWS, CHANGED_CLASSES = 60_000, 4


def read(folder: Path, corpus: str) -> pd.DataFrame:
    return pd.read_parquet(folder / corpus / "short.parquet")


def equal_parts(rows: pd.DataFrame, n_parts: int) -> list[pd.DataFrame]:
    return [rows.iloc[part] for part in np.array_split(np.arange(len(rows)), n_parts)]


def follow(batches: Sequence[pd.DataFrame], seed: int, **settings: Any) -> tuple[pd.DataFrame, Any]:
    """The rows with their `batch`, `cluster` and finest `topic`, and the last model. No label reaches a model."""
    model, labelled = None, []
    for number, batch in enumerate(batches):
        texts = batch.filter(["id", "text", "vector"])
        model = model.update(texts) if model else ddmafs_spark.fit(texts, seed=seed, **settings)
        found = model.assignments
        ids = {"cluster": found.cluster.fillna(-1), "topic": found.topic_path.str[-1].fillna(-1)}
        labelled.append(batch.assign(batch=number, first_free_id=model.topics.topic.max() + 1, **ids))
    rows = pd.concat(labelled)
    # Ids only rise, so one that is as high as this was not there before the row's batch.
    first_new = rows.groupby("batch").first_free_id.first().cummax().shift(fill_value=0)
    return rows.assign(first_new_id=rows.batch.map(first_new)), model


def swallowed(rows: pd.DataFrame, column: str) -> tuple[int, int]:
    """How many new stories went mostly to ids that were there before, and how many there were."""
    sizes = pd.crosstab(rows.batch, rows.label)
    is_story = ((sizes >= STORY_TEXTS) & (sizes.cumsum() - sizes < EARLIER_TEXTS)).iloc[1:].stack()
    in_old = (rows[column] < rows.first_new_id).groupby([rows.batch, rows.label]).mean()
    return int((in_old[is_story.index[is_story]] > 0.5).sum()), int(is_story.sum())


def levels(model: Any) -> str:
    return ", ".join(map(str, model.topics.groupby("level").size()))


def story_figures(folder: Path, corpus: str, has_vectors: bool, seed: int) -> list[str]:
    """`event2012` comes day by day, and `tweets_trec` in 16 equal batches."""
    rows, settings = read(folder, corpus), {"vector_col": "vector"} if has_vectors else {}
    if has_vectors:
        rows["vector"] = list(vectors_of(folder / corpus / "short.parquet", MINILM))
    batches = [day for _, day in rows.groupby(rows.block.astype(int))] if "block" in rows else equal_parts(rows, 16)
    rows, model = follow(batches, seed, **settings)
    days = [
        day
        for _, day in (rows[rows.block.astype(int) >= FIRST_SCORED_DAY] if "block" in rows else rows).groupby("batch")
    ]
    by_day = (
        np.mean([score(day.label, day.cluster) for day in days])
        for score in (normalized_mutual_info_score, adjusted_rand_score)
    )
    lost = ("{} of {}".format(*swallowed(rows, column)) for column in ("topic", "cluster"))
    return [*lost, *(f"{one:.3f}" for one in (nmi(rows.label, rows.cluster), *by_day)), levels(model)]


def stories(runs: Runs) -> Iterator[list[str]]:
    for corpus, has_vectors in ("event2012", False), ("event2012", True), ("tweets_trec", False):
        for seed, figures in enumerate(runs.each_seed(story_figures, runs.data, corpus, has_vectors)):
            yield [f"{corpus}{', with the encoder' * has_vectors}, seed {seed}", *figures]


def disaster_figures(folder: Path, size: int, seed: int) -> list[str]:
    """Fit a sample of `crisis6` up to April 2013, and update daily."""
    rows = read(folder, "crisis6").sample(size, random_state=seed).sort_values("time")
    days = rows.time.astype(str).str[:10]
    rows, model = follow([rows[days < "2013-04"], *(day for _, day in rows[days >= "2013-04"].groupby(days))], seed)
    later = rows[~rows.label.isin(rows.label[rows.batch == 0])]
    # A disaster's first day is the first with enough of its texts to be a story.
    on_first_days = (
        next(day for _, day in own.groupby("batch") if len(day) >= STORY_TEXTS) for _, own in later.groupby("label")
    )
    are_new = [(day.cluster >= day.first_new_id).mean() > 0.5 for day in on_first_days]
    return [f"{size:,}", f"{sum(are_new)} of {len(are_new)}", levels(model)]


def disasters(runs: Runs) -> Iterator[list[str]]:
    sizes = np.linspace(8000, 30_000, 10).round(-2).astype(int).tolist()
    yield from runs.map(disaster_figures, [(runs.data, size, seed) for seed, size in enumerate(sizes)])


def regrouping_figures(folder: Path, seed: int) -> list[str]:
    """`crisis6` in 12 equal batches by time, of which the first is about one storm."""
    rows = read(folder, "crisis6").sort_values("time")
    model, whole = follow(equal_parts(rows, 12), seed)[1], follow([rows], seed)[0]
    paths = pd.DataFrame([one.topic_path or [] for one in model.assign(rows.text.tolist())]).fillna(-1)
    by_level = ", ".join(f"{nmi(rows.label, paths[level]):.3f}" for level in paths)
    return [str(seed), levels(model), by_level, f"{nmi(rows.label, whole.cluster):.3f}"]


def regrouping(runs: Runs) -> Iterator[list[str]]:
    yield from runs.each_seed(regrouping_figures, runs.data)


def shuffled_figures(folder: Path, corpus: str, seed: int) -> list[str]:
    """A corpus in random order, in six equal batches."""
    rows, model = follow(equal_parts(read(folder, corpus).sample(frac=1, random_state=seed), 6), seed)
    later = rows[rows.batch > 0]
    share = (later.cluster >= later.first_new_id.min()).mean()
    return [f"{corpus}, seed {seed}", f"{share:.1%}", f"{nmi(rows.label, rows.cluster):.3f}", levels(model)]


def shuffled(runs: Runs) -> Iterator[list[str]]:
    yield from runs.map(shuffled_figures, [(runs.data, corpus, seed) for corpus in SHUFFLED for seed in runs.seeds])


def alert_figures(folder: Path, corpus: str, seed: int) -> list[str]:
    """Five batches in random order. A sixth then lacks a class that has a cluster of its own, or has it four times."""
    rows = read(folder, corpus).sample(frac=1, random_state=seed)[:ALERT_ROWS]
    first, *batches, last = (batch[["id", "text"]] for batch in equal_parts(rows, 6))
    model, false = ddmafs_spark.fit(first, seed=seed), []
    for batch in batches:
        model = model.update(batch)
        false += model.table("trends").trend.tolist()
    labels = rows.label[last.index]
    table = pd.crosstab(labels, pd.Series([one.cluster for one in model.assign(last.text.tolist())], last.index))
    f1 = 2 * table / np.add.outer(table.sum(axis=1).to_numpy(), table.sum(axis=0).to_numpy())
    told = {"growing": 0, "fading": 0}
    for label in f1.max(axis=1).nlargest(CHANGED_CLASSES).index:
        # The other classes are thinned, since more texts of this one would be copies.
        thinned = last[(labels == label) | (np.arange(len(last)) % 4 == 0)]
        for trend, batch in zip(told, (thinned, last[labels != label]), strict=True):
            found = model.update(batch).table("trends")
            told[trend] += ((found.trend == trend) & (found.cluster == f1.loc[label].idxmax())).any()
    return [f"{corpus}, seed {seed}", *(str(false.count(trend)) for trend in told), *map(str, told.values())]


def alerts(runs: Runs) -> Iterator[list[str]]:
    corpora = *SHUFFLED, "clinc150", "reddit250k"
    yield from runs.map(alert_figures, [(runs.data, corpus, seed) for corpus in corpora for seed in runs.seeds])


def long_run(runs: Runs) -> Iterator[list[str]]:
    """`reddit1m` in 100 equal batches by time."""
    first, *batches = equal_parts(read(runs.data, "reddit1m").sort_values("time")[["id", "text"]], 100)
    model, seconds = ddmafs_spark.fit(first), []
    for number, batch in enumerate(batches, 2):
        started = time.perf_counter()
        model = model.update(batch)
        seconds.append(time.perf_counter() - started)
        if number % 10 == 0:
            with tempfile.TemporaryDirectory() as folder:
                model.save(Path(folder, "out"))
                size = sum(file.stat().st_size for file in Path(folder, "out", "model").iterdir())
            yield [str(number), f"{np.mean(seconds[-10:]):.1f}", f"{size / 1e6:.1f}", levels(model)]


PARTS = {
    "stories": (stories, ["Stream", "Swallowed", "By a cluster", "NMI", "NMI by batch", "ARI by batch", "Levels"]),
    "disasters": (disasters, ["Rows", "Disasters with a new cluster", "Levels"]),
    "regrouping": (regrouping, ["Seed", "Levels", "Their NMI", "One fit of all"]),
    "shuffled": (shuffled, ["Corpus", "Later texts in new clusters", "NMI", "Levels"]),
    "alerts": (alerts, ["Corpus", "Falsely growing", "Falsely fading", "Growth told", "Fading told"]),
    "long": (long_run, ["Batches", "An update, s", "Model, MB", "Levels"]),
}

if __name__ == "__main__":
    options = parser(__doc__, PARTS, seeds=1).parse_args()
    for rows_of, headings in map(PARTS.get, options.parts):
        print_table(headings, rows_of(Runs.of(options)))
