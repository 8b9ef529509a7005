"""The `ddmafs` command: flags in, exit status out."""

import atexit
import gc
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from ddmafs_spark import __version__
from ddmafs_spark.cli.flags import COMMANDS, Parser
from ddmafs_spark.errors import UserError, credentials_withheld


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. It returns on success, since Databricks takes even `SystemExit(0)` for a failure."""
    if arguments is None:
        # The process is the command's own. Collecting the libraries' objects as it ends would take 0.3 s for nothing.
        atexit.register(gc.freeze)
    try:
        with _logging(), credentials_withheld():
            parsed = _parser().parse_args(arguments)
            commands = import_module("ddmafs_spark.cli.commands")
            getattr(commands, parsed.command.replace("-", "_"))(parsed)
    except UserError as error:
        print(f"ddmafs: {error}", file=sys.stderr)
        raise SystemExit(2) from None


def _parser() -> Parser:
    parser = Parser(prog="ddmafs", description="Cluster short texts, with the help of related long documents.")
    parser.add_argument("--version", action="version", version=f"ddmafs-spark {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, (add_flags, text) in COMMANDS.items():
        add_flags(commands.add_parser(name, help=text, description=text))
    return parser


@contextmanager
def _logging() -> Iterator[None]:
    logger, handler = logging.getLogger("ddmafs_spark"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
