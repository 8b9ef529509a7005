"""The Delta jars that match the installed Spark, fetched once from Maven Central.

`python -m ddmafs_spark.spark.jars` fetches them and prints them as `spark-submit --jars` takes them.
"""

import logging
import os
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

import pyspark
from pyspark.find_spark_home import _find_spark_home

from ddmafs_spark.errors import UserError
from ddmafs_spark.spark.java import find_java

log = logging.getLogger(__name__)

# Delta's other dependencies (Hadoop, Parquet, Jackson) are in Spark already, in versions that must not be shadowed.
_GROUPS = ("io.delta", "io.unitycatalog")

_IVY_FILE = """<ivy-module version="2.0">
  <info organisation="ddmafs" module="delta"/>
  <dependencies>
    <dependency org="io.delta" name="{artifact}" rev="{version}" conf="default->default"/>
    <exclude org="(?!({groups})$).*" module=".*" artifact=".*" type=".*" ext=".*" matcher="regexp"/>
  </dependencies>
</ivy-module>"""

_POM_FILE = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>ddmafs</groupId><artifactId>delta</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>io.delta</groupId><artifactId>{artifact}</artifactId><version>{version}</version></dependency>
  </dependencies>
</project>"""


def cache_folder() -> Path:
    """Where this user's downloads are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ddmafs-spark"


def delta_artifact(spark_version: str, delta_version: str) -> str:
    """Name Delta's Maven artifact. From Delta 4.1 there is one for each minor version of Spark."""
    if _minor(delta_version) >= (4, 1):
        return "delta-spark_{}.{}_2.13".format(*_minor(spark_version))
    return "delta-spark_2.13" if _minor(spark_version) >= (4, 0) else "delta-spark_2.12"


def delta_jars() -> list[Path]:
    """List the jars that Spark lacks for Delta, fetching them the first time."""
    if any(_spark_jars().glob("*delta-spark*.jar")):
        return []
    try:
        version = metadata.version("delta-spark")
    except metadata.PackageNotFoundError:
        raise UserError('Delta tables need the delta-spark package. Run `pip install ".[spark]"`.') from None
    artifact = delta_artifact(pyspark.__version__, version)
    folder = cache_folder() / f"{artifact}-{version}"
    if not any(folder.glob("*.jar")):
        _fetch(artifact, version, folder)
    return sorted(folder.glob("*.jar"))


def _fetch(artifact: str, version: str, folder: Path) -> None:
    log.info("Fetching io.delta:%s:%s into %s", artifact, version, folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    for fetch in (_with_ivy, _with_maven):
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if fetch(artifact, version, Path(scratch)):
                _install(Path(scratch) / "jars", folder)
                return
    raise UserError(
        f"Neither Ivy nor Maven could fetch io.delta:{artifact}:{version}. Check the network, install Maven and "
        f"name your mirror in its settings.xml, or put that jar and the ones it needs in {folder}."
    )


def _install(fetched: Path, folder: Path) -> None:
    """Rename the folder whole, so that a kill never leaves some of the jars looking like all of them."""
    try:
        fetched.replace(folder)
    except OSError:
        if not any(folder.glob("*.jar")):  # Otherwise another process got there first.
            raise


def _with_ivy(artifact: str, version: str, scratch: Path) -> bool:
    # Not `--packages`: that resolves again at each start, and fails on a Maven cache that has a POM without its jar.
    (scratch / "ivy.xml").write_text(_IVY_FILE.format(artifact=artifact, version=version, groups="|".join(_GROUPS)))
    ivy = [find_java(), "-cp", str(_spark_jars() / "*"), "org.apache.ivy.Main"]
    return _succeeds(
        [*ivy, "-ivy", "ivy.xml", "-cache", "cache", "-retrieve", "jars/[artifact]-[revision].[ext]"], scratch
    )


def _with_maven(artifact: str, version: str, scratch: Path) -> bool:
    maven = shutil.which("mvn")
    (scratch / "pom.xml").write_text(_POM_FILE.format(artifact=artifact, version=version))
    options = ["-DoutputDirectory=jars", "-DincludeGroupIds=" + ",".join(_GROUPS)]
    return maven is not None and _succeeds([maven, "--batch-mode", "dependency:copy-dependencies", *options], scratch)


def _succeeds(command: list[str], folder: Path) -> bool:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    log.debug("%s%s", done.stdout, done.stderr)
    return done.returncode == 0


def _spark_jars() -> Path:
    return Path(_find_spark_home()) / "jars"


def _minor(version: str) -> tuple[int, int]:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)


if __name__ == "__main__":
    try:
        print(",".join(map(str, delta_jars())))
    except UserError as error:
        raise SystemExit(str(error)) from None
