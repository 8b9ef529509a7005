import logging

import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import Tokenizer
from pyspark.sql import functions as F
from sklearn.metrics import normalized_mutual_info_score

from ddmafs_spark import DDMAfs
from ddmafs_spark.errors import UserError
from ddmafs_spark.pipeline.progress import _Sweeps
from tests.caches import cached_rdds
from tests.ml.labels import assert_same, labels


@pytest.mark.core
def test_a_fit_finds_the_topics_and_describes_them(model, posts):
    rows = model.transform(posts).where("status = 'ok'").collect()
    assert len(rows) == 300
    assert normalized_mutual_info_score([row.topic for row in rows], [row.cluster for row in rows]) > 0.9
    clusters = model.clusters.collect()
    assert [row.n_short for row in clusters] == [sum(row.cluster == id_ for row in rows) for id_ in range(4)]
    assert sum(row.n_long for row in clusters) == 24
    assert model.table("volume").agg(F.sum("n_short")).first()[0] == 300
    assert "324 of 327 texts are in 4 cluster" in repr(model.summary)
    assert clusters[0].top_words[0] in model.summary._repr_html_()
    with pytest.raises(UserError, match="It has: clusters"):
        model.table("subjects")


@pytest.mark.core
def test_a_pipeline_splits_one_dataframe_into_sources(model, posts, articles, tmp_path):
    both = posts.withColumn("kind", F.lit(None).cast("string")).unionByName(
        articles.withColumnRenamed("body", "text").withColumn("kind", F.lit("long")), allowMissingColumns=True
    )
    stages = [Tokenizer(inputCol="id", outputCol="parts"), DDMAfs(sourceCol="kind", nClusters=4)]
    Pipeline(stages=stages).save(str(tmp_path / "pipeline"))
    fitted = Pipeline.load(str(tmp_path / "pipeline")).fit(both)
    fitted.write().overwrite().save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    expected = labels(model.transform(posts)) | labels(model.transform(articles, source="long"))
    assert_same(labels(loaded.transform(both)), expected)
    strays = loaded.transform(posts.withColumn("kind", F.lit("radio")), {stages[1].statusCol: "why"})
    assert {(row.cluster, row.why) for row in strays.collect()} == {(None, "unknown_source")}


def test_named_sources_of_tokens_with_pins_and_param_maps(posts, articles):
    tokens = posts.select("id", "topic", F.split("text", " ").alias("words"))
    pinned = tokens.withColumn("name", F.when(F.col("id").isin("0-0", "0-1", "0-2"), "Pinned"))
    estimator = DDMAfs(textCol="words", longTextCol="body", pinCol="name")
    maps = [{estimator.nClusters: 2}, {estimator.nClusters: 5}]
    models = estimator.fit({"tweets": pinned}, maps, long={"news": articles})
    assert [(one.getNClusters(), one.summary.record["clusters"]["k_short"]) for one in models] == [(2, 2), (5, 5)]
    assert set(models[1].summary.record["rows"]) == {"tweets", "news"}
    cluster = models[1].clusters.where("label = 'Pinned'").first().cluster
    assert {row.cluster for row in models[1].transform(pinned).collect() if row.name} == {cluster}


def test_a_distributed_fit_leaves_the_session_as_it_was(spark, posts, articles):
    def state():
        return spark.sql("SET").collect(), posts.storageLevel

    posts.cache().count()
    before, cached = state(), cached_rdds(spark)
    fitted = DDMAfs(longTextCol="body", nClusters=4, iterations=2, engine="rdd").fit(posts, long=articles)
    assert fitted.summary.record["engine"] == "rdd"
    assert state() == before
    assert cached_rdds(spark) <= cached
    posts.unpersist()


def test_an_interrupted_fit_resumes_from_its_work_dir(posts, tmp_path, monkeypatch):
    def interrupt(self, run):
        # A sweep is shown before it is kept.
        if len(run.trace) == 4:
            raise KeyboardInterrupt

    estimator = DDMAfs(method="paper", iterations=6, workDir=tmp_path, checkpointSeconds=0)
    with monkeypatch.context() as patch:
        patch.setattr(_Sweeps, "show", interrupt)
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(posts)
    assert estimator.fit(posts).summary.record["resumed_at"] == 3
    assert not list(tmp_path.iterdir())


def test_warnings_name_params(posts, caplog):
    with caplog.at_level(logging.WARNING):
        model = DDMAfs(idCol="topic", method="paper", iterations=1).fit(posts)
    assert "pick another idCol." in caplog.text
    assert "Warning: The short input has repeated ids" in repr(model.summary)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda posts: DDMAfs(textCol="body").fit(posts), "has no column 'body'.*Pick one with textCol"),
        (lambda posts: DDMAfs(pinCol="name").fit(posts), "has no column 'name'.*Pick one with pinCol"),
        (lambda posts: DDMAfs().fit(posts, posts), "long=articles"),
        (lambda posts: DDMAfs().fit({}, long=posts), "no short texts"),
        (lambda posts: DDMAfs().fit({"long": posts}, long=posts), "Two sources are named 'long'"),
        (lambda posts: DDMAfs().fit(posts.limit(0)), "has no rows"),
        (lambda posts: DDMAfs(sourceCol="id").fit(posts), "over 32 values"),
        (lambda posts: DDMAfs(sourceCol="topic", longSources=["news"]).fit(posts), "longSources has 'news'"),
        (lambda posts: DDMAfs().fit(posts.sparkSession.readStream.format("rate").load()), "cannot take a stream"),
        (lambda posts: DDMAfs(workDir=f"{__file__}/work").fit(posts), "workDir .* cannot be written"),
    ],
)
def test_bad_input(posts, fit, message):
    with pytest.raises(UserError, match=message) as raised:
        fit(posts)
    assert "--" not in str(raised.value)
