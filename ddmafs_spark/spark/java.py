"""Finding a Java that the installed Spark runs on."""

import functools
import os
import re
import shutil
import subprocess
import sys

from ddmafs_spark.errors import UserError

OLDEST_JAVA = 17

_CURE = (
    f"Install Java {OLDEST_JAVA} (`sudo apt install openjdk-{OLDEST_JAVA}-jre-headless` or "
    f"`brew install --cask temurin@{OLDEST_JAVA}`), or point JAVA_HOME at it."
)


def find_java(why: str = "") -> str:
    """Return the `java` that Spark's launcher will pick, or say `why` one is needed and how to get it."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    version = _major_version(java) if java else None
    if java is None or version is None:
        where = f"JAVA_HOME ({home})" if home else "the PATH"
        raise UserError(f"{why}Spark needs Java, and {where} has none that runs. {_CURE}")
    if version < OLDEST_JAVA:
        raise UserError(f"{why}Java {version} ({java}) is too old. {_CURE}")
    return java


@functools.cache
def _major_version(java: str) -> int | None:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    # Java 8 calls itself 1.8.
    found = re.search(r'version "(?:1\.)?(\d+)', banner)
    return int(found[1]) if found else None


if __name__ == "__main__":
    try:
        find_java()
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
