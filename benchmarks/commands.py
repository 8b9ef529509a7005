"""Time each command from start to exit, in process.

python -m benchmarks.commands DATA [--corpora bbc reddit250k]

It uses the installed package, with an empty cache. So the first fit is the first after an install.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import print_table


def seconds(scratch: Path, *arguments: object) -> str:
    """Time one command, with its cache in the scratch folder."""
    command, started = [sys.executable, "-m", "ddmafs_spark", *map(str, arguments)], time.perf_counter()
    subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": str(scratch)}, check=True, capture_output=True)
    return f"{time.perf_counter() - started:.1f} s"


def times(corpus: Path, scratch: Path) -> dict[str, str]:
    """The times on one corpus."""
    short, few, model = corpus / "short.parquet", scratch / "few.parquet", scratch / "model"
    inputs = [f"--{path.stem}={path}" for path in corpus.glob("*.parquet")]
    texts = pq.read_table(short, columns=["id", "text"])[:100]
    pq.write_table(texts.set_column(0, "id", pc.utf8_replace_slice(texts["id"], 0, 0, "again-")), few)
    commands = {
        "`fit`, the first after an install": ["fit", *inputs, "--out", scratch / "first"],
        "`fit` again": ["fit", *inputs, "--out", model],
        "`assign` of all short texts": ["assign", "--model", model, "--short", short, "--out", scratch / "assigned"],
        "`evaluate` with labels": ["evaluate", "--model", model, "--short", short, "--label-col", "label"],
        "`search`": ["search", "--model", model, "good game"],
        "`report`": ["report", model],
        "`export --rows` to CSV": ["export", model, "--rows", "--to", scratch / "rows.csv"],
        "`export --rows` to Excel": ["export", model, "--rows", "--to", scratch / "rows.xlsx"],
        "`edit --rename`": ["edit", "--model", model, "--out", model, "--rename", "0=First"],
        "`update` with 100 rows": ["update", "--model", model, "--short", few, "--out", model],
    }
    return {title: seconds(scratch, *arguments) for title, arguments in commands.items()}


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("data", type=Path, help="a folder for each corpus, with short.parquet and maybe long.parquet")
    flags.add_argument("--corpora", nargs="+", default=["bbc", "reddit250k"])
    options, columns = flags.parse_args(), []
    for name in options.corpora:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(times(options.data / name, Path(folder)))
    print_table(["Work", *options.corpora], ([title, *(one[title] for one in columns)] for title in columns[0]))
