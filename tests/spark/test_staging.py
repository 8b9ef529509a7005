import random
from datetime import datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.spark import cells, packing
from ddmafs_spark.spark.rows import FEW_PARTITIONS, SparkRows
from ddmafs_spark.spark.stage import Stage

NOON = datetime(2025, 3, 1, 12, tzinfo=timezone.utc)
SCHEMA = "n long, text string, kept struct<`a.b`: array<string>, price: decimal(9, 2), time: timestamp>"
LENGTH = pa.schema({"length": pa.int32()})


def stage_of(spark, folder, keeping, n_partitions=2):
    place = None if keeping == "cache" else open_folder(str(folder), spark)
    return Stage(spark, place, n_partitions, spools=keeping == "spool")


@pytest.mark.parametrize("spools", [False, True])
def test_packed_rows_come_back_whole_from_slices_and_with_any_of_their_columns(monkeypatch, tmp_path, spools):
    monkeypatch.setattr(cells, "SPOOLED_BYTES" if spools else "PACKED_BYTES", 500)
    spool = str(tmp_path / "a thé [1]") if spools else None
    draw = random.Random(0)
    rows = [
        {"n": n, "text": draw.choice([None, "", "thé" * n]), "path": draw.choice([None, [], [{"id": n}] * 3])}
        for n in range(200)
    ]
    whole = pa.RecordBatch.from_pylist(rows)
    packed = pa.Table.from_batches(packing.packed(spool, [whole[:0], whole[:3], whole[3:]]))
    assert 10 < len(packed) < 150
    assert pa.Table.from_batches(packing.unpacked(packed.to_batches(7))).to_pylist() == rows
    some = pa.Table.from_batches(packing.unpacked(packed.select(["path", "n"]).to_batches()))
    assert some == pa.Table.from_batches([whole]).select(["path", "n"])


@pytest.mark.core
@pytest.mark.parametrize("keeping", ["cache", "files", "spool"])
def test_staged_rows_keep_their_values_and_types_whatever_is_done_with_them_next(spark, tmp_path, keeping):
    given = [(n, "x" * n if n % 3 else None, ([None, "tea"], Decimal(n) / 4, NOON) if n else None) for n in range(50)]
    frame = spark.createDataFrame(given, SCHEMA).repartition(2)
    stage = stage_of(spark, tmp_path, keeping)
    rows = SparkRows(frame, stage, {"source": pa.scalar("short")})
    rows = rows.extend(lambda piece: pa.table({"length": pc.utf8_length(piece["text"])}), LENGTH, drop=["text"])
    rows = rows.extend(lambda piece: pa.table({"length": pc.negate(piece["length"])}), LENGTH).persist("rows")

    assert (rows.columns, rows.fields("kept")) == (["n", "kept", "length", "source"], ["a.b", "price", "time"])
    assert sorted(rows.frame.select("n", "kept").collect()) == sorted(frame.select("n", "kept").collect())
    lengths = [{"length": -n if n % 3 else None, "n": n, "source": "short"} for n in range(50)]
    assert rows.select("length", "n", "source").repartition_by("n").collect().sort_by("n").to_pylist() == lengths
    prices = rows.project({"cost": ["kept", "price"], "n": ["n"]}).top(1, "n", "cost")
    assert prices.to_pylist() == [{"cost": Decimal("12.25"), "n": 49}]
    if keeping == "files":
        assert pq.read_table(tmp_path / "rows").num_rows == 2
    stage.close()


