"""Flags, made from the declared settings."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from ddmafs_spark.config.fields import Declared, Group, declared, flag
from ddmafs_spark.config.job import Job, read_job
from ddmafs_spark.config.source import Source
from ddmafs_spark.errors import UserError

_METAVARS = {int: "N", float: "X", str: "TEXT", tuple: "LIST"}


class Parser(argparse.ArgumentParser):
    """Leaves out flags that were not given, so that they do not hide the TOML file's values."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def add_sources(parser: argparse.ArgumentParser) -> None:
    """Add --config, --short, --long, and how to read each."""
    parser.add_argument("--config", metavar="FILE", help="TOML file with any of the settings; flags win over it")
    short, long = parser.add_argument_group("short texts"), parser.add_argument_group("long documents")
    short.add_argument("--short", metavar="INPUT", help="a path, a glob or a catalog table")
    long.add_argument("--long", metavar="INPUT", help="related articles: a path, a glob or a catalog table")
    for one in declared(Source):
        _add(short, one, one.name, _help(one))
        _add(long, one, f"long_{one.name}", f"as {flag(one.name)}, for the long documents")


def add_settings(parser: argparse.ArgumentParser, title: str, *groups: type[Group], but: Sequence[str] = ()) -> None:
    """Add a flag for each setting of these groups, under one heading."""
    section = parser.add_argument_group(title)
    for one in (one for group in groups for one in declared(group) if one.name not in but):
        _add(section, one, one.name, _help(one))


def job_of(arguments: argparse.Namespace, *groups: type[Group]) -> Job:
    """The job that the flags and their --config describe. `groups` are settings that only this command has."""
    flags = {name: value for name, value in vars(arguments).items() if name not in ("run", "config")}
    return read_job(getattr(arguments, "config", None), flags, groups)


def _add(section: Any, one: Declared, name: str, text: str) -> None:
    text = text.replace("%", "%%")
    if one.type is bool:
        section.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
    else:
        metavar = "|".join(one.choices) if 0 < len(one.choices) < 5 else _METAVARS[one.type]
        section.add_argument(flag(name), type=str if one.type is tuple else one.type, metavar=metavar, help=text)


def _help(one: Declared) -> str:
    return one.help if one.default in (None, "", ()) or one.type is bool else f"{one.help} (default: {one.default})"
