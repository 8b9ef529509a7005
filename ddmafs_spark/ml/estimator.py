"""The Estimator."""

from functools import partial
from typing import Any

from pyspark.ml import Estimator
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import SparkSession

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.local.base import BaseModel
from ddmafs_spark.ml.model import DDMAfsModel
from ddmafs_spark.ml.params import PARAMS, SETTINGS, SettingParams, keyword_signature, with_params
from ddmafs_spark.ml.persistence import Reader, Writer, metadata_of, read_metadata, restore, write_estimator
from ddmafs_spark.ml.sources import Frames, Given, backend_of, check_columns, parts_of
from ddmafs_spark.pipeline.runs import fit_parts
from ddmafs_spark.spark.inputs.failures import explained


@with_params(settable=[one.name for one in SETTINGS])
class DDMAfs(Estimator[DDMAfsModel], SettingParams, MLReadable["DDMAfs"], MLWritable):
    """Clusters short texts, with the help of related long documents.

        model = DDMAfs(textCol="body").fit(posts, long=articles)
        model.transform(posts)

    The Params are the settings of `ddmafs fit` in camelCase. `explainParams()` describes them.
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    __init__.__signature__ = keyword_signature()  # type: ignore[attr-defined]

    def fit(self, dataset: Frames, params: Any = None, *, long: Frames | None = None, model: Any = None) -> Any:
        """Fit a `DDMAfsModel`, or a list of them if `params` is a list of param maps.

        `dataset` holds the short texts and `long` the long documents. Each is a DataFrame, or a dict of DataFrames by
        the names of their sources. Topics that match those of an earlier `model`, or its path, keep its ids and names.
        """
        if not isinstance(params, dict | list | tuple | None):
            raise UserError(
                "fit's second argument is a param map. Give long documents as in fit(posts, long=articles)."
            )
        if model is not None and not isinstance(model, BaseModel):
            model = DDMAfsModel.load(model)
        given = dataset if long is None and model is None else Given(dataset, long, model and model._result)
        return super().fit(given, params)  # type: ignore[arg-type]

    def _fit(self, dataset: Frames | Given) -> DDMAfsModel:
        values, given = self._values(), dataset if isinstance(dataset, Given) else Given(dataset)
        with PARAMS.errors(), explained("the input"):
            FitSettings.pick(values)  # Mistakes in these are told before any row is read.
            parts = parts_of(given, values)
            check_columns(parts, values)
            model = DDMAfsModel(PARAMS.warned(fit_parts(backend_of(parts), parts, values, given.earlier)))
        # As in Spark's own models, so that a param map made for the Estimator also reaches the Model.
        model = self._copyValues(model._resetUid(self.uid))
        # The Model's default is a folder's full path, which holds wherever it is loaded.
        model.clear(model.getParam("encoder"))
        return model

    def write(self) -> Writer:
        """A writer, as in `write().overwrite().save(path)`."""
        return Writer(partial(write_estimator, metadata_of(self, "DDMAfs")))

    @classmethod
    def read(cls) -> Reader:
        """A reader. `load(path)` is short for `read().load(path)`."""
        return Reader(cls._open)

    @classmethod
    def _open(cls, path: str, spark: SparkSession | None) -> "DDMAfs":
        metadata = read_metadata(open_folder(path, spark), "DDMAfs")
        if metadata is None:
            raise UserError(f"{path} holds no saved DDMAfs. To open a fitted model, use DDMAfsModel.load.")
        estimator = cls()
        restore(estimator, metadata)
        return estimator
