"""Telling the retry of a published run from another run under its id."""

from collections.abc import Mapping
from typing import Any

from ddmafs_spark.errors import UserError


def require_same_input(record: Mapping[str, Any], inputs: Mapping[str, Mapping[str, Any]]) -> None:
    """Refuse inputs other than those of the published run. `inputs` has each source's record, as it is read now.

    The first release recorded no fingerprints, so its runs pass.
    """
    for name, now in inputs.items():
        before = record.get("inputs", {}).get(name, {}).get("fingerprint")
        if None not in (before, now.get("fingerprint")) and before != now["fingerprint"]:
            raise UserError(
                f"Run {record['run_id']} is published already, and its {name} input had other rows then than it has "
                "now. Nothing was changed. To publish these rows too, give another --run-id."
            )
