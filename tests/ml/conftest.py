import pandas as pd
import pytest

from ddmafs_spark import DDMAfs
from tests.planted import planted


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ml")
    odd = pd.DataFrame({"id": ["none", "empty", "unknown"], "text": [None, "", "zebra"], "topic": -1})
    posts = pd.concat([planted(300, 8), odd], ignore_index=True)
    posts.assign(day=[f"2025-03-{1 + row % 9:02}" for row in posts.index]).to_parquet(folder / "posts.parquet")
    planted(24, 120, seed=1).rename(columns={"text": "body"}).to_parquet(folder / "articles.parquet")
    return folder


@pytest.fixture(scope="package")
def posts(spark, folder):
    return spark.read.parquet(str(folder / "posts.parquet"))


@pytest.fixture(scope="package")
def articles(spark, folder):
    return spark.read.parquet(str(folder / "articles.parquet"))


@pytest.fixture(scope="package")
def model(posts, articles):
    return DDMAfs(longTextCol="body", timeCol="day", nClusters=4).fit(posts, long=articles)
