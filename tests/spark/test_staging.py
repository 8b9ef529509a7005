import random
from datetime import datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from ddmafs_spark.io.folder import open_folder
from ddmafs_spark.spark import packing
from ddmafs_spark.spark.rows import SparkRows
from ddmafs_spark.spark.stage import Stage

NOON = datetime(2025, 3, 1, 12, tzinfo=timezone.utc)
SCHEMA = "n long, text string, kept struct<`a.b`: array<string>, price: decimal(9, 2), time: timestamp>"
LENGTH = pa.schema({"length": pa.int32()})


def test_packed_rows_come_back_whole_from_slices_and_with_any_of_their_columns(monkeypatch):
    monkeypatch.setattr(packing, "PACKED_BYTES", 500)
    draw = random.Random(0)
    rows = [
        {"n": n, "text": draw.choice([None, "", "thé" * n]), "path": draw.choice([None, [], [{"id": n}] * 3])}
        for n in range(200)
    ]
    whole = pa.RecordBatch.from_pylist(rows)
    cells = pa.Table.from_batches(packing.packed([whole[:0], whole[:3], whole[3:]]))
    assert 10 < len(cells) < 150
    assert pa.Table.from_batches(packing.unpacked(cells.to_batches(7))).to_pylist() == rows
    some = pa.Table.from_batches(packing.unpacked(cells.select(["path", "n"]).to_batches()))
    assert some == pa.Table.from_batches([whole]).select(["path", "n"])


@pytest.mark.core
@pytest.mark.parametrize("has_folder", [True, False])
def test_staged_rows_keep_their_values_and_types_whatever_is_done_with_them_next(spark, tmp_path, has_folder):
    given = [(n, "x" * n if n % 3 else None, ([None, "tea"], Decimal(n) / 4, NOON) if n else None) for n in range(50)]
    frame = spark.createDataFrame(given, SCHEMA).repartition(2)
    stage = Stage(spark, open_folder(str(tmp_path), spark) if has_folder else None, 2)
    rows = SparkRows(frame, stage, {"source": pa.scalar("short")})
    rows = rows.extend(lambda piece: pa.table({"length": pc.utf8_length(piece["text"])}), LENGTH, drop=["text"])
    rows = rows.extend(lambda piece: pa.table({"length": pc.negate(piece["length"])}), LENGTH).persist("rows")

    assert (rows.columns, rows.fields("kept")) == (["n", "kept", "length", "source"], ["a.b", "price", "time"])
    assert sorted(rows.frame.select("n", "kept").collect()) == sorted(frame.select("n", "kept").collect())
    lengths = [{"length": -n if n % 3 else None, "n": n, "source": "short"} for n in range(50)]
    assert rows.select("length", "n", "source").repartition_by("n").collect().sort_by("n").to_pylist() == lengths
    prices = rows.project({"cost": ["kept", "price"], "n": ["n"]}).top(1, "n", "cost")
    assert prices.to_pylist() == [{"cost": Decimal("12.25"), "n": 49}]
    if has_folder:
        assert pq.read_table(tmp_path / "rows").num_rows == 2
    stage.close()
