"""The settings that become Params, and a Param, a getter and a setter for each."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params

from ddmafs_spark.config.fields import Declared, Group, declared, flag, from_keywords, guess, setting
from ddmafs_spark.config.fit import FIT_GROUPS, AssignSettings
from ddmafs_spark.config.meaning import MeaningSettings
from ddmafs_spark.config.run import RunSettings
from ddmafs_spark.config.source import Source
from ddmafs_spark.config.update import UPDATE_SETTINGS
from ddmafs_spark.errors import UserError
from ddmafs_spark.local.messages import Messages

T = TypeVar("T", bound="SettingParams")


@dataclass(frozen=True)
class SourceSettings(Group):
    """How rows are told apart by source."""

    long_text_col: str | None = setting(None, "column that holds a long document's text (default: as the short texts')")
    long_vector_col: str | None = setting(None, "column of a long document's embedding (default: as the short texts')")
    long_link_col: str | None = setting(None, "column of a long document's address, which short texts may link to")
    source_col: str | None = setting(None, "column that names each row's source, to fit several from one DataFrame")
    long_sources: tuple[str, ...] = setting(("long",), "the values of the source column that mark long documents")


@dataclass(frozen=True)
class OutputColumns(Group):
    """The columns that `transform` adds."""

    prediction_col: str = setting("cluster", "column for the cluster's number; empty leaves it out")
    probability_col: str = setting("probability", "column for the cluster's probability; empty leaves it out")
    score_col: str = setting("score", "column for how well the text fits its cluster; empty leaves it out")
    status_col: str = setting("status", "column for ok, or why the row has no cluster; empty leaves it out")
    cluster_label_col: str = setting("", "column for the cluster's label; empty leaves it out")
    topic_path_col: str = setting("", "column for the topic at each level, from broad to fine; empty leaves it out")
    weak_fit_col: str = setting("", "column for whether the cluster is only the least bad one; empty leaves it out")
    category_col: str = setting("", "column for the name of the row's category; empty leaves it out")
    runners_up_col: str = setting("runners_up", "column for the next likeliest clusters, if --runners-up is set")


# The other settings of a source say how files are read and rows are picked, which the caller has done already.
COLUMN_SETTINGS = (
    *("text_col", "id_col", "time_col", "time_format", "language_col", "pin_col"),
    *("vector_col", "by", "link_col"),
)

SETTINGS = (
    *(
        one
        for group in (*FIT_GROUPS, MeaningSettings, RunSettings, AssignSettings, SourceSettings, OutputColumns)
        for one in declared(group)
    ),
    *(one for one in declared(Source) if one.name in COLUMN_SETTINGS),
)

# What can still be changed once a model is fitted.
TRANSFORM_SETTINGS = (
    *("text_col", "long_text_col", "language_col", "pin_col", "source_col", "min_score", "runners_up", "work_dir"),
    *("encoder", "keep_vectors", "vector_col", "long_vector_col", "link_col"),
    *(one.name for one in declared(OutputColumns)),
)


def camel(name: str) -> str:
    """Spell a setting as a Param."""
    return re.sub("_(.)", lambda found: found[1].upper(), name)


PARAMS = Messages({flag(one.name): camel(one.name) for one in (*SETTINGS, *UPDATE_SETTINGS)})


class SettingParams(Params):
    """What the Estimator and the Model share. `with_params` gives a subclass its Params."""

    _settable: tuple[str, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(**{camel(one.name): one.default for one in SETTINGS})

    def setParams(self: T, **params: Any) -> T:
        """Set Params by name."""
        for name in params:
            if name not in self._settable:
                raise UserError(self._not_settable(name))
        # `_set` does not check None, and stops half way at a bad value.
        return self._set(**{name: self.getParam(name).typeConverter(value) for name, value in params.items()})

    def _not_settable(self, name: str) -> str:
        if self.hasParam(name):
            return f"{name} shaped the fit, and cannot change now. Set it on DDMAfs, and fit again."
        cure = guess(camel(name), self._settable) or "explainParams() lists those that it has."
        return f"{type(self).__name__} has no Param {name}. {cure}"

    def _values(self) -> dict[str, Any]:
        """Each setting's value, by its declared name."""
        return {one.name: self.getOrDefault(camel(one.name)) for one in SETTINGS}


def with_params(settable: Collection[str]) -> Callable[[type[T]], type[T]]:
    """Give a class a Param and a getter for every setting, and setters for those in `settable`."""

    def decorate(cls: type[T]) -> type[T]:
        for one in SETTINGS:
            _add_param(cls, one, one.name in settable)
        cls._settable = tuple(map(camel, settable))
        return cls

    return decorate


def keyword_signature() -> inspect.Signature:
    """The constructor's true signature, for `help` and a notebook's completion."""
    keywords = (
        inspect.Parameter(camel(one.name), inspect.Parameter.KEYWORD_ONLY, default=one.default) for one in SETTINGS
    )
    return inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *keywords])


def update_values(params: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `update`, as the values of settings."""
    fitted = {one.name for group in FIT_GROUPS for one in declared(group)}
    known = {camel(one.name): one for one in (*UPDATE_SETTINGS, *(one for one in SETTINGS if one.name not in fitted))}
    return from_keywords(params, known, "update")


def _add_param(cls: type, one: Declared, has_setter: bool) -> None:
    name, doc = camel(one.name), PARAMS(one.help).replace(" (default: under the output)", "")
    setattr(cls, name, Param(Params._dummy(), name, doc, partial(_converted, one)))

    def get(self: SettingParams) -> Any:
        return self.getOrDefault(name)

    def set_(self: T, value: Any) -> T:
        return self.setParams(**{name: value})

    for verb, method in {"get": get, **({"set": set_} if has_setter else {})}.items():
        method.__name__ = verb + name[0].upper() + name[1:]
        method.__doc__ = f"{verb.title()} {name}: {doc}."
        setattr(cls, method.__name__, method)


def _converted(one: Declared, value: Any) -> Any:
    """Check a value. Lists stay lists, as in Spark."""
    with PARAMS.errors():
        value = one.from_python(value)
    return list(value) if isinstance(value, tuple) else value
