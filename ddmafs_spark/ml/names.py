"""Settings as Params are spelled, in code and in messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ddmafs_spark.config.fields import flag
from ddmafs_spark.errors import UserError
from ddmafs_spark.ml.settings import SETTINGS


def camel(name: str) -> str:
    """Spell a setting as a Param."""
    return re.sub("_(.)", lambda found: found[1].upper(), name)


_SPELLINGS = {flag(one.name): camel(one.name) for one in SETTINGS}
# The words around flags that have no Param.
_REWORDINGS = {
    " or add --keep-cols": "",
    "Check its path, and --where if you gave one": "Check how the DataFrame is made",
    ", or give another --run-id": "",
    "the --out of": "a saved model, or the output folder of",
    "--out ": "",
}


def as_params(message: str) -> str:
    """Put Params in the place of the flags that a message names."""
    for words, others in _REWORDINGS.items():
        message = message.replace(words, others)
    return re.sub(r"--[a-z][a-z-]*", lambda found: _SPELLINGS.get(found[0], found[0]), message)


@contextmanager
def param_errors() -> Iterator[None]:
    """Reword the `UserError`s of the layers below, which are written for the command line."""
    try:
        yield
    except UserError as error:
        raise UserError(as_params(str(error))) from error.__cause__
