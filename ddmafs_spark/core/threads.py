"""An engine on this process's cores. The kernels release the interpreter's lock."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from operator import add
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from ddmafs_spark.core.data import Block, P, S

Item = TypeVar("Item")
Result = TypeVar("Result")

# The fewest words that are worth a thread. Fewer cost more to add up than they save.
PIECE_WORDS = 40_000
# A driver may share its machine, and adding up the threads' counts takes one core anyway.
MOST_THREADS = 8


def n_threads() -> int:
    """How many threads this process works with."""
    return min(os.cpu_count() or 1, MOST_THREADS)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Give each item a thread. Meanwhile BLAS keeps to one each, or its own threads would fight these for the cores."""
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items) if len(items) > 1 else map(work, items))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


class ThreadEngine:
    """Gives each thread an equal part of every block. `n_beside` engines run at once, and share the cores."""

    def __init__(self, blocks: Sequence[Block], n_beside: int = 1) -> None:
        work = sum(len(block.words) + block.vectors.size // 16 for block in blocks)
        n = max(1, min(math.ceil(n_threads() / n_beside), work // PIECE_WORDS))
        self.blocks = blocks
        self.parts = [[one.between(len(one) * i // n, len(one) * (i + 1) // n) for one in blocks] for i in range(n)]

    def run(self, task: Callable[[Iterable[Block], P], S], parameters: P) -> S:
        return reduce(add, side_by_side(lambda part: task(part, parameters), self.parts))
