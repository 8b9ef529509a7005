"""Telling the user how a run is going, and timing its steps."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ddmafs_spark.kernels.ahead import compile_missing
from ddmafs_spark.mixture.loop import Run

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0


class Progress:
    """A bar with the time left on a terminal, and plain log lines elsewhere."""

    def __init__(self) -> None:
        self.timings: dict[str, float] = {}

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Time a step of the run."""
        started = time.perf_counter()
        yield
        self.timings[name] = round(time.perf_counter() - started, 3)
        log.info("Finished %s in %.1f s", name, self.timings[name])

    def compile_kernels(self) -> None:
        """Compile the kernels that were not installed for this machine and these versions."""
        with self.texts("Compiling, once", "kernels") as show:
            compile_missing(show)

    @contextmanager
    def texts(self, title: str, unit: str = "texts") -> Iterator[Callable[[int, int], None]]:
        """Give a function that shows how many are done, and of how many."""
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        started = due = time.monotonic()

        def show(done: int, total: int) -> None:
            nonlocal due
            bar.total = total
            bar.update(done - bar.n)
            if not is_watched and (now := time.monotonic()) >= due:
                left = tqdm.format_interval((now - started) * (total - done) / max(done, 1))
                log.info("%s: %s of %s%s", title, f"{done:,}", f"{total:,} {unit}", f", about {left} left" * (done > 0))
                due = now + LOG_SECONDS

        with tqdm(desc=title, unit=f" {unit}", disable=not is_watched, leave=False, mininterval=0, delay=0.5) as bar:
            yield show

    @contextmanager
    def sweeps(self) -> Iterator[Callable[[Run], None]]:
        """Give a function that shows a run's stage, how far that has come, and what it has found."""
        is_watched = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
        with tqdm(disable=not is_watched, bar_format="{desc}", leave=False) as bar:
            yield _Sweeps(bar).show


class _Sweeps:
    """One line that a terminal redraws. A log gets it at each new stage, and every few seconds."""

    def __init__(self, bar: tqdm) -> None:
        self.bar, self.stage, self.n_before, self.due = bar, "", 0, 0.0

    def show(self, run: Run) -> None:
        if run.stage != self.stage:
            self.stage, self.n_before, self.due = run.stage, len(run.trace), 0.0
        if not self.bar.disable:
            self.bar.set_description_str(self._line(run))
        elif time.monotonic() >= self.due:
            log.info("%s", self._line(run))
            self.due = time.monotonic() + LOG_SECONDS

    def _line(self, run: Run) -> str:
        if not (own := run.trace[self.n_before :]):
            return run.stage
        total = "" if run.n_left is None else f" of about {len(own) + run.n_left}"
        # The first sweeps from a random start are far slower than the rest.
        seconds = min(row.seconds for row in own[-3:]) * (run.n_left or 0)
        left = f", {tqdm.format_interval(seconds)} left" if len(own) >= 3 and seconds >= 1 else ""
        return f"{run.stage}: sweep {len(own)}{total}{left}; {own[-1].k_short} clusters"