@pytest.mark.core
@pytest.mark.parametrize("n_partitions", [1, 2, 7])
@pytest.mark.parametrize("keeping", ["cache", "spool"])
def test_packed_rows_are_shuffled_evenly_with_equal_keys_together(spark, tmp_path, keeping, n_partitions):
    def keys_of(piece):
        return pa.table({"key": [None if n == 0 else (n % 70 - 35) * (2**55 + 1) for n in piece["id"].to_pylist()]})

    def described(pieces):
        rows = pa.concat_tables(pieces)
        yield pa.table({"ids": [rows["id"].to_pylist()], "keys": [rows["key"].drop_null().unique().to_pylist()]})

    rows = SparkRows(spark.range(700, numPartitions=2), stage_of(spark, tmp_path, keeping, n_partitions))
    shuffled = rows.extend(keys_of, pa.schema({"key": pa.int64()})).repartition_by("key")
    assert shuffled.varying.count() == 2 * n_partitions
    lists = pa.schema(dict.fromkeys(("ids", "keys"), pa.list_(pa.int64())))
    found = shuffled.map_partitions(described, lists).collect()
    assert sorted(pc.list_flatten(found["ids"]).to_pylist()) == list(range(700))
    assert pc.list_value_length(found["keys"]).to_pylist() == [70 // n_partitions] * n_partitions


def with_noise(rows):
    def noise(piece):
        return pa.table({"noise": [random.Random(n).randbytes(1000) for n in piece["id"].to_pylist()]})

    return rows.extend(noise, pa.schema({"noise": pa.binary()}))


@pytest.mark.core
def test_spooled_rows_stay_out_of_spark_and_only_stored_ones_stay_on_disk(spark, tmp_path):
    stage = stage_of(spark, tmp_path / "work", "spool")
    first, second = (with_noise(SparkRows(spark.range(at, at + 500, numPartitions=2), stage)) for at in (0, 500))
    first = first.persist("first")
    both = first.union(second.repartition_by("id")).union(second).repartition_by("id").persist("both")

    assert both.varying.selectExpr("sum(length(noise))").first()[0] < 10_000
    assert sorted(one.name for one in (tmp_path / "work").iterdir()) == ["both", "first"]
    found = both.collect().sort_by("id").to_pydict()
    assert found["id"] == sorted([*range(1000), *range(500, 1000)])
    assert found["noise"] == [random.Random(n).randbytes(1000) for n in found["id"]]
    assert (len(first.collect()), len(second.repartition_by("id").collect())) == (500, 500)
    stage.close()
    assert not (tmp_path / "work").exists()


def test_what_a_failed_attempt_has_spooled_is_never_read(tmp_path):
    def failing():
        yield pa.record_batch({"n": [1, 2]})
        raise OSError("The worker was lost.")

    with pytest.raises(OSError, match="lost"):
        list(packing.packed(str(tmp_path), failing()))
    retried = list(packing.packed(str(tmp_path), [pa.record_batch({"n": [1, 2, 3]})]))
    assert len(list(tmp_path.iterdir())) == 2
    assert pa.Table.from_batches(packing.unpacked(retried)).to_pydict() == {"n": [1, 2, 3]}


@pytest.mark.core
def test_a_large_spooled_table_is_not_taken_for_a_small_one_in_a_join(spark, tmp_path):
    stage = stage_of(spark, tmp_path, "spool")
    large = with_noise(SparkRows(spark.range(5 * 10**6, numPartitions=2).where("id < 100"), stage)).persist("large")
    joined = SparkRows(spark.range(100), stage).look_up(large, "id").frame
    assert len(joined.collect()) == 100
    assert "Broadcast" not in joined._jdf.queryExecution().sparkPlan().toString()


@pytest.mark.parametrize("n_partitions", [FEW_PARTITIONS, FEW_PARTITIONS + 1])
def test_summaries_add_up_alike_on_the_driver_and_after_a_shuffle(spark, n_partitions):
    def summed(table):
        sums = table.group_by("group").aggregate([("n", "sum")])
        return pa.table({"group": sums["group"], "n": sums["n_sum"]})

    frame = spark.range(100, numPartitions=3).selectExpr("id % 2 AS group", "id AS n")
    schema = pa.schema({"group": pa.int64(), "n": pa.int64()})
    found = SparkRows(frame, Stage(spark, None, n_partitions)).aggregate(summed, summed, schema, by=["group"])
    assert found.sort_by("group").to_pydict() == {"group": [0, 1], "n": [2450, 2500]}
