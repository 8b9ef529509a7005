"""Each command, to Parquet and to Delta, with and without an encoder."""

import pytest
from lifecycle import assign, fit, update
from standalone import BUCKET

INPUTS = f"{BUCKET}/inputs"


def check_lifecycle(driver, expected, folder, flags, fit_flags=()):
    model, daily, format = f"{folder}/model", f"{folder}/daily", flags[flags.index("--format") + 1]
    driver.run(*fit(INPUTS, model, *flags, *fit_flags))
    assert driver.call("labels", model, format) == expected.labels["fit"]
    driver.run(*assign(INPUTS, model, daily, *flags))
    assert driver.call("labels", daily, format) == expected.labels["assign"]
    driver.run(*update(INPUTS, model, model, *flags))
    assert driver.call("labels", model, format, "update") == expected.labels["update"]
    assert driver.call("topic_names", model) == expected.topic_names


@pytest.mark.parametrize(("format", "engine"), [("parquet", "dataframe"), ("delta", "rdd")])
def test_with_words_alone(cluster, local, format, engine):
    check_lifecycle(cluster.driver, local, f"{BUCKET}/words-{format}", ("--format", format, "--engine", engine))


@pytest.mark.parametrize(("format", "engine"), [("parquet", "rdd"), ("delta", "dataframe")])
def test_with_an_encoder(cluster, encoder, format, engine):
    flags = "--format", format, "--engine", engine
    check_lifecycle(cluster.driver, encoder, f"{BUCKET}/encoder-{format}", flags, ("--encoder", "/srv/encoder"))
