"""`ddmafs` with a stopwatch on the rdd engine: `python -m benchmarks.speed.probe RESULT.json fit ...`."""

import json
import os
import pickle
import re
import sys
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from operator import add
from pathlib import Path
from typing import Any

import psutil

from ddmafs_spark.cli import main
from ddmafs_spark.core.counts import sweep
from ddmafs_spark.spark.rdd_engine import RddEngine
from ddmafs_spark.spark.session import local_session

REPEATS = 2
# One core and two take turns, so that a slow minute on a shared machine does not fall on one of them alone.
TURNS = 5

_run, _close = RddEngine.run, RddEngine.close
_found: dict[str, Any] = {"sweeps": [], "probing": 0.0}
_last: list[Any] = []


def _timed_run(engine: RddEngine, task: Any, parameters: Any) -> Any:
    started = time.perf_counter()
    result = _run(engine, task, parameters)
    if task is sweep:
        # The partitions run side by side, one to a core.
        kernel = result.kernel_seconds / engine.files.getNumPartitions()
        _found["sweeps"].append({"seconds": time.perf_counter() - started, "kernel": kernel})
        _found["result_bytes"] = sum(len(table.data) for table in result.words)
        _found["cells"], _found["tokens"] = parameters[0].log_lift.size, int(result.tokens.sum())
        _found["components"] = parameters[0].n_components
        _last[:] = [parameters] if os.environ.get("PROBE_ENGINE") else []
    return result


def _probing_close(engine: RddEngine) -> None:
    """Before the engine goes, time its parts, and its sweep on one core."""
    started = time.perf_counter()
    for parameters in _last:
        _found["empty_job"] = _least(engine, _nothing, None)
        _found["broadcast"] = _least(engine, _nothing, parameters) - _found["empty_job"]
        _found["broadcast_bytes"] = len(pickle.dumps(parameters))
        counts = _run(engine, sweep, parameters)
        _found["merge"] = min(timeit.repeat(partial(add, counts, counts), number=1, repeat=REPEATS))
        turns = [_one_core_and_two(engine, parameters) for _ in range(TURNS)]
        _found["one_core"], _found["two_cores"] = map(min, zip(*turns, strict=True))
    _found["probing"] = time.perf_counter() - started
    _close(engine)


def _one_core_and_two(engine: RddEngine, parameters: Any) -> tuple[float, float]:
    alone = copy(engine)
    alone.files = engine.files.coalesce(1)
    with _one_core():
        one = timeit.timeit(partial(_run, alone, sweep, parameters), number=1)
    return one, timeit.timeit(partial(_run, engine, sweep, parameters), number=1)


def _least(engine: RddEngine, task: Any, parameters: Any) -> float:
    return min(timeit.repeat(partial(_run, engine, task, parameters), number=1, repeat=REPEATS))


def _nothing(blocks: Any, parameters: Any) -> int:
    return 0


@contextmanager
def _one_core() -> Iterator[None]:
    """Hold this process, the JVM and the workers to one core."""
    cores = os.sched_getaffinity(0)
    _pin({min(cores)})
    try:
        yield
    finally:
        _pin(cores)


def _pin(cores: set[int]) -> None:
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        for thread in process.threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)


if __name__ == "__main__":
    RddEngine.run, RddEngine.close = _timed_run, _probing_close  # type: ignore[method-assign, assignment]
    # The product's own local session lifts this limit. A cluster's has it.
    with local_session(False, {"spark.driver.maxResultSize": "1g"}):
        main(sys.argv[2:])
    # getrusage would give the peak of the process that started this one, if that were higher.
    _found["driver_mb"] = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    Path(sys.argv[1]).write_text(json.dumps(_found))
