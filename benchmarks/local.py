"""`ddmafs fit` from start to exit: in process with no compiled code, in process again, and on Spark.

python -m benchmarks.local DATA [--corpus bbc] [--repeats 3]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def seconds(corpus: Path, scratch: str, *flags: str) -> float:
    """Time one fit, with numba's cache in the scratch folder."""
    inputs = [f"--{path.stem}={path}" for path in corpus.glob("*.parquet") if path.stem in ("short", "long")]
    command = [sys.executable, "-m", "ddmafs_spark", "fit", *inputs, f"--out={tempfile.mkdtemp(dir=scratch)}", *flags]
    started = time.perf_counter()
    subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": f"{scratch}/numba"}, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("data", type=Path, help="a folder for each corpus, with short.parquet and maybe long.parquet")
    flags.add_argument("--corpus", default="bbc")
    flags.add_argument("--repeats", type=int, default=3)
    options = flags.parse_args()
    corpus = options.data / options.corpus
    with tempfile.TemporaryDirectory() as scratch:
        print(f"In process, first run: {seconds(corpus, scratch):.1f} s", flush=True)
        pairs = [(seconds(corpus, scratch), seconds(corpus, scratch, "--engine=rdd")) for _ in range(options.repeats)]
    local, rdd = map(statistics.median, zip(*pairs, strict=True))
    print(f"In process, later runs: {local:.1f} s\n--engine rdd: {rdd:.1f} s, {rdd / local:.1f} times as long")


if __name__ == "__main__":
    main()
