import numpy as np
import pytest

from ddmafs_spark.report.convergence import unsettled, verdict
from tests.report.runs import trace

NOISE = np.random.default_rng(0).normal(0, 30, 40)


@pytest.mark.parametrize(
    ("rows", "state", "words"),
    [
        (trace(range(-9000, -5000, 100), phase="search") + trace(NOISE - 5000), "settled", "last 40 sweeps"),
        (trace(np.arange(40) - 1e6), "settled", "steady"),
        (trace(1e6 - 200 * np.arange(40)), "settled", "steady"),
        (trace(NOISE - 5000 + 20 * np.arange(40)), "moving", "still improving"),
        (trace(NOISE - 5000 - 20 * np.arange(40)), "moving", "still changing"),
        (trace(NOISE - 5000, [20] * 20 + [12] * 20), "moving", "from 20 to 12"),
        (trace([-5, -4]), "unknown", "too short"),
    ],
)
def test_verdict(rows, state, words):
    found = verdict(rows)
    assert found.state == state
    assert words in found.text
    assert unsettled(rows) == [found.text] * (state == "moving")


def test_a_run_that_sampled_nothing_gets_no_verdict():
    assert verdict(trace([-5, -4, -3], phase="search")) is None
