import subprocess
import sys

import pytest

# Every other block is freed, so that the heap cannot simply shrink from its end.
FRAGMENTED = """
from pathlib import Path
from ddmafs_spark.pipeline import heap

def pages():
    return int(Path("/proc/self/statm").read_text().split()[1])

own, blocks = heap.Heap(), [b"x" * n for n in [100_000] * 2000]
del blocks[::2]
for heap.TRIM_SECONDS in 3600, 0:
    before = pages()
    own.trim()
    print(pages() / before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
def test_freed_memory_is_given_back_but_not_too_often():
    said = subprocess.run([sys.executable, "-c", FRAGMENTED], check=True, capture_output=True, text=True).stdout
    too_soon, in_time = map(float, said.split())
    assert too_soon > 0.95
    assert in_time < 0.75
