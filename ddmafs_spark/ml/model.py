"""The Model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.ml import Model
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame, SparkSession

from ddmafs_spark.config.fit import LabelSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.io.output import open_run
from ddmafs_spark.ml.names import camel, param_errors
from ddmafs_spark.ml.params import SettingParams, with_params
from ddmafs_spark.ml.persistence import Reader, Writer, metadata_of, read_metadata, read_summary, restore, write_model
from ddmafs_spark.ml.settings import TRANSFORM_SETTINGS
from ddmafs_spark.ml.sources import check_frame
from ddmafs_spark.ml.summary import Summary
from ddmafs_spark.ml.transform import with_labels
from ddmafs_spark.ml.udf import Fitted, labelling_udf
from ddmafs_spark.model import edits
from ddmafs_spark.model.store import from_files
from ddmafs_spark.model.topics import TopicModel
from ddmafs_spark.summary.regroup import regrouped
from ddmafs_spark.workflows.results import findings


@with_params(settable=TRANSFORM_SETTINGS)
class DDMAfsModel(Model, SettingParams, MLReadable["DDMAfsModel"], MLWritable):
    """Labels texts with clusters. `DDMAfs.fit` makes one, and `load` opens one, or the OUTPUT of a command."""

    def __init__(self, topics: TopicModel, summary: Summary) -> None:
        super().__init__()
        self._fitted, self._summary = Fitted(topics), summary
        fitted = {camel(name): value for name, value in topics.settings.flat().items()}
        self._setDefault(**{name: value for name, value in fitted.items() if self.hasParam(name)})

    def __repr__(self) -> str:
        topics = self._fitted.topics
        sources = ", ".join(source.name for source in topics.sources)
        return f"DDMAfsModel: uid={self.uid}, {len(topics.clusters)} clusters, sources: {sources}"

    @property
    def summary(self) -> Summary:
        """The fit's findings: a short table when printed, and the report as the last value of a notebook's cell."""
        return self._summary

    @property
    def clusters(self) -> DataFrame:
        """A row for each cluster, with its label, sizes, top words and typical texts."""
        return self.table("clusters")

    def table(self, name: str) -> DataFrame:
        """One of the fit's tables: clusters, themes, statuses, vocabulary, trace or, with timeCol, volume."""
        return self._summary._frame(name)

    def transform(self, dataset: DataFrame, params: Any = None, *, source: str | None = None) -> DataFrame:
        """Add each row's cluster, probability, score and status. The DataFrame may be a stream.

        `source` says what the rows are: "short", "long" or a source's name. Without it they are short texts, unless
        the DataFrame has the column `sourceCol`.
        """
        return self.copy(params)._transform(dataset, source)

    def _transform(self, dataset: DataFrame, source: str | None = None) -> DataFrame:
        values, sources = self._values(), self._fitted.sources
        check_frame(dataset)
        if source is not None and source not in sources:
            raise UserError(f"The model has no source {source!r}. Its sources are: {', '.join(sorted(sources))}.")
        with param_errors():
            label = labelling_udf(self._fitted, dataset, values["min_score"], values["work_dir"])
            return with_labels(dataset, label, sources.get(source or ""), values)

    def rename(self, cluster: int | str, name: str | None) -> "DDMAfsModel":
        """A copy in which a cluster, given by its number or its name, has this name for its label."""
        return self._edited(edits.rename, cluster, name)

    def merge(self, clusters: Sequence[int | str]) -> "DDMAfsModel":
        """A copy in which these clusters are one, with the number of the first."""
        return self._edited(edits.merge, clusters)

    def mute(self, cluster: int | str, muted: bool = True) -> "DDMAfsModel":
        """A copy that leaves a cluster's texts unassigned, with the status `muted`, or that no longer does."""
        return self._edited(edits.mute, cluster, muted)

    def coarsen(self, themes: int) -> "DDMAfsModel":
        """A copy in which the most alike clusters are merged, until this many are left."""
        return self._edited(edits.coarsen, themes)

    def _edited(self, edit: Callable[..., TopicModel], *arguments: Any) -> "DDMAfsModel":
        before, record = self._fitted.topics, self._summary.record
        with param_errors():
            after = edit(before, *arguments)
        tables = regrouped(self._summary._tables(), before, after)
        found = findings(tables, after, ())
        record = {**record, "clusters": found["clusters"], "rows": found["rows"]}
        copy = self.copy()
        copy._fitted, copy._summary = Fitted(after), Summary(record, tables)
        return copy

    def write(self) -> Writer:
        """A writer, as in `write().overwrite().save(path)`."""
        topics = self._fitted.topics
        settings = replace(topics.settings, labels=LabelSettings.pick(self._values()))
        topics = replace(topics, settings=settings)
        return Writer(partial(write_model, topics, self._summary, metadata_of(self, "DDMAfsModel")))

    @classmethod
    def read(cls) -> Reader:
        """A reader. `load(path)` is short for `read().load(path)`."""
        return Reader(cls._open)

    @classmethod
    def _open(cls, path: str, spark: SparkSession | None) -> "DDMAfsModel":
        metadata = read_metadata(open_folder(path, spark), "DDMAfsModel")
        run = open_run(path, spark)
        model = cls(from_files(run.read), read_summary(run))
        if metadata:
            restore(model, metadata)
        else:
            model.setParams(**_columns_of(run.record))
        return model


def _columns_of(record: dict[str, Any]) -> dict[str, str]:
    """The columns that a command read its first short and long sources from, as Params."""
    first = {one["is_long"]: one for one in reversed(record.get("inputs", {}).values())}
    short, long = first.get(False, {}), first.get(True, {})
    found = {"textCol": short.get("text_col"), "languageCol": short.get("language_col")}
    if long.get("text_col") != short.get("text_col"):
        found["longTextCol"] = long.get("text_col")
    return {name: value for name, value in found.items() if value}
