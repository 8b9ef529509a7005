"""Settings as Params are spelled, in code and in messages."""

import re

from ddmafs_spark.config.fields import flag
from ddmafs_spark.config.update import UPDATE_SETTINGS
from ddmafs_spark.local.wording import Wording
from ddmafs_spark.ml.settings import SETTINGS


def camel(name: str) -> str:
    """Spell a setting as a Param."""
    return re.sub("_(.)", lambda found: found[1].upper(), name)


PARAMS = Wording(
    {flag(one.name): camel(one.name) for one in (*SETTINGS, *UPDATE_SETTINGS)},
    {
        " or add --keep-cols": "",
        "Check its path, and --where if you gave one": "Check how the DataFrame is made",
        "Name it in a --config file, as [sources.NAME]": "Name it in a dict",
    },
)
