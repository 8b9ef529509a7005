import json

import pyarrow as pa
import pytest

from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.errors import UserError
from ddmafs_spark.model.labelling import Labeller
from ddmafs_spark.model.store import HEADER, from_files, to_files
from tests.in_process import fit_texts
from tests.planted import planted

pytestmark = pytest.mark.core

TEXTS = {"short": list(planted(150, 7).text), "long": list(planted(20, 80, seed=1).text)}


@pytest.fixture(scope="module", params=["paper", "adaptive"])
def fitted(request):
    trained, labelled = fit_texts(TEXTS, method=request.param, iterations=20)
    return to_files(trained.model), labelled


def test_an_opened_model_labels_as_the_fit_did_and_saves_the_same_files(fitted):
    files, labelled = fitted
    model = from_files(files.__getitem__)
    rows = LocalRows(pa.concat_tables(input_table(name, texts) for name, texts in TEXTS.items()))
    again = Labeller.of(model, model.sources).label(rows).collect()
    columns = ["cluster", "probability", "score", "status"]
    assert again.select(columns) == labelled.select(columns)
    assert to_files(model) == files


@pytest.mark.parametrize("name", [HEADER, "model/words.parquet", "model/counts.parquet"])
def test_a_damaged_file_is_reported(fitted, name):
    files = {**fitted[0], name: fitted[0][name][:-40]}
    with pytest.raises(UserError, match="missing or damaged"):
        from_files(files.__getitem__)


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(UserError, match="format 99.*Upgrade"):
        from_files(lambda name: json.dumps({"format_version": 99}).encode())
