import pytest

from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.inputs import read_source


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


def test_a_view_is_read_as_it_is(spark, read):
    spark.sql("SELECT 1 AS id, 'first' AS text").createOrReplaceTempView("viewed_notes")
    try:
        assert read("viewed_notes").record == {"path": "viewed_notes", "format": "table", "rows": 1, "id_column": "id"}
    finally:
        spark.catalog.dropTempView("viewed_notes")
