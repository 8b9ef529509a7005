"""A model as a Spark UDF."""

import atexit
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from ddmafs_spark.corpus.embeddings import as_lists
from ddmafs_spark.corpus.rows import pieces
from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.corpus.texts import VECTOR
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.connect import is_connect
from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.model.labelling import LABELS, Labeller
from ddmafs_spark.model.topics import SourceKind, TopicModel
from ddmafs_spark.pipeline.encoders import encoder_of
from ddmafs_spark.pipeline.vectors import NOTHING_TO_KEEP
from ddmafs_spark.spark.stage import Stage
from ddmafs_spark.summary.marks import topic_labels

_LABEL = pa.field("cluster_label", pa.string())
_GIVEN = pa.schema(
    [
        ("id", pa.string()),
        ("source", pa.string()),
        ("text", pa.binary()),
        ("tokens", pa.list_(pa.string())),
        ("language", pa.string()),
        ("pin", pa.string()),
        ("links", pa.string()),
        VECTOR,
    ]
)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, as the copies of a `DDMAfsModel` share it."""

    topics: TopicModel

    @property
    def sources(self) -> dict[str, SourceKind]:
        """The sources that rows may name. `short` and `long` also stand for the first source of that kind."""
        kinds = {SourceKind("long" if one.is_long else "short", one.is_long) for one in self.topics.sources}
        return {one.name: one for one in (*kinds, *self.topics.sources)}


# Spark keeps a file for each large UDF until the application ends, so a model that labels batch after batch must give
# it the same one. They are kept out here so that a model can be pickled, as foreachBatch does on Spark Connect.
_MADE: "weakref.WeakKeyDictionary[Fitted, dict[tuple[Any, ...], Any]]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Wanted:
    """The fields that a UDF gives beside `LABELS`, and how it labels."""

    fields: tuple[str, ...]
    min_score: float | None
    runners_up: int
    encoder: str | None


def labelling_udf(fitted: Fitted, frame: DataFrame, wanted: Wanted, work_dir: str | None) -> Callable[[Column], Column]:
    """A UDF from a struct of the `_GIVEN` columns to one of the labels, for use on `frame`."""
    spark = frame.sparkSession
    key = (wanted, work_dir, frame.isStreaming) if is_connect(spark) else (wanted, spark.sparkContext)
    made = _MADE.setdefault(fitted, {})
    if key not in made:
        if VECTOR.name in wanted.fields and not fitted.topics.space:
            raise UserError(NOTHING_TO_KEEP)
        labeller = Labeller.of(fitted.topics, list(fitted.sources.values()), runners_up=wanted.runners_up)
        schema = pa.schema(
            one for one in (*labeller.schema, _LABEL, VECTOR) if one.name in (*LABELS.names, *wanted.fields)
        )
        names = topic_labels(fitted.topics) if _LABEL.name in wanted.fields else {}
        encoder = encoder_of(fitted.topics, wanted.encoder)
        labeller = replace(labeller, min_score=wanted.min_score, encoder=encoder, threads=1)
        labels = partial(_labels, labeller, names, schema)
        made[key] = _udf(_shipped(labels, frame, work_dir), schema)
    return made[key]


def _shipped(function: Callable[..., Any], frame: DataFrame, work_dir: str | None) -> Callable[..., Any]:
    spark = frame.sparkSession
    if not is_connect(spark):
        return function
    folder = open_folder(work_dir, spark).child(f"ddmafs-model-{uuid.uuid4().hex}") if work_dir else None
    # The query is lazy, so its model must stay for as long as this process can run it. A stream runs on after that.
    if folder and not frame.isStreaming:
        atexit.register(folder.delete)
    return Stage(spark, folder, partitions=1, stages_functions=True).ship(function)


def _udf(labels: Callable[[pa.Table], pa.Table], schema: pa.Schema) -> Any:
    def ddmafs(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        tables = (pa.table({name: pa.array(one[name], _GIVEN.field(name).type) for name in one}) for one in batches)
        for piece in pieces(batch for table in tables for batch in table.to_batches()):
            yield labels(piece).to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get, use_threads=False)

    return F.pandas_udf(ddmafs, from_arrow_schema(schema))  # type: ignore[call-overload]


def _labels(labeller: Labeller, names: Mapping[int, str], schema: pa.Schema, piece: pa.Table) -> pa.Table:
    rows = piece.drop(["text"]).append_column("text", flat(piece["text"]).view(pa.string()))
    rows = labeller.tokenised(rows)
    labels = labeller.labels_of(rows)
    if VECTOR.name in schema.names:
        has_vectors = "embedding" in rows.column_names
        labels = labels.append_column(VECTOR, as_lists(rows)[0] if has_vectors else pa.nulls(len(rows), VECTOR.type))
    named = pc.index_in(labels["cluster"], pa.array(names.keys(), pa.int32()))
    labels = labels.append_column(_LABEL, pa.array(names.values(), pa.string()).take(named)).select(schema.names)
    # One stray row must not end a stream.
    is_known = pc.is_in(piece["source"], pa.array(list(labeller.sources)))
    labels = labels.take(pa.array(np.arange(len(piece)), mask=~is_known.to_numpy()))
    return labels.set_column(schema.names.index("status"), "status", labels["status"].fill_null("unknown_source"))
