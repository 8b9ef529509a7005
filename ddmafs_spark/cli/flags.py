"""Each command's flags, most of them made from the declared settings. Nothing heavy is imported, for --help's sake."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from ddmafs_spark.config.evaluate import EvaluateSettings
from ddmafs_spark.config.fields import Declared, Group, declared, flag
from ddmafs_spark.config.fit import FIT_GROUPS, AssignSettings, CorpusSettings, LabelSettings
from ddmafs_spark.config.job import Job, read_job
from ddmafs_spark.config.meaning import MeaningSettings
from ddmafs_spark.config.model import ModelSettings
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.source import Source
from ddmafs_spark.config.summary import SummarySettings
from ddmafs_spark.config.text import TextSettings
from ddmafs_spark.config.update import CHANGEABLE, UpdateSettings
from ddmafs_spark.errors import UserError

_METAVARS = {int: "N", float: "X", str: "TEXT", tuple: "LIST"}


class Parser(argparse.ArgumentParser):
    """Leaves out flags that were not given, so that they do not hide the TOML file's values."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def job_of(arguments: argparse.Namespace, *groups: type[Group]) -> Job:
    """The job that the flags and their --config describe. `groups` are settings that only this command has."""
    flags = {name: value for name, value in vars(arguments).items() if name not in ("command", "config")}
    return read_job(getattr(arguments, "config", None), flags, groups)


def _of_fit(parser: Parser) -> None:
    parser.add_argument("--model", metavar="MODEL", help="an earlier model, whose ids and names matching topics keep")
    _add_sources(parser)
    _add_settings(parser, "output", OutputSettings, SummarySettings)
    _add_settings(parser, "words", TextSettings, CorpusSettings)
    _add_settings(parser, "meaning", MeaningSettings)
    _add_settings(parser, "clusters", ModelSettings, LabelSettings)
    _add_settings(parser, "running", RunSettings)


def _of_assign(parser: Parser) -> None:
    _add_model(parser)
    _add_sources(parser)
    _add_settings(parser, "output", OutputSettings, LabelSettings, AssignSettings)
    _add_settings(parser, "tables and report (here, the default of each is the model's value)", SummarySettings)
    _add_moved_encoder(parser)
    _add_settings(parser, "running", RunSettings, but=["checkpoint_seconds"])


def _of_update(parser: Parser) -> None:
    _add_model(parser)
    _add_sources(parser)
    _add_settings(parser, "output", OutputSettings)
    _add_settings(parser, "earlier evidence", UpdateSettings)
    fixed = [one.name for group in FIT_GROUPS for one in declared(group) if one.name not in CHANGEABLE]
    _add_settings(parser, "the fit's settings (here, the default of each is the model's value)", *FIT_GROUPS, but=fixed)
    _add_moved_encoder(parser)
    _add_settings(parser, "running", RunSettings, but=["checkpoint_seconds"])


def _of_edit(parser: Parser) -> None:
    _add_model(parser)
    edits = parser.add_argument_group(
        "edits, in the order in which they are done", "A cluster is its id, name or label."
    )
    edits.add_argument("--names-from", metavar="FILE", help="a sheet from `ddmafs export`, with names in new_name")
    edits.add_argument("--level", type=int, metavar="N", help="make this level's topics the clusters; 1 is broadest")
    edits.add_argument("--split", action="extend", type=_list, metavar="A,...", help="replace each by its children")
    edits.add_argument("--merge", action="append", type=_list, metavar="A,B,...", help="join clusters into the first")
    edits.add_argument("--unmute", action="extend", type=_list, metavar="A,...", help="assign their texts again")
    edits.add_argument("--mute", action="extend", type=_list, metavar="A,...", help="leave their texts unassigned")
    edits.add_argument("--themes", type=int, metavar="N", help="join the most alike clusters until N are left")
    edits.add_argument("--rename", action="append", type=_pair, metavar="A=NAME", help="an empty name removes it")
    edits.add_argument("--hide-words", action="extend", type=_list, metavar="W,...", help="keep them out of labels")
    edits.add_argument("--show-words", action="extend", type=_list, metavar="W,...", help="let them into labels again")
    _add_settings(parser, "output", OutputSettings)


