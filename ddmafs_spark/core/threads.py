"""Using the driver's idle cores. The kernels release the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

# Words that a thread takes at a time. Fewer spread the work more evenly, and each piece costs a call.
PIECE_WORDS = 50_000
# A driver may share its machine, and the search's other steps take one core anyway.
MOST_THREADS = 8


def share_documents(work: Callable[[int, int], None], indptr: np.ndarray) -> None:
    """Call `work(first, last)` on ranges that cover the documents. It may write only to those documents' own rows."""
    cuts = np.unique(np.r_[np.searchsorted(indptr, np.arange(0, indptr[-1], PIECE_WORDS)), len(indptr) - 1]).tolist()
    if len(cuts) <= 2:
        work(0, len(indptr) - 1)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        list(pool.map(work, cuts[:-1], cuts[1:]))
