import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ddmafs_spark import DDMAfs, DDMAfsModel
from ddmafs_spark.config.fit import FitSettings
from ddmafs_spark.errors import UserError

pytestmark = pytest.mark.core


def test_the_package_imports_no_library_until_one_is_needed():
    code = "import sys, ddmafs_spark; assert 'DDMAfs' in dir(ddmafs_spark); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "ddmafs_spark" in modules
    assert not {"pyspark", "numpy", "pyarrow"} & set(modules)


def test_each_setting_is_a_param_with_the_same_default():
    estimator = DDMAfs()
    assert FitSettings.pick(estimator._values()) == FitSettings.pick({})
    assert {"nClusters", "workDir", "textCol", "predictionCol"} <= set(inspect.signature(DDMAfs).parameters)
    assert "nClusters: exactly this many" in estimator.explainParams()
    assert "--" not in estimator.explainParams()


def test_setters_chain_and_copies_are_apart():
    first = DDMAfs(seed=3).setNClusters(np.int64(5)).setWorkDir(Path("/data/work")).setParams(resolution=2)
    second = first.copy({first.nClusters: 7}).setSeed(4)
    assert (first.getNClusters(), first.getSeed(), first.getWorkDir(), first.getResolution()) == (5, 3, "/data/work", 2)
    assert (second.getNClusters(), second.getSeed()) == (7, 4)
    assert first.setNClusters(None).getNClusters() is None


def test_seed_words_may_be_a_dict():
    estimator = DDMAfs(seedWords={"sport": ["goal", "match"], "tax": "vat"})
    assert FitSettings.pick(estimator._values()).corpus.seeds() == {"sport": "goal match", "tax": "vat"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"nClusters": 0}, "^nClusters must be at least 1"),
        ({"seed": None}, "^seed must be a whole number"),
        ({"method": "lda"}, "^method must be one of adaptive, paper"),
        ({"n_clusters": 3}, "Did you mean nClusters"),
        ({"method": "paper", "nClusters": 3}, "^nClusters and resolution need method adaptive"),
        ({"language": "klingon"}, "^language 'klingon' is not known"),
        ({}, "but got a pandas"),
    ],
)
def test_mistakes_are_named_as_params(params, message):
    with pytest.raises(UserError, match=message):
        DDMAfs(**params).fit(pd.DataFrame())


def test_an_estimator_is_saved_and_replaced_only_on_request(tmp_path):
    estimator = DDMAfs(nClusters=3, stopWords={"b", "a"})
    estimator.save(tmp_path)
    with pytest.raises(UserError, match="overwrite"):
        DDMAfs().save(tmp_path)
    loaded = DDMAfs.load(tmp_path)
    assert (loaded.uid, loaded.getNClusters(), loaded.getStopWords()) == (estimator.uid, 3, ["a", "b"])
    DDMAfs(seed=9).write().overwrite().save(tmp_path)
    assert (DDMAfs.load(tmp_path).getSeed(), DDMAfs.load(tmp_path).getNClusters()) == (9, None)
    with pytest.raises(UserError, match="Open it with DDMAfs.load"):
        DDMAfsModel.load(tmp_path)


def test_overwrite_spares_a_folder_of_other_files(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(UserError, match="did not write"):
        DDMAfs().write().overwrite().save(tmp_path)
    assert [one.name for one in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize(("cls", "message"), [(DDMAfs, "holds no saved DDMAfs"), (DDMAfsModel, "Give a saved model")])
def test_loading_from_nowhere(tmp_path, cls, message):
    with pytest.raises(UserError, match=message):
        cls.load(tmp_path / "absent")