def _of_name(parser: Parser) -> None:
    _add_model(parser)
    llm = parser.add_argument_group("language model", "It gets masked examples. The key is read from OPENAI_API_KEY.")
    llm.add_argument("--llm", metavar="NAME", required=True, help="the model's name on its server")
    llm.add_argument(
        "--llm-url", metavar="URL", default=None, help="a server with the OpenAI chat protocol (default: OpenAI's)"
    )
    _add_settings(parser, "output", OutputSettings)


def _of_search(parser: Parser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="some words")
    _add_model(parser)
    parser.add_argument("--top", type=int, default=5, metavar="N", help="most clusters to list (default: 5)")


def _of_export(parser: Parser) -> None:
    _add_output(parser)
    parser.add_argument("--to", required=True, metavar="FILE", help="a .csv or .xlsx file")
    parser.add_argument("--rows", action="store_true", default=False, help="the labelled rows, and not the topics")
    parser.add_argument("--all-runs", action="store_true", default=False, help="with --rows: those of every run, once")


def _of_evaluate(parser: Parser) -> None:
    _add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    _add_settings(parser, "judging", EvaluateSettings)
    _add_sources(parser)
    _add_moved_encoder(parser)
    _add_settings(parser, "running", RunSettings, but=["checkpoint_seconds", "keep_vectors"])


def _of_report(parser: Parser) -> None:
    _add_output(parser)
    parser.add_argument("--examples", type=int, metavar="N", help="quote fewer texts than the tables do; 0 quotes none")


def _add_model(parser: Parser) -> None:
    parser.add_argument("--model", metavar="MODEL", help="the --out of an earlier fit, update or edit")


def _add_output(parser: Parser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the --out of an earlier run")


def _add_moved_encoder(parser: Parser) -> None:
    title = "only if the model's encoder has moved"
    _add_settings(parser, title, MeaningSettings, but=["encoder_prompt", "encoder_pooling"])


def _add_sources(parser: Parser) -> None:
    """Add --config, --short, --long, and how to read each."""
    parser.add_argument("--config", metavar="FILE", help="TOML file with any of the settings; flags win over it")
    short, long = parser.add_argument_group("short texts"), parser.add_argument_group("long documents")
    short.add_argument("--short", metavar="INPUT", help="a path, a glob or a catalog table")
    long.add_argument("--long", metavar="INPUT", help="related articles: a path, a glob or a catalog table")
    for one in declared(Source):
        _add(short, one, one.name, _help(one))
        _add(long, one, f"long_{one.name}", f"as {flag(one.name)}, for the long documents")


def _add_settings(parser: Parser, title: str, *groups: type[Group], but: Sequence[str] = ()) -> None:
    """Add a flag for each setting of these groups, under one heading."""
    section = parser.add_argument_group(title)
    for one in (one for group in groups for one in declared(group) if one.name not in but):
        _add(section, one, one.name, _help(one))


def _add(section: Any, one: Declared, name: str, text: str) -> None:
    text = text.replace("%", "%%")
    if one.type is bool:
        section.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
    else:
        metavar = "|".join(one.choices) if 0 < len(one.choices) < 5 else _METAVARS[one.type]
        section.add_argument(flag(name), type=str if one.type is tuple else one.type, metavar=metavar, help=text)


def _help(one: Declared) -> str:
    return one.help if one.default in (None, "", ()) or one.type is bool else f"{one.help} (default: {one.default})"


def _list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _pair(text: str) -> tuple[str, str]:
    cluster, sign, name = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"write a cluster, = and its name, as in 3=Sport, not {text!r}")
    return cluster.strip(), name


# What adds each command's flags, and its help. `commands` has a function of each name.
COMMANDS = {
    "fit": (_of_fit, "find the clusters in some texts, and save the model"),
    "assign": (_of_assign, "label new texts with a saved model"),
    "update": (_of_update, "fold new texts into a saved model, keeping its ids and names"),
    "edit": (_of_edit, "rename, merge, split and mute a saved model's clusters, or pick another level"),
    "name": (_of_name, "name and describe every topic with a language model"),
    "search": (_of_search, "find the topics that are nearest to some words"),
    "export": (_of_export, "write a run's topics, or its labelled rows, as a sheet"),
    "evaluate": (_of_evaluate, "judge a saved model against true labels, or without any"),
    "report": (_of_report, "write report.html again from a run's tables"),
    "erase-history": (_add_output, "delete every earlier run of an OUTPUT for good, with its labels, texts and model"),
}
