import os

import pytest

from ddmafs_spark.errors import UserError
from ddmafs_spark.spark import jars


@pytest.mark.parametrize(
    ("spark_version", "delta_version", "artifact"),
    [
        ("3.5.1", "3.3.2", "delta-spark_2.12"),
        ("4.0.1", "4.0.0", "delta-spark_2.13"),
        ("4.0.1", "4.1.0", "delta-spark_4.0_2.13"),
        ("4.2.0", "4.4.1", "delta-spark_4.2_2.13"),
    ],
)
def test_the_artifact_matches_spark(spark_version, delta_version, artifact):
    assert jars.delta_artifact(spark_version, delta_version) == artifact


@pytest.fixture
def maven(tmp_path, monkeypatch):
    """Cut Ivy off, and put a script in Maven's place."""

    def install(script):
        (tmp_path / "mvn").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "mvn").chmod(0o755)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(jars, "_with_ivy", lambda *_: False)
    return install


def test_maven_fetches_what_ivy_cannot_and_only_once(maven):
    maven("grep -q delta-spark pom.xml && mkdir jars && touch jars/delta.jar")
    (jar,) = jars.delta_jars()
    maven("exit 1")
    assert jars.delta_jars() == [jar]
    assert jar.exists()


def test_half_a_download_is_never_kept(maven, tmp_path):
    maven("mkdir jars && touch jars/delta.jar && exit 1")
    with pytest.raises(UserError, match="Neither Ivy nor Maven"):
        jars.delta_jars()
    assert not list(tmp_path.rglob("*.jar"))
