"""Time the product beside its peers. Nothing else should run on the machine meanwhile."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed import kernel
from benchmarks.speed.cost import Cost
from benchmarks.speed.jobs import GSDMM_SWEEPS, MILLION, Jobs

PARTS = "kernel", "small", "million", "scale", "wide"


def measure(part: str, jobs: Jobs, options: argparse.Namespace) -> dict[str, Any]:
    """One part's figures, with the ratios among them."""
    if part == "kernel":
        rates = kernel.compare()
        return {**rates, **{f"z / {peer}": rates["z"] / rates[peer] for peer in ("scipy", "tweetopic")}}
    if part == "small":
        seconds = jobs.small(options.data / "bbc")
        return {**seconds, "fit / bare": seconds["fit"] / seconds["bare"]}
    if part == "million":
        found = jobs.million(options.tweetopic_sweeps)
        pairs = ("mllib", "fit"), ("tweetopic", "fit"), ("assign", "split")
        on_rdd = ("mllib", "fit_rdd"), ("tweetopic", "fit_rdd"), ("assign_rdd", "split")
        return {**found, **{f"{a} / {b}": found[a] / found[b] for a, b in (*pairs, *on_rdd)}}
    return scale(jobs) if part == "scale" else jobs.wide()


def scale(jobs: Jobs) -> dict[str, Any]:
    """Ten million texts against one million, and the cost model that the two give."""
    small, large, independent = jobs.scaled(MILLION), jobs.scaled(10 * MILLION), kernel.two_process_gain()
    cost, gain = Cost.fitted(small, large), large["one_core"] / large["two_cores"]
    return {
        "1M": small,
        "10M": large,
        "time 10M / 1M": large["seconds"] / small["seconds"],
        "driver memory 10M / 1M": large["driver_mb"] / small["driver_mb"],
        "kernel / iteration": median(one["kernel"] for one in large["sweeps"]) / large["iteration"],
        "gain of two cores": gain,
        "gain of two independent processes": independent,
        "cost model": asdict(cost),
        "projected seconds": {
            f"{texts:,} texts, {cores} cores": cost.project(texts, cores)
            for texts in (50 * MILLION, 1000 * MILLION)
            for cores in (16, 64, 512)
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="folder for the corpora and the outputs; about 5 GB")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--data", type=Path, help="folder that holds bbc/, for the part named small")
    parser.add_argument("--tweetopic-sweeps", type=int, default=GSDMM_SWEEPS, help="run fewer, and scale their time")
    options = parser.parse_args()
    if "small" in options.parts and options.data is None:
        parser.error("the part named small needs --data")
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        figures = json.dumps(measure(part, Jobs(options.work), options), default=float)
        print(
            part,
            json.dumps(json.loads(figures, parse_float=lambda text: float(f"{float(text):.4g}")), indent=1),
            flush=True,
        )


if __name__ == "__main__":
    main()
