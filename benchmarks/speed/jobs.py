"""Whole commands, timed from start to exit."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.speed.corpus import Recipe
from ddmafs_spark.summary.agreement import agreement, contingency

MILLION, RARE_SHARE = 10**6, 0.0002
GSDMM_SWEEPS = 30


@dataclass(frozen=True)
class Jobs:
    """Runs each command in a process of its own, with `work` for the corpora and the outputs."""

    work: Path

    def million(self, tweetopic_sweeps: int) -> dict[str, Any]:
        """`fit` and `assign` on a million short texts, by default and on `rdd`, beside their peers."""
        short = Recipe(MILLION).written(self.work) / "short"
        found = {"fit": self._ddmafs("fit", "million", "--short", short), **self._quality("million", short)}
        found["assign"] = self._ddmafs("assign", "assigned", "--short", short, "--model", self.work / "million")
        on_rdd = "--short", short, "--engine", "rdd"
        found["fit_rdd"] = self._ddmafs("fit", "million", *on_rdd)
        found["assign_rdd"] = self._ddmafs("assign", "assigned", *on_rdd, "--model", self.work / "million")
        found["split"] = self._peer("split", "split", short)
        found["mllib"] = self._peer("mllib", "mllib/assignments", short)
        found["mllib_nmi"] = self._quality("mllib", short)["nmi"]
        seconds = self._peer("tweetopic", "tweetopic.json", short, tweetopic_sweeps)
        parts = json.loads((self.work / "tweetopic.json").read_text())
        # It set up twice, so that its sweeps could be timed apart. Each sweep does the same work.
        untimed = parts["sweeps"] * (GSDMM_SWEEPS / tweetopic_sweeps - 1)
        return {**found, "tweetopic": seconds - parts["set_up"] + untimed, "tweetopic_sweeps_run": tweetopic_sweeps}

    def small(self, corpus: Path) -> dict[str, float]:
        """The second `fit` of a small corpus, beside a session that only reads and writes its rows."""
        short, long = corpus / "short.parquet", corpus / "long.parquet"
        self._ddmafs("fit", "small", "--short", short, "--long", long)
        return {
            "fit": self._ddmafs("fit", "small", "--short", short, "--long", long),
            "bare": self._peer("bare", "bare", short, long),
        }

    def scaled(self, short_texts: int) -> dict[str, Any]:
        """`fit` with one long document to a hundred short texts, one rare topic, and a stopwatch on the engine."""
        corpus, name = (
            Recipe(short_texts, short_texts // 100, rare=RARE_SHARE).written(self.work),
            f"scaled-{short_texts}",
        )
        found = self._probed(name, "--short", corpus / "short", "--long", corpus / "long", PROBE_ENGINE="1")
        return {**found, **self._quality(name, corpus / "short"), "short_texts": short_texts}

    def wide(self) -> dict[str, Any]:
        """500 clusters over 250,000 words, under Spark's default limits on results and messages."""
        short = Recipe(2 * MILLION, topics=500, words=250_000).written(self.work) / "short"
        flags = "--short", short, "--n-clusters", 500, "--max-vocabulary", 250_000, "--min-documents", 1
        found = self._probed("wide", *flags, "--iterations", 4)
        return {**found, **self._quality("wide", short)}

    def _probed(self, name: str, *flags: object, **environment: str) -> dict[str, Any]:
        result, out = self.work / f"{name}.json", self._fresh(name)
        seconds = _timed(
            "benchmarks.speed.probe", result, "fit", "--engine", "rdd", "--out", out, *flags, **environment
        )
        found, trace = json.loads(result.read_text()), pd.read_parquet(out / "trace")
        return {
            **found,
            "seconds": seconds - found["probing"],
            "timings": json.loads((out / "run.json").read_text())["timings"],
            "iteration": trace[trace.phase == "sample"].seconds.median(),
        }

    def _ddmafs(self, command: str, name: str, *flags: object) -> float:
        return _timed("ddmafs_spark", command, "--out", self._fresh(name), *flags)

    def _peer(self, peer: str, name: str, *arguments: object) -> float:
        return _timed("benchmarks.speed.peers", peer, self.work / name, *arguments)

    def _fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def _quality(self, name: str, short: Path) -> dict[str, float]:
        """NMI, the clusters found, and how well the cluster with most of topic 0 matches that topic."""
        rows = pd.read_parquet(self.work / name / "assignments", dtype_backend="pyarrow")
        rows = rows[rows.source == "short"] if "source" in rows else rows
        # A text's id is its row number.
        truth = pd.read_parquet(short, columns=["label"]).label.to_numpy()[rows.id.astype("int64[pyarrow]").to_numpy()]
        found = rows.cluster.fillna(-1).to_numpy()
        is_its = found == pd.Series(found[truth == 0]).mode()[0]
        return {
            "nmi": agreement(contingency(truth, found)).nmi,
            "clusters": rows.cluster.nunique(),
            "topic_0_precision": (truth[is_its] == 0).mean(),
            "topic_0_recall": is_its[truth == 0].mean(),
        }


def _timed(module: str, *arguments: object, **environment: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", module, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env={**os.environ, **environment})
    return time.perf_counter() - started
