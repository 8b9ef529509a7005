"""Plain text: one document a line, or one a file."""

import posixpath
import re

import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from ddmafs_spark.io.inputs.decoding import UTF_8, decoded
from ddmafs_spark.io.inputs.locate import Place
from ddmafs_spark.io.inputs.streams import file_name, parsed, read_text

_SLASHES = "/+"


def read_lines(spark: SparkSession, place: Place, encoding: str) -> DataFrame:
    """A `text` for each line that is not blank."""
    if encoding == UTF_8:
        lines = read_text(spark, place.target).select(_text(encoding))
    else:
        lines = parsed(spark, place.target, encoding, lambda _, lines: zip(lines), ["text"])
    return lines.where(F.col("text") != "")


def read_files(spark: SparkSession, place: Place, encoding: str) -> DataFrame:
    """For each file: its `text`, its path below the folder that holds them all as `id`, and its `folder` there."""
    paths = [re.split(_SLASHES, file) for file in place.files]
    depth = len(posixpath.commonprefix([parts[:-1] for parts in paths]))
    names = ["/".join(parts[depth:]) for parts in paths]
    listed = pd.DataFrame({"id": names, "folder": [posixpath.dirname(name) for name in names]})
    name = F.array_join(F.slice(F.split(file_name(), _SLASHES), depth + 1, max(map(len, paths))), "/")
    texts = read_text(spark, place.target, wholetext=True).select(name.alias("id"), _text(encoding))
    # Spark gives no row for an empty file.
    return spark.createDataFrame(listed).join(texts, "id", "left")


def _text(encoding: str) -> Column:
    text = decoded(F.col("value").cast("binary"), encoding, file_name())
    return F.btrim(text, F.lit(" \t\r\n\ufeff")).alias("text")
