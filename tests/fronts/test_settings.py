"""Each flag is a keyword of the local API and a Param, unless it belongs to what the caller does there."""

import pytest

import ddmafs_spark
from ddmafs_spark.errors import UserError
from ddmafs_spark.local.model import LocalModel
from ddmafs_spark.ml.params import camel, update_values
from tests.model.themes import texts
from tests.saved.surface import flags

# Arguments of their own, and what only a command publishes.
NO_SETTING = {"help", "h", "config", "short", "long", "model", "out", "format", "out_tables", "run_id"}
NO_SETTING |= {"mlflow_experiment"}
# The caller has made the DataFrames. Long documents use the short texts' other columns if they have them.
NO_PARAM = {"where", "keep_cols", "input_format", "delimiter", "encoding"}
LONG_PARAMS = {"long_text_col", "long_vector_col", "long_link_col"}


def settings_of(command):
    names = {flag.lstrip("-").removeprefix("no-").replace("-", "_") for flag in flags()[command]}
    return names - NO_SETTING


def params_of(command):
    own = settings_of(command) - NO_PARAM
    return {camel(name) for name in own if name in LONG_PARAMS or not name.startswith("long_")}


def test_each_flag_is_a_keyword():
    for command, call in {"fit": ddmafs_spark.fit, "update": ddmafs_spark.fit(texts([1, 2])).update}.items():
        with pytest.raises(UserError, match="It has: ") as raised:
            call([], qqq=1)
        assert settings_of(command) <= set(str(raised.value).partition("It has: ")[2].rstrip(".").split(", "))


def test_each_flag_is_a_param():
    assert params_of("fit") | params_of("assign") <= {param.name for param in ddmafs_spark.DDMAfs().params}
    with pytest.raises(UserError, match="It has: ") as raised:
        update_values({"qqq": 1})
    assert params_of("update") <= set(str(raised.value).partition("It has: ")[2].rstrip(".").split(", "))


def test_the_spark_model_has_all_that_the_local_one_has():
    public = {name for name in dir(LocalModel) if not name.startswith("_")}
    assert public - set(dir(ddmafs_spark.DDMAfsModel)) == {"assignments"}
