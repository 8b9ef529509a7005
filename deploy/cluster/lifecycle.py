"""The commands that the tests run, and their results with no cluster."""

import json
import os
import subprocess
import sys

import pyarrow.parquet as pq

# Fewer than the first batch has posts, so that the search sweeps over the executors, and not only over its sample.
SEARCH_SIZE = 120

RUN_ALL = """
import json, sys
import ddmafs_spark
from ddmafs_spark.cli import main

for arguments in json.loads(sys.argv[1]):
    main(arguments)
json.dump(list(dict(ddmafs_spark.load_model("update").labels).items()), open("topics.json", "w"))
"""


def fit(inputs, out, *flags):
    sources = "--short", f"{inputs}/first.csv", "--long", f"{inputs}/articles.jsonl"
    return "fit", *sources, "--out", out, "--run-id", "fit", "--search-size", str(SEARCH_SIZE), *flags


def assign(inputs, model, out, *flags):
    return "assign", "--model", model, "--short", f"{inputs}/second.csv", "--out", out, "--run-id", "assign", *flags


def update(inputs, model, out, *flags):
    return "update", "--model", model, "--short", f"{inputs}/second.csv", "--out", out, "--run-id", "update", *flags


class Local:
    """Fits the first batch, and with that model assigns the second and updates with it. `flags` go to the fit."""

    def __init__(self, folder, inputs, libraries, *flags):
        folder.mkdir()
        commands = [fit(inputs, "fit", *flags), assign(inputs, "fit", "assign"), update(inputs, "fit", "update")]
        variables = {**os.environ, "PYTHONPATH": str(libraries)}
        subprocess.run([sys.executable, "-c", RUN_ALL, json.dumps(commands)], cwd=folder, env=variables, check=True)
        self.labels = {name: read_labels(folder / name) for name in ("fit", "assign", "update")}
        self.topic_names = dict(json.loads((folder / "topics.json").read_text()))
        assert all(len({row[2] for row in rows} - {None}) > 1 for rows in self.labels.values())


def read_labels(out):
    rows = pq.read_table(out / "assignments", columns=["source", "id", "cluster", "status"]).to_pylist()
    return sorted(tuple(row.values()) for row in rows)
