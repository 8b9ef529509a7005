"""An engine on this process's cores. The kernels release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add

from ddmafs_spark.core.data import Block, P, S

# The fewest words that are worth a thread. Fewer cost more to add up than they save.
PIECE_WORDS = 40_000
# A driver may share its machine, and adding up the threads' counts takes one core anyway.
MOST_THREADS = 8


def n_threads() -> int:
    """How many threads this process works with."""
    return min(os.cpu_count() or 1, MOST_THREADS)


class ThreadEngine:
    """Gives each thread an equal part of every block."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        work = sum(len(block.words) + block.vectors.size // 16 for block in blocks)
        n = max(1, min(n_threads(), work // PIECE_WORDS))
        self.blocks = blocks
        self.parts = [[one.between(len(one) * i // n, len(one) * (i + 1) // n) for one in blocks] for i in range(n)]

    def run(self, task: Callable[[Iterable[Block], P], S], parameters: P) -> S:
        with ThreadPoolExecutor(len(self.parts)) as pool:
            return reduce(add, pool.map(task, self.parts, [parameters] * len(self.parts)))
