from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest

from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.mixture.chain import sweeps_left
from ddmafs_spark.mixture.loop import TraceRow
from ddmafs_spark.report.convergence import unsettled, verdict
from tests.report.runs import trace

NOISE = np.random.default_rng(0).normal(0, 30, 40)
SEARCH = trace(range(-9000, -5000, 100), phase="search")


@pytest.mark.parametrize(
    ("rows", "state", "words"),
    [
        (trace(NOISE - 5000), "settled", "last 40 sweeps"),
        (SEARCH + trace(NOISE - 5000), "settled", "last 6 sweeps"),
        (SEARCH + trace(range(-5370, -5000, 10)), "moving", "still improving"),
        (trace(np.arange(40) - 1e6), "settled", "steady"),
        (trace(1e6 - 200 * np.arange(40)), "settled", "steady"),
        (trace(NOISE - 5000 + 20 * np.arange(40)), "moving", "still improving"),
        (trace(NOISE - 5000 - 20 * np.arange(40)), "moving", "still changing"),
        (trace(NOISE - 5000, [20] * 20 + [12] * 20), "moving", "from 20 to 12"),
        (SEARCH + trace([-5000] * 6, [20] * 3 + [12] * 3), "moving", "clusters went from 20 to 12"),
        (trace([-5, -4]), "unknown", "too short"),
    ],
)
def test_verdict(rows, state, words):
    found = verdict(rows)
    assert found.state == state
    assert words in found.text
    assert unsettled(rows) == [found.text] * (state == "moving")


@pytest.mark.parametrize(
    ("likelihoods", "n_sweeps"),
    [
        *((np.minimum(np.arange(40) - n, 0) * 10 - 5000, range(n + 1, 40)) for n in (4, 12, 30)),
        (np.array([5100, 4900, 4830, 4791, 4767, 4755, 4690]), [7]),
        (np.array([57000, 56500, 56300, 56197, 56205, 56301, 56416]), [7]),
    ],
)
def test_a_chain_that_stopped_by_itself_has_settled(likelihoods, n_sweeps):
    rows = [TraceRow(**row) for row in trace(likelihoods[:3], phase="burn-in") + trace(likelihoods[3:])]
    n = next(n for n in range(41) if not sweeps_left(SimpleNamespace(n_sweeps=n), ModelSettings(), rows[:n]))
    assert n in n_sweeps
    assert verdict(SEARCH + list(map(asdict, rows[:n]))).state == "settled"


def test_a_catch_all_that_shrinks_does_not_unsettle_a_search():
    large = [150, 164, 181, 195, 202, 207]
    rows = [row | {"k_short_large": n} for row, n in zip(trace([-5000] * 6, [601] * 6), large, strict=True)]
    assert verdict(SEARCH + rows).state == "settled"
    assert verdict(rows).state == "moving"


def test_a_run_that_sampled_nothing_gets_no_verdict():
    assert verdict(trace([-5, -4, -3], phase="search")) is None
