import pyarrow as pa
import pytest

from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.io.output import Output

TABLES = "assignments", "clusters"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def publish():
    """Publish a tiny run in which every file and row holds the run's id."""

    def run(out, run_id, spark=None, command="fit", tables=TABLES, record=None, n_rows=None, **settings):
        if not isinstance(tables, dict):
            tables = {name: pa.table({"id": ["a", "b"], "made_by": [run_id] * 2}) for name in tables}
        names = ["report.html"] if command == "assign" else ["report.html", "model/model.json", "model/words"]
        with Output(spark, OutputSettings(out=str(out), run_id=run_id, **settings)) as output:
            files = dict.fromkeys(names, run_id.encode())
            return output.publish(tables, files, {"command": command, **(record or {})}, n_rows)

    return run


@pytest.fixture
def snapshot():
    """Everything under a folder, with the content of each file."""
    return lambda root: {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in root.rglob("*")}
