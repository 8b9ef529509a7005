import logging
import re
import sys
from dataclasses import replace

import pytest

import ddmafs_spark
from ddmafs_spark.mixture.loop import Run, TraceRow
from ddmafs_spark.pipeline import progress
from ddmafs_spark.pipeline.progress import Progress
from tests.planted import planted

ROW = TraceRow(1, "sample", -1234.0, 5, 4, 3, 4, 3, 10, seconds=2.0)


def show_sweeps():
    """Four of ten, of which the first is slow, and then another stage."""
    with Progress().sweeps() as show:
        for done in range(5):
            show(Run(trace=[replace(ROW, seconds=100.0), ROW, ROW, ROW][:done], n_left=10 - done))
        show(Run(trace=[ROW] * 4, stage="Dividing"))


def test_a_terminal_gets_one_line_with_the_time_left(capsys, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "ddmafs_spark")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    show_sweeps()
    assert "\rSampling: sweep 3 of about 10, 00:14 left; 4 clusters" in capsys.readouterr().err
    assert not caplog.messages


def test_a_log_gets_a_plain_line_for_each_stage_and_few_between(capsys, caplog):
    caplog.set_level(logging.INFO, "ddmafs_spark")
    show_sweeps()
    assert caplog.messages == ["Sampling", "Dividing"]
    assert "\r" not in capsys.readouterr().err


def test_a_fit_of_more_texts_than_its_sample_tells_its_steps_and_about_how_many_sweeps_are_left(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "ddmafs_spark")
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    ddmafs_spark.fit(planted(2000, 6), search_size=1000)
    lines = [line for line in caplog.messages if line.startswith("Step ")]
    assert [line[5] for line in lines] == sorted(line[5] for line in lines)
    assert {line[5] for line in lines} == {"1", "2", "3"}
    counted = [tuple(map(int, found)) for line in lines for found in re.findall(r"sweep (\d+) of about (\d+)", line)]
    assert all(total == pytest.approx(counted[-1][0], rel=0.5) for _, total in counted)
    assert counted[-1][0] == counted[-1][1]
