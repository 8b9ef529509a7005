"""How much longer a fit takes on a new cluster than the next one does there.

Usage: deploy/cluster/run deploy/cluster/cold_start.py. The seconds are left in cold_start.json.
"""

import json
import time
from pathlib import Path

from lifecycle import fit
from standalone import BUCKET, SETTINGS


def test_cold_start(cluster):
    """Each fit is an application of its own, and is timed from its submission. None before them has run a kernel."""
    cluster.driver.service.kill()
    seconds = {}
    for name in "first", "second":
        started, driver = time.perf_counter(), cluster.submit(SETTINGS)
        driver.run(*fit(f"{BUCKET}/inputs", f"{BUCKET}/{name}", "--engine", "rdd"))
        seconds[name] = time.perf_counter() - started
        assert driver.call("labels", f"{BUCKET}/{name}")
        driver.service.kill()
    Path("cold_start.json").write_text(json.dumps(seconds, indent=1))
