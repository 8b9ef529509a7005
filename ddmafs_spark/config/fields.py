"""How a setting is declared and checked."""

import dataclasses
import difflib
import functools
import math
import os
import typing
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ddmafs_spark.errors import UserError

G = TypeVar("G", bound="Group")

_TYPE_NAMES = {int: "a whole number", float: "a number", str: "text", bool: "true or false", tuple: "a list of strings"}


def setting(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] = (),
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
) -> Any:
    """Declare a field of a `Group`. Its type is int, float, str, bool or tuple[str, ...], or one of them | None."""
    limits = {"choices": tuple(choices), "at_least": at_least, "above": above, "at_most": at_most}
    return dataclasses.field(default=default, metadata={"help": help, **limits})


def flag(name: str) -> str:
    """Spell a setting as it is typed on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Declared:
    """One setting's name, type, default, help and limits."""

    name: str
    type: type
    default: Any
    help: str
    choices: tuple[str, ...]
    at_least: float | None
    above: float | None
    at_most: float | None

    def checked(self, value: Any) -> Any:
        """Return the value in its declared type, or say what is wrong with it."""
        if value is None and self.default is None:
            return None
        if self.name == "categories" and isinstance(value, Mapping):
            if not all(isinstance(name, str) and isinstance(text, str | None) for name, text in value.items()):
                raise UserError(f"{flag(self.name)} must give each name as text, with its description as text.")
            return dict(value)
        if self.type is float and type(value) is int:
            value = float(value)
        if self.type is tuple and isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        if self.type is tuple and isinstance(value, list):
            value = tuple(value)
        if wanted := self._unmet(value):
            raise UserError(f"{flag(self.name)} must be {wanted}, but is {value!r}.")
        return value

    def from_python(self, value: Any) -> Any:
        """As `checked`, for a value that may be in a type that suits Python better than a flag."""
        if hasattr(value, "tolist"):
            value = value.tolist()
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        elif self.type is tuple and isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        elif self.name == "seed_words" and isinstance(value, Mapping):
            value = [f"{name}: {own if isinstance(own, str) else ' '.join(own)}" for name, own in value.items()]
        return self.checked(value)

    def _unmet(self, value: Any) -> str | None:
        kind: Any = self.type
        if type(value) is not kind or (kind is tuple and not all(isinstance(part, str) for part in value)):
            return _TYPE_NAMES[self.type]
        if self.type is float and not math.isfinite(value):
            return "a finite number"
        if self.choices and value not in self.choices:
            return "one of " + ", ".join(self.choices)
        if self.at_least is not None and value < self.at_least:
            return f"at least {self.at_least}"
        if self.above is not None and value <= self.above:
            return f"above {self.above}"
        if self.at_most is not None and value > self.at_most:
            return f"at most {self.at_most}"
        return None


def from_keywords(given: Mapping[str, Any], known: Mapping[str, Declared], caller: str) -> dict[str, Any]:
    """The values of settings, from keyword arguments that are spelled as the keys of `known`."""
    for name in sorted(given.keys() - known.keys()):
        raise UserError(f"{caller} has no setting {name}. {guess(name, known) or 'It has: ' + ', '.join(known) + '.'}")
    return {known[name].name: known[name].from_python(value) for name, value in given.items()}


def guess(mistyped: str, known: Collection[str]) -> str | None:
    """A question that offers the nearest of the known names, if any is near."""
    return next((f"Did you mean {name}?" for name in difflib.get_close_matches(mistyped, known, n=1)), None)


def declared(group: type) -> tuple[Declared, ...]:
    """List the settings of a group. Fields made without `setting` are not the user's to set."""
    return _declared(group)


@functools.cache
def _declared(group: Any) -> tuple[Declared, ...]:
    hints = typing.get_type_hints(group)
    return tuple(
        Declared(field.name, _plain_type(hints[field.name]), field.default, **field.metadata)
        for field in dataclasses.fields(group)
        if field.metadata
    )


def _plain_type(hint: Any) -> type:
    if type(None) in typing.get_args(hint):
        hint = typing.get_args(hint)[0]
    return typing.get_origin(hint) or hint


@dataclass(frozen=True)
class Group:
    """Settings that belong together, checked when they are made."""

    def __post_init__(self) -> None:
        for one in declared(type(self)):
            object.__setattr__(self, one.name, one.checked(getattr(self, one.name)))

    @classmethod
    def pick(cls: type[G], values: Mapping[str, Any], **fixed: Any) -> G:
        """Make the group from those of `values` that belong to it."""
        return cls(**{one.name: values[one.name] for one in declared(cls) if one.name in values}, **fixed)
