"""Whole commands, timed from start to exit."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpora import MINILM, as_column, vectors_of
from benchmarks.quality import levels_of
from benchmarks.speed.corpus import MILLION, Recipe, scaled_recipe
from ddmafs_spark.encoder.loading import load_encoder
from ddmafs_spark.mixture.agreement import agreement, contingency


@dataclass(frozen=True)
class Jobs:
    """Runs each command in a process of its own, with `work` for the made-up corpora and the outputs."""

    work: Path
    data: Path

    def reddit(self) -> dict[str, Any]:
        """`reddit1m` with words, in process and on Spark."""
        short = self.data / "reddit1m" / "short.parquet"
        found = {"fit": self._ddmafs("fit", "reddit", "--short", short), **self._quality("reddit", short)}
        return {**found, "rdd": self._probed("reddit-rdd", "--short", short)}

    def vectors(self) -> dict[str, Any]:
        """`reddit250k` from given vectors, beside EVoC. Both have compiled their code before."""
        source, short, few = (
            self.data / "reddit250k" / "short.parquet",
            self.work / "v.parquet",
            self.work / "f.parquet",
        )
        rows = pq.read_table(source).append_column("vector", as_column(vectors_of(source, MINILM)))
        pq.write_table(rows, short)
        pq.write_table(rows[:5000], few)
        for path in few, short:
            found = {"fit": self._ddmafs("fit", "vectors", "--short", path, "--vector-col", "vector")}
            found["evoc"] = self._peer("evoc", "evoc.npy", path)
        layers = [agreement(contingency(rows["label"].to_numpy(), one)).ami for one in np.load(self.work / "evoc.npy")]
        return {**found, **self._quality("vectors", source), "evoc_ami": max(layers)}

    def million(self) -> dict[str, Any]:
        """`fit` and `assign` on a million made-up texts, by default and on `rdd`, beside their peers."""
        short = Recipe(MILLION).written(self.work) / "short"
        first = self._turn(short)
        found: dict[str, Any] = {"mllib": self._peer("mllib", "mllib/assignments", short)}
        # The machine's speed drifts, so the short commands run on both sides of the long one.
        turns = [first, self._turn(short)]
        found |= {name: np.mean([turn[name] for turn in turns]) for name in first}
        found |= {"turns": turns, **self._quality("million", short)}
        found["mllib_nmi"] = agreement(contingency(*self._labels("mllib", short)[:2])).nmi
        pairs = ("mllib", "fit"), ("mllib", "fit_rdd"), ("assign_rdd", "split")
        return {**found, **{f"{a} / {b}": found[a] / found[b] for a, b in pairs}}

    def scaled(self, millions: int) -> dict[str, Any]:
        """`fit` on `rdd`, and how well it finds the rare topic."""
        corpus = scaled_recipe(millions).written(self.work)
        found = self._probed("scaled", "--short", corpus / "short", "--long", corpus / "long")
        truth, clusters, _ = self._labels("scaled", corpus / "short")
        is_its = clusters == np.bincount(clusters[truth == 0] + 1).argmax() - 1
        rare = {"rare_precision": (truth[is_its] == 0).mean(), "rare_recall": is_its[truth == 0].mean()}
        quality = {"nmi": agreement(contingency(truth, clusters)).nmi, "clusters": len(np.unique(clusters))}
        return {"millions": millions, **found, **quality, **rare}

    def encoding(self) -> float:
        """The seconds that the product's encoder would take for a million titles, on all cores."""
        texts = pq.read_table(self.data / "reddit1m" / "short.parquet")["text"].to_pylist()[::200]
        encoder, started = load_encoder(MINILM), time.perf_counter()
        encoder.encode(texts)
        return (time.perf_counter() - started) * MILLION / len(texts)

    def _turn(self, short: Path) -> dict[str, float]:
        seconds = {}
        for suffix, engine in ("", "auto"), ("_rdd", "rdd"):
            flags = "--short", short, "--engine", engine
            seconds[f"fit{suffix}"] = self._ddmafs("fit", "million", *flags)
            seconds[f"assign{suffix}"] = self._ddmafs("assign", "assigned", *flags, "--model", self.work / "million")
        return {**seconds, "split": self._peer("split", "split", short)}

    def _probed(self, name: str, *flags: object) -> dict[str, Any]:
        result, out = self.work / f"{name}.json", self._fresh(name)
        seconds = _timed("benchmarks.speed.probe", result, "--out", out, *flags)
        found = json.loads(result.read_text())
        seconds -= found.pop("probing")
        timings = json.loads((out / "run.json").read_text())["timings"]
        return {"seconds": seconds, "driver_share": 1 - found["in_jobs"] / seconds, **found, "timings": timings}

    def _ddmafs(self, command: str, name: str, *flags: object) -> float:
        return _timed("ddmafs_spark", command, "--out", self._fresh(name), *flags)

    def _peer(self, peer: str, name: str, *arguments: object) -> float:
        return _timed("benchmarks.speed.peers", peer, self.work / name, *arguments)

    def _fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def _labels(self, name: str, short: Path) -> tuple[np.ndarray, np.ndarray, Any]:
        """The short texts' classes and clusters, and their rows of the output."""
        rows, truth = pq.read_table(self.work / name / "assignments"), pq.read_table(short, columns=["id", "label"])
        rows = rows.filter(pc.equal(rows["source"], "short")) if "source" in rows.column_names else rows
        classes = truth["label"].take(pc.index_in(rows["id"], truth["id"])).to_numpy()
        return classes, rows["cluster"].fill_null(-1).to_numpy(), rows

    def _quality(self, name: str, short: Path) -> dict[str, Any]:
        """The NMI and AMI of the clusters, and each level's topics and AMI."""
        truth, clusters, rows = self._labels(name, short)
        levels = {len(np.unique(one[one >= 0])): agreement(contingency(truth, one)).ami for one in levels_of(rows)}
        found = agreement(contingency(truth, clusters))
        return {
            "nmi": found.nmi,
            "ami": found.ami,
            "clusters": len(np.unique(clusters[clusters >= 0])),
            "levels": levels,
        }


def _timed(module: str, *arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started
