"""A command's settings, put together from a TOML file and flags."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli

from ddmafs_spark.config.fields import Group, declared, flag, guess
from ddmafs_spark.config.fit import FIT_GROUPS, AssignSettings
from ddmafs_spark.config.meaning import MeaningSettings
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.source import INHERITED, Source
from ddmafs_spark.config.update import UpdateSettings
from ddmafs_spark.errors import UserError

KINDS = "short", "long"
SOURCE_KEYS = tuple(one.name for one in declared(Source))


@dataclass(frozen=True)
class Job:
    """The sources, and every other setting that was given, by name."""

    sources: tuple[Source, ...]
    values: Mapping[str, Any]

    @property
    def model_path(self) -> str:
        """The job's --model, for a command that needs one."""
        path = self.values.get("model")
        if not isinstance(path, str) or not path:
            raise UserError("--model is missing. Give the --out of an earlier fit or update.")
        return path


def read_job(config: str | None, flags: Mapping[str, Any], groups: Sequence[type[Group]] = ()) -> Job:
    """Merge the file and the flags, which win.

    Among the flags, `short` and `long` are paths, a source's settings belong to the short texts, and the same with
    `long_` in front belong to the long documents. The file takes all these, and a table for each source.
    """
    file = _read_toml(config) if config else {}
    tables = _source_tables(file)
    every = (*FIT_GROUPS, MeaningSettings, RunSettings, OutputSettings, UpdateSettings, AssignSettings, *groups)
    known = {*KINDS, "model", *SOURCE_KEYS, *(f"long_{key}" for key in SOURCE_KEYS)}
    _check_keys(file, known | {one.name for group in every for one in declared(group)}, f"{config}")
    for kind in KINDS:
        if isinstance(path := {**file, **flags}.get(kind), str):
            tables.setdefault(kind, {"kind": kind})["path"] = path
    inherited = {key: one[key] for one in (file, tables.get("short", {}), flags) for key in INHERITED if key in one}
    sources = tuple(
        replace(_source(name, table, inherited, file, flags), shares_columns=len(tables) > 1)
        for name, table in tables.items()
    )
    return Job(sources, {**file, **flags})


def _read_toml(path: str) -> dict[str, Any]:
    try:
        return _underscored(tomli.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UserError(f"--config {path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"--config {path} is not UTF-8. Save it as UTF-8.") from error
    except tomli.TOMLDecodeError as error:
        raise UserError(f"--config {path} is not valid TOML: {error}.") from error


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _source_tables(file: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Take [short], [long] and each [sources.NAME] out of the file."""
    tables = file.pop("sources", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise UserError("Write each named source as a table, [sources.NAME], with a path and a kind.")
    for kind in KINDS:
        if isinstance(file.get(kind), dict):
            tables[kind] = {"kind": kind, **file.pop(kind)}
        elif not isinstance(file.get(kind, ""), str):
            raise UserError(f"{kind} must be a path or a table, [{kind}]. Give more sources as [sources.NAME].")
    return {name: _underscored(table) for name, table in tables.items()}


def _check_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in sorted(table.keys() - set(known)):
        cure = guess(key.lower(), known) or "Settings of the whole run stand above the first [table]."
        raise UserError(f"{where} has an unknown setting, {key}. {cure}")


def _source(
    name: str, table: dict[str, Any], inherited: Mapping[str, Any], file: Mapping[str, Any], flags: Mapping[str, Any]
) -> Source:
    _check_keys(table, ("path", "kind", *SOURCE_KEYS), f"The source {name!r}")
    if table.get("kind") not in KINDS:
        raise UserError(f'The source {name!r} needs kind = "short" or kind = "long".')
    if not isinstance(table.get("path"), str) or not table["path"]:
        raise UserError(f"The source {name!r} needs a path" + (f", or {flag(name)}." if name in KINDS else "."))
    is_long = table["kind"] == "long"
    prefix = "long_" if is_long else ""
    above, typed = ({key: one[prefix + key] for key in SOURCE_KEYS if prefix + key in one} for one in (file, flags))
    defaults = inherited if name == "long" else {key: file[key] for key in INHERITED if key in file}
    return Source.of({**above, **table, **typed}, defaults, name=name, is_long=is_long, path=table["path"])
