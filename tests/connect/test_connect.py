import numpy as np
import pandas as pd
import pyarrow as pa
import pyspark
import pytest

from ddmafs_spark import DDMAfs, fit
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import open_run
from ddmafs_spark.spark.dataframe_engine import FAN_IN, ROW_BYTES
from tests.connect import client
from tests.ml.labels import assert_same, labels
from tests.planted import planted
from tests.toy_encoder import write_encoder

RARE_WORDS = 30_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small corpus whose articles have so many rare words that its model is too large for a message."""
    folder, articles = tmp_path_factory.mktemp("connect"), planted(24, 120, seed=1)
    rare = ["".join("bcdfghjklmnpqrtvwxz"[digit] for digit in digits) for digits in np.ndindex(19, 19, 19, 19)]
    # Each word is in two lists, which are not near-copies.
    grid = np.reshape(rare[:RARE_WORDS], (10, 10, -1))
    lists = [" ".join(one.ravel()) for one in (*grid, *grid.swapaxes(0, 1))]
    pd.concat([articles, pd.DataFrame({"id": map(str, range(20)), "text": lists})]).to_parquet(
        folder / "articles.parquet"
    )
    planted(300, 8).to_parquet(folder / "posts.parquet")
    return folder


@pytest.fixture(scope="module")
def on_rdd(spark, folder):
    posts, articles = (spark.read.parquet(str(folder / f"{name}.parquet")) for name in ("posts", "articles"))
    model = DDMAfs(**client.PARAMS, engine="rdd").fit(posts, long=articles)
    return labels(model.transform(posts)), [row.asDict(True) for row in model.clusters.collect()]


@pytest.fixture(scope="module")
def fitted(remote, folder):
    return remote(client.fit_and_save, folder, {"engine": "dataframe", "workDir": folder / "work"})


def test_a_fit_gives_the_clusters_of_rdd_and_leaves_nothing_staged(remote, on_rdd, fitted, folder):
    record, clusters = fitted
    assert record["engine"] == "dataframe"
    assert clusters == on_rdd[1]
    assert not list((folder / "work").iterdir())


def test_a_large_model_is_staged_for_as_long_as_its_query_may_run(remote, fitted, on_rdd, folder, tmp_path):
    assert_same(remote(client.transform_after_the_model_is_gone, folder, tmp_path), on_rdd[0])
    (staged,) = tmp_path.glob("*/*/*")
    assert staged.stat().st_size > client.MESSAGE_BYTES
    with pytest.raises(UserError, match="too much for a Spark Connect message. Set workDir"):
        remote(client.transform_without_work_dir, folder)
    assert "exceeds maximum size" in remote(client.refusal_of_an_inline_model, folder)


def test_a_stream(remote, fitted, on_rdd, folder, tmp_path):
    assert_same(remote(client.stream, folder, tmp_path), on_rdd[0])


@pytest.mark.skipif(pyspark.__version__ < "4", reason="Spark 3.5 saves a Pipeline through the SparkContext")
def test_a_pipeline_with_a_small_corpus_needs_no_work_dir(remote, folder, tmp_path):
    assert_same(*remote(client.pipeline, folder, tmp_path))


def test_an_encoder_gives_the_labels_of_one_process(remote, folder, tmp_path):
    posts = pd.read_parquet(folder / "posts.parquet")
    encoder = write_encoder(tmp_path / "encoder", sorted(set(" ".join(posts.text).split())))
    expected = fit(posts, encoder=encoder, n_clusters=4, iterations=2).assignments
    found = remote(client.fit_with_encoder, folder, encoder, tmp_path / "work")
    assert_same(found, labels(pa.Table.from_pandas(expected)))


def test_large_results_of_many_partitions_are_summed(remote, tmp_path):
    size = ROW_BYTES // 8 + 1000
    total = remote(client.sum_over_many_partitions, tmp_path, FAN_IN + 1, size)
    assert np.array_equal(total, (FAN_IN + 1) * np.arange(size))
    assert not list(tmp_path.glob("*/*"))


@pytest.mark.parametrize(("engine", "message"), [("rdd", "Use engine dataframe"), ("dataframe", "Set workDir")])
def test_what_connect_lacks_is_said_plainly(remote, folder, engine, message):
    with pytest.raises(UserError, match=message):
        remote(client.fit_and_save, folder, {"engine": engine})


def test_the_commands_run_under_spark_remote(remote, fitted, on_rdd, folder, tmp_path):
    posts = "--short", folder / "posts.parquet"
    remote(client.command, "fit", *posts, "--n-clusters", 4, "--out", tmp_path / "fit")
    assert open_run(str(tmp_path / "fit"), None).record["rows"] == {"short": {"ok": 300}}
    settings = "--model", folder / "model", "--engine", "dataframe", "--partitions", 1
    remote(client.command, "assign", *posts, *settings, "--out", tmp_path / "assign")
    assert_same(labels(open_run(str(tmp_path / "assign"), None).table("assignments")), on_rdd[0])
