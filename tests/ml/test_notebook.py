import runpy
from pathlib import Path
from unittest import mock

from ddmafs_spark import __version__
from tests.ml.labels import assert_same, labels

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOK = ROOT / "deploy" / "databricks" / "notebook.py"


def test_the_notebook_runs_on_the_example(spark, tmp_path):
    spark.sql(f"CREATE SCHEMA notebook LOCATION '{tmp_path / 'tables'}'")
    posts = spark.read.csv(str(ROOT / "examples" / "posts.csv"), header=True, escape='"', multiLine=True)
    posts.write.saveAsTable("notebook.posts")
    spark.read.json(str(ROOT / "examples" / "articles.jsonl")).createOrReplaceTempView("notebook_articles")

    widgets = {"posts": "notebook.posts", "articles": "notebook_articles", "time_col": "time", "tables": "notebook"}
    widgets["folder"] = str(tmp_path)
    dbutils, shown, pages = mock.Mock(), [], []
    dbutils.widgets.text = lambda name, default, label: widgets.setdefault(name, default)
    dbutils.widgets.get = widgets.__getitem__
    given = {"spark": spark, "dbutils": dbutils, "displayHTML": pages.append}
    runpy.run_path(str(NOTEBOOK), {**given, "display": lambda frame: shown.append(frame.collect())})

    clusters, labelled = shown
    assert clusters[0].top_words[0] in pages[0]
    assert len(labelled) == posts.count()
    assert_same(labels(spark.table("notebook.labelled_stream")), labels(spark.table("notebook.labelled_posts")))
    assert f"ddmafs_spark-{__version__}-py3" in NOTEBOOK.read_text()
    spark.sql("DROP SCHEMA notebook CASCADE")
