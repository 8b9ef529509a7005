"""The tables that describe a run."""

from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import summed
from ddmafs_spark.model.topic_history import History
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.breakdown import breakdown_tables, by_finest
from ddmafs_spark.summary.examples import with_examples
from ddmafs_spark.summary.lasting import bounded, recorded, unit_of
from ddmafs_spark.summary.marks import Marks, marks_of
from ddmafs_spark.summary.scan import Scan, Scope, scan
from ddmafs_spark.summary.topics import Texts, cluster_tables, topics_table
from ddmafs_spark.summary.trends import Trends
from ddmafs_spark.summary.usage import learn_wording
from ddmafs_spark.summary.volume import by_period, volume_tables
from ddmafs_spark.summary.words import LevelScores, level_scores

# Not a table of the run: one row for its record, with the times of its first and last short text.
TIMES = "times"


def start_scoring(model: TopicModel) -> Future[list[LevelScores]]:
    """Score the model's words in a thread, so that the driver need not idle during labelling."""
    pool = ThreadPoolExecutor(1)
    scores = pool.submit(level_scores, model)
    pool.shutdown(wait=False)
    return scores


def summarise(labelled: Rows, model: TopicModel) -> dict[str, pa.Table]:
    """Describe labelled rows in one pass. The volume and the examples are theirs alone.

    The tables are "clusters", "topics", "themes" and "statuses"; the volumes and `TIMES` if the rows have times; and
    the breakdowns if they have a column `by`.
    """
    scores, found = start_scoring(model), scan(labelled, Scope.of(model))
    texts, levels = Texts.of(found, model), marks_of(model, scores.result())
    volume = by_period(found.volume, unit_of(model.settings.summary, History()))
    history = replace(model.history, volume=volume, examples=History().examples)
    model = replace(model, history=with_examples(model, levels[-1], history, found.picks))
    return _tables(found, texts, model, levels, "by" in labelled.columns)


def describe(
    labelled: Rows,
    model: TopicModel,
    counted: Collection[str],
    scores: Future[list[LevelScores]] | None = None,
    leeways: Mapping[int, float] | None = None,
) -> tuple[dict[str, pa.Table], TopicModel]:
    """The tables of a fit or an update, and the model to save, which remembers the rows of the `counted` sources.

    They are those of `summarise`, with the earlier batches' volume and examples too. An update also gets "trends".
    """
    scores, found = scores or start_scoring(model), scan(labelled, Scope.of(model))
    texts = Texts.of(found, model)
    fresh = found.fresh([one.name for one in model.sources if one.name in counted and not one.is_long])
    after = learn_wording(model, scores.result(), texts.sample, counted)
    trends = Trends.of(model, fresh, leeways or {})
    levels = marks_of(after, scores.result())
    after = replace(after, history=with_examples(after, levels[-1], recorded(model, fresh, trends), found.picks))
    tables = _tables(found, texts, after, levels, "by" in labelled.columns)
    if len(model.history.tallies):
        tables["trends"] = trends.table(tables["topics"], levels)
    return tables, replace(after, history=bounded(after.history))


def _tables(found: Scan, texts: Texts, model: TopicModel, levels: list[Marks], has_by: bool) -> dict[str, pa.Table]:
    topics = topics_table(model, levels, texts)
    statuses = summed(found.counts.select(["source", "status", "rows"]), "source", "status")
    times = {"first": [pc.min(found.volume["first"])], "last": [pc.max(found.volume["last"])]}
    return {
        **cluster_tables(model, levels, topics),
        "topics": topics,
        "statuses": statuses.sort_by([("source", "ascending"), ("status", "ascending")]),
        **volume_tables(model.history.volume, model.topics),
        **({TIMES: pa.table(times)} if len(found.volume) else {}),
        **(breakdown_tables(by_finest(found.counts, model), model.topics) if has_by else {}),
    }
