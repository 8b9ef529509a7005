"""Giving the memory that sweeps have freed back to the system."""

import ctypes
import sys
import time

# What is given back must be fetched again, which takes some hundredths of a second.
TRIM_SECONDS = 10


class Heap:
    """glibc keeps freed arrays for reuse. A search's keep changing in size, so the driver would grow sweep by sweep."""

    def __init__(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
        self._last = time.monotonic()

    def trim(self) -> None:
        """Give back what is free, unless that was done a moment ago."""
        if self._trim and time.monotonic() - self._last >= TRIM_SECONDS:
            self._trim(ctypes.c_size_t(0))
            self._last = time.monotonic()
