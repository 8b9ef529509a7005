import pandas as pd
import pytest

import ddmafs_spark
from tests.model.themes import texts


def alerts(model):
    return set(model.table("trends").query("trend != 'new'")[["trend", "cluster"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("own", "trend"),
    [
        ([], "fading"),
        (texts([0], 200, seed=2), "growing"),
        (texts([0], 40, seed=2) + texts([0], 1, seed=3) * 160, "growing"),
    ],
    ids=["gone", "more texts", "more copies"],
)
def test_the_words_bear_out_a_true_change(own, trend):
    model = ddmafs_spark.fit(texts(range(4)))
    cluster = model.assign(texts([0], 1, seed=9))[0].cluster
    assert alerts(model.update(texts([1, 2, 3], seed=1) + own)) == {(trend, cluster)}


@pytest.mark.parametrize("seed", [0, 1])
def test_clusters_that_only_trade_texts_raise_no_alert(data_dir, seed):
    rows = pd.read_parquet(data_dir / "stackoverflow" / "short.parquet").sample(frac=1, random_state=seed)
    size = len(rows) // 6
    model = ddmafs_spark.fit(rows.text[:size])
    for start in range(size, 4 * size, size):
        model = model.update(rows.text[start : start + size])
        assert not alerts(model)
