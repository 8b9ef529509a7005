"""The Model."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from ddmafs_spark.config.fit import LabelSettings
from ddmafs_spark.config.update import CHANGEABLE
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.local.base import BaseModel
from ddmafs_spark.ml.params import PARAMS, TRANSFORM_SETTINGS, SettingParams, camel, update_values, with_params
from ddmafs_spark.ml.persistence import Reader, Writer, metadata_of, read_metadata, read_model, restore, write_model
from ddmafs_spark.ml.sources import (
    Frames,
    Given,
    backend_of,
    check_columns,
    check_frame,
    parts_of,
    remembered_columns,
    warn_of_lost_columns,
)
from ddmafs_spark.ml.transform import output_columns, with_labels
from ddmafs_spark.ml.udf import Fitted, Wanted, labelling_udf
from ddmafs_spark.model.labelling import vector_column
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.pipeline.encoders import encoder_of, with_encoder_at
from ddmafs_spark.pipeline.result import Result
from ddmafs_spark.pipeline.runs import update_parts
from ddmafs_spark.spark.backend import SparkBackend
from ddmafs_spark.spark.inputs.failures import explained
from ddmafs_spark.spark.kernels import share_kernels


@with_params(settable=TRANSFORM_SETTINGS)
class DDMAfsModel(Model, SettingParams, BaseModel, MLReadable["DDMAfsModel"], MLWritable):
    """Labels texts with clusters. `DDMAfs.fit` makes one, and `load` opens one, or the OUTPUT of a command."""

    _wording = PARAMS

    def __init__(self, result: Result) -> None:
        super().__init__()
        self._hold(result)

    def _hold(self, result: Result) -> None:
        # The labelled rows were staged for the run alone. `transform` gives them again.
        self._run, self._fitted = replace(result, assignments=None), Fitted(result.model)
        known = result.model.settings.flat() | remembered_columns(result.record)
        fitted = {camel(name): value for name, value in known.items()}
        if (space := result.model.space) and space.encoder:
            fitted["encoder"] = space.encoder.name
        self._setDefault(**{name: value for name, value in fitted.items() if self.hasParam(name)})

    @property
    def _result(self) -> Result:  # type: ignore[override]
        """The run, with what the Params have changed in its model since."""
        model, labels = self._run.model, LabelSettings.pick(self._values())
        if model.space and model.space.encoder and self.getOrDefault("encoder") != model.space.encoder.name:
            model = with_encoder_at(model, encoder_of(model, self.getOrDefault("encoder")))
        elif labels == model.settings.labels:
            return self._run
        return replace(self._run, model=replace(model, settings=replace(model.settings, labels=labels)))

    def _with(self, result: Result) -> "DDMAfsModel":
        copy = self.copy()
        copy._defaultParamMap = dict(copy._defaultParamMap)
        copy._hold(result)
        return copy

    def __repr__(self) -> str:
        topics = self._fitted.topics
        sources = ", ".join(source.name for source in topics.sources)
        return f"DDMAfsModel: uid={self.uid}, {len(topics.clusters)} clusters, sources: {sources}"

    @property
    def _spark(self) -> SparkSession:
        return SparkBackend().require_session()

    def _frame(self, table: pa.Table) -> DataFrame:
        spark = self._spark
        # Spark 3.5 takes no Arrow table, and its way through pandas depends on the session's settings.
        rows: Any = table.to_pylist() if spark.version.startswith("3.") else table
        return spark.createDataFrame(rows, from_arrow_schema(table.schema))

    def transform(self, dataset: DataFrame, params: Any = None, *, source: str | None = None) -> DataFrame:
        """Add each row's cluster, probability, score and status, and what Params ask for. It may be a stream.

        `source` says what the rows are: "short", "long" or a source's name. Without it they are short texts, unless
        the DataFrame has the column `sourceCol`.
        """
        return self.copy(params)._transform(dataset, source)

    def _transform(self, dataset: DataFrame, source: str | None = None) -> DataFrame:
        values, sources = self._values(), self._fitted.sources
        check_frame(dataset)
        if source is not None and source not in sources:
            raise UserError(f"The model has no source {source!r}. Its sources are: {', '.join(sorted(sources))}.")
        kind, record = sources.get(source or ""), self._run.record
        values |= {name: one for name, one in remembered_columns(record, kind).items() if not self.isSet(camel(name))}
        warn_of_lost_columns(dataset.schema, record, kind, values)
        values["has_links"] = self._fitted.topics.links is not None
        with PARAMS.errors():
            outputs = output_columns(values, dataset.columns)
            wanted = Wanted(tuple(outputs), values["min_score"], values["runners_up"], values["encoder"])
            share_kernels(dataset.sparkSession)
            label = labelling_udf(self._fitted, dataset, wanted, values["work_dir"])
            return with_labels(dataset, label, outputs, kind, values, _vector_col(self._fitted.topics, kind, values))

    def update(self, dataset: Frames | None = None, *, long: Frames | None = None, **params: Any) -> "DDMAfsModel":
        """A copy that has learned from more texts, and whose tables describe them. Ids and names stay.

        The texts are given as to `DDMAfs.fit`. `params` are the flags of `ddmafs update`, such as `halfLife`.
        """
        with PARAMS.errors(), explained("the input"):
            given, fitted = update_values(params), self._result.model.settings.flat()
            values = {name: value for name, value in self._values().items() if name not in fitted} | given
            chosen = {name for name in self._values() if self.isSet(camel(name))} | given.keys()
            parts = parts_of(Given(dataset, long), values, chosen)
            check_columns(parts, given)
            updated = self._with(PARAMS.warned(update_parts(backend_of(parts), parts, values, self._result)))
        for name in (given.keys() & set(CHANGEABLE)) | {"encoder"}:
            updated.clear(updated.getParam(camel(name)))
        return updated

    def write(self) -> Writer:
        """A writer, as in `write().overwrite().save(path)`."""
        return Writer(self._save)

    def _save(self, path: str, spark: SparkSession | None) -> None:
        saved = write_model(self._result, metadata_of(self, "DDMAfsModel"), path, spark)
        run = self._run.with_ids_after(saved)
        self._run = replace(run, record=saved.record, origin=saved.origin, ledger=saved.ledger, place=saved.place)

    @classmethod
    def read(cls) -> Reader:
        """A reader. `load(path)` is short for `read().load(path)`."""
        return Reader(cls._open)

    @classmethod
    def _open(cls, path: str, spark: SparkSession | None) -> "DDMAfsModel":
        metadata = read_metadata(open_folder(path, spark), "DDMAfsModel")
        model = cls(read_model(path, spark))
        if metadata:
            restore(model, metadata)
        return model


def _vector_col(model: TopicModel, source: SourceKind | None, values: dict[str, Any]) -> str | None:
    """The column that `transform` reads vectors from. Params name it only if it is not called as in the fit."""
    kind = source or SourceKind("short", False)
    fitted = vector_column(model, kind)
    return fitted and (values["long_vector_col" if kind.is_long else "vector_col"] or fitted)
