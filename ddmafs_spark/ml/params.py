"""A Param, a getter and a setter for each declared setting."""

import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params

from ddmafs_spark.config.fields import Declared, declared
from ddmafs_spark.config.fit import FIT_GROUPS
from ddmafs_spark.config.update import UPDATE_SETTINGS
from ddmafs_spark.errors import UserError
from ddmafs_spark.local.inputs import check_names
from ddmafs_spark.ml.names import PARAMS, camel
from ddmafs_spark.ml.settings import SETTINGS

T = TypeVar("T", bound="SettingParams")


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
        close = difflib.get_close_matches(camel(name), self._settable, n=1)
        cure = f"Did you mean {close[0]}?" if close else "explainParams() lists those that it has."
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
    check_names(params, known, "update")
    return {known[name].name: known[name].from_python(value) for name, value in params.items()}


def _add_param(cls: type, setting: Declared, has_setter: bool) -> None:
    name, doc = camel(setting.name), PARAMS(setting.help).replace(" (default: under the output)", "")
    setattr(cls, name, Param(Params._dummy(), name, doc, partial(_converted, setting)))

    def get(self: SettingParams) -> Any:
        return self.getOrDefault(name)

    def set_(self: T, value: Any) -> T:
        return self.setParams(**{name: value})

    for verb, method in {"get": get, **({"set": set_} if has_setter else {})}.items():
        method.__name__ = verb + name[0].upper() + name[1:]
        method.__doc__ = f"{verb.title()} {name}: {doc}."
        setattr(cls, method.__name__, method)


def _converted(setting: Declared, value: Any) -> Any:
    """Check a value. Lists stay lists, as in Spark."""
    with PARAMS.errors():
        value = setting.from_python(value)
    return list(value) if isinstance(value, tuple) else value
