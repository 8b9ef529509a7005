"""Settings of where a run's results go."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from ddmafs_spark.config.fields import Group, setting
from ddmafs_spark.errors import UserError

_NAME = r"(?:[\w-]+|`[\w-]+`)"
# File systems allow 255 bytes in a name, and Spark puts `run_id=` before this one.
_LONGEST_RUN_ID = 200


@dataclass(frozen=True)
class OutputSettings(Group):
    """Where and how a run is written."""

    out: str = setting("", "folder for the results: any path that Spark can write")
    format: str = setting("parquet", "format of the tables", choices=("parquet", "delta"))
    out_tables: str | None = setting(None, "CATALOG.SCHEMA that takes the tables")
    run_id: str | None = setting(None, "names the run, and makes a retry of it harmless (default: made up)")
    mlflow_experiment: str | None = setting(None, "MLflow experiment that gets the settings, metrics and model")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.out_tables is not None and not re.fullmatch(rf"{_NAME}(\.{_NAME})?", self.out_tables):
            raise UserError(f"--out-tables must be CATALOG.SCHEMA or SCHEMA, but is {self.out_tables!r}.")
        run_id = self.run_id
        if run_id is not None and not (
            run_id.isprintable() and 0 < len(folder_name(run_id.strip())) <= _LONGEST_RUN_ID
        ):
            raise UserError(f"--run-id must be a short, printable name such as 2025-03-01, but is {run_id!r}.")


def folder_name(run_id: str) -> str:
    """Spell a run id so that any file system takes it for one plain name."""
    return re.sub(r"^\.", "%2E", quote(run_id, safe=""))
