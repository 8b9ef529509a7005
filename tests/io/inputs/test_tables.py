from unittest.mock import Mock

import pytest
from pyspark.errors import AnalysisException

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.spark.inputs import tables
from ddmafs_spark.spark.inputs.read import read_source


@pytest.mark.core
def test_a_delta_table_stays_at_one_version_by_path_and_by_name(spark, tmp_path):
    path = str(tmp_path / "my notes")
    spark.sql("SELECT 1 AS id, 'first' AS text").write.format("delta").option("path", path).saveAsTable("pinned_notes")
    try:
        sources = [Source(path=path), Source(path="default.pinned_notes")]
        before = [read_source(spark, source) for source in sources]
        spark.sql("INSERT INTO pinned_notes VALUES (2, 'second')")
        resumed = [read_source(spark, source, delta_version=0) for source in sources]
        for found in before + resumed:
            assert found.record["delta_version"] == 0
            assert [row.text for row in found.frame.collect()] == ["first"]
        latest = read_source(spark, sources[1]).record
        assert (latest["delta_version"], latest["rows"]) == (1, 2)
        with pytest.raises(UserError, match="version that the interrupted run read is gone"):
            read_source(spark, sources[0], delta_version=9)
    finally:
        spark.sql("DROP TABLE pinned_notes")


def test_a_view_is_read_as_it_is(spark, read_on_spark):
    spark.sql("SELECT 1 AS id, 'first' AS text").createOrReplaceTempView("viewed_notes")
    try:
        found = read_on_spark("viewed_notes")
        assert (found.pairs, found.record["format"], found.warnings) == ([("1", "first")], "table", [])
        assert "delta_version" not in found.record
    finally:
        spark.catalog.dropTempView("viewed_notes")


@pytest.mark.parametrize(
    ("kind", "refuses", "cause"),
    [
        ("MANAGED", "DESCRIBE HISTORY", "has a row filter"),
        ("MANAGED", "versionAsOf", "has a row filter"),
        ("MATERIALIZED_VIEW", None, "it is a materialised view"),
    ],
)
def test_a_table_that_cannot_be_pinned_is_read_with_a_warning(kind, refuses, cause):
    """A mock stands for Databricks, as open-source Spark has no such tables."""

    def answer(request, *_):
        if refuses and request.startswith(refuses):
            raise AnalysisException("[NOT_SUPPORTED] The table has a row filter. SQLSTATE: 0A000")
        rows = [{"version": 3}] if "HISTORY" in request else [("Type", "string"), ("Type", kind), ("Provider", "delta")]
        return Mock(collect=lambda: rows)

    spark = Mock(sql=answer, read=Mock(option=answer))
    table = tables.read_table(spark, "`a`.`b`", None)
    assert (table.frame, table.version) == (spark.table.return_value, None)
    assert "a.b cannot be pinned" in table.warnings[0]
    assert cause in table.warnings[0]


def test_a_path_that_hadoop_may_not_open_is_read_through_spark(write, read_on_spark, monkeypatch):
    monkeypatch.setattr("ddmafs_spark.spark.inputs.read.open_folder", Mock(side_effect=OSError("no credentials")))
    assert read_on_spark(write("a.csv", "id,text\n1,tea").parent).pairs == [("1", "tea")]
