"""Twitter's exports in a DataFrame, unwrapped as `io.inputs.twitter` lays down."""

import functools

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ddmafs_spark.io.inputs.lookup import Found, record_type
from ddmafs_spark.io.inputs.names import simplified
from ddmafs_spark.io.inputs.twitter import Texts, texts_of, wrapper_of
from ddmafs_spark.spark.inputs.columns import arrow_schema, as_text, column


def unwrap_tweets(frame: DataFrame, text_col: str) -> DataFrame:
    """Put each tweet's fields at the top of a row of its own, and complete its text. Other data is left as it is."""
    wrapper = wrapper_of(arrow_schema(frame.schema), text_col)
    frame = _hoisted(frame, wrapper) if wrapper else frame
    texts = texts_of(arrow_schema(frame.schema), text_col, wrapper)
    if texts is None:
        return frame
    whole = F.coalesce(*map(column, texts.original), *_retweeted_in_v2(texts), *map(column, texts.own))
    frame = frame.withColumn(texts.name, whole)
    if wrapper:
        frame = frame.withColumn(wrapper.name, column(wrapper).withField(texts.name, F.col(texts.name)))
    return frame.withColumn("id", F.coalesce(*(as_text(one, "id_col") for one in texts.ids))) if texts.ids else frame


def _hoisted(frame: DataFrame, wrapper: Found) -> DataFrame:
    if pa.types.is_list(wrapper.type):
        frame = frame.withColumn(wrapper.name, F.explode(column(wrapper))).drop("id")
    taken, names = set(map(simplified, frame.columns)), (field.name for field in record_type(wrapper.type) or ())
    return frame.withColumns({name: column(wrapper)[name] for name in names if simplified(name) not in taken})


def _retweeted_in_v2(texts: Texts) -> list[Column]:
    if not (texts.referenced or texts.included):
        return []
    retweeted = F.get(F.filter("referenced_tweets", lambda one: one["type"] == "retweeted"), 0)
    included = F.get(F.filter("includes.tweets", lambda one: one["id"] == retweeted["id"]), 0)
    places = [*((retweeted, one) for one in texts.referenced), *((included, one) for one in texts.included)]
    return [functools.reduce(lambda struct, name: struct[name], one.path, tweet) for tweet, one in places]
