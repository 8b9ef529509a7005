"""What a run works with, none of which changes its result."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from operator import add

from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.core.data import Block, Corpus, Engine, P, S
from ddmafs_spark.core.threads import MOST_THREADS
from ddmafs_spark.corpus.blocks import from_tables
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.pipeline.checkpoints import Checkpoints
from ddmafs_spark.pipeline.progress import Progress

# The fewest words that are worth a thread, which has counts of its own to clear and to add up.
THREAD_WORDS = 200_000


@dataclass(frozen=True)
class ThreadEngine:
    """Runs a task in this process, with a thread for each share of the blocks. The kernels release the GIL."""

    shares: Sequence[Sequence[Block]]

    def run(self, task: Callable[[Iterable[Block], P], S], parameters: P) -> S:
        if len(self.shares) == 1:
            return task(self.shares[0], parameters)
        with ThreadPoolExecutor(len(self.shares)) as pool:
            return reduce(add, pool.map(lambda blocks: task(blocks, parameters), self.shares))


@contextmanager
def thread_engine(rows: Rows) -> Iterator[Engine]:
    """Collect rows of blocks, and deal them out to this machine's cores."""
    blocks = list(from_tables([rows.collect()]))
    worthwhile = max(sum(len(block.words) for block in blocks) // THREAD_WORDS, 1)
    n_threads = min(os.cpu_count() or 1, MOST_THREADS, worthwhile)
    yield ThreadEngine([blocks[first::n_threads] for first in range(n_threads)])


@dataclass(frozen=True)
class Runtime:
    """The engine, and who is told how the run goes.

    Attributes:
        open_engine: makes the engine from rows of blocks.
        check_room: given the settings and the corpus, refuses a fit that memory cannot hold.
        engine: the engine's name, for the record.
    """

    progress: Progress = field(default_factory=Progress)
    open_engine: Callable[[Rows], AbstractContextManager[Engine]] = thread_engine
    check_room: Callable[[FitSettings, Corpus], None] = lambda settings, corpus: None
    checkpoints: Checkpoints | None = None
    engine: str = "driver"
    spark_version: str | None = None

    @property
    def threads(self) -> int | None:
        """Those that a partition may use for encoding. None is all the cores."""
        return None if self.engine == "driver" else 1
