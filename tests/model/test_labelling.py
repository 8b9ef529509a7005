import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ddmafs_spark
from ddmafs_spark.config.output import OutputSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.io.output import Output
from ddmafs_spark.model.store import to_files
from tests.in_process import fit_texts
from tests.model import themes
from tests.model.themes import local, texts, word
from tests.toy_encoder import write_encoder

WITHOUT_SPARK = """
import json, sys
sys.modules.update(pyspark=None, py4j=None, delta=None)
from ddmafs_spark import load_model
print(json.dumps(load_model(sys.argv[1]).assign(sys.argv[2:])))
"""


@pytest.mark.core
@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_a_text_gets_what_fit_wrote_alone_and_in_any_batch(method):
    corpus = {"short": [*texts([1, 2, 3], 20, length=3), None, "unheard"], "long": texts([1, 2, 3], 3, length=60)}
    trained, labelled = fit_texts(corpus, method=method, iterations=10, min_score=0.2)
    plain, rows = local(trained.model), iter(labelled.to_pylist())
    for source, some in corpus.items():
        together = plain.assign(some, source=source)
        assert [plain.assign([text], source=source)[0] for text in some] == together
        assert plain.assign(some[::-1] * 2, source=source) == together[::-1] * 2
        for one in together:
            assert one._replace(label=None) == tuple(map(next(rows).get, one._fields))


def test_a_text_with_no_cluster_says_why(model):
    odd = [None, "", "https://example.com", "the of", "unheard"]
    found = local(model).assign(odd)
    assert [one.status for one in found] == ["missing", "empty", "only_links", "only_stop_words", "no_known_words"]
    assert {one[:4] for one in found} == {(None, None, None, None)}
    assert local(model).assign([]) == []


def test_the_threshold_sets_aside_texts_that_only_brush_a_topic(model):
    stray = [f"{word(1, 0)} {text}" for text in texts([8], 20)] + [" ".join(word(theme, 0) for theme in range(1, 5))]
    found = local(model).assign(stray + texts([1], 20, seed=5, length=12), min_score=0.5)
    assert [one.status for one in found] == ["outlier"] * 21 + ["ok"] * 20
    assert (found[0].cluster, found[0].probability, found[0].score < 0.5) == (None, None, True)
    assert {one.status for one in local(model).assign(stray)} == {"ok"}


def test_the_score_tells_real_off_topic_texts(data_dir):
    tweets, titles = (pd.read_parquet(data_dir / name / "short.parquet").text for name in ("crisis26", "stackoverflow"))
    plain = local(fit_texts({"short": list(tweets[::10])})[0].model)
    on, off = ([one.score for one in plain.assign(some) if one.score] for some in (tweets[1::20], titles[::20]))
    assert roc_auc_score(np.repeat([1, 0], [len(on), len(off)]), on + off) > 0.88


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("one string", {}, "Put it in a list"),
        ([3], {}, "must be a string"),
        (["a"], {"source": "blogs"}, "no short source named 'blogs'"),
        (["a"], {"min_score": "high"}, "must be a number"),
    ],
)
def test_mistakes(model, given, options, message):
    with pytest.raises(UserError, match=message):
        local(model).assign(given, **options)


@pytest.mark.core
def test_a_saved_model_labels_strings_where_spark_cannot_be_imported(model, tmp_path):
    with Output(None, OutputSettings(str(tmp_path))) as output:
        output.publish({}, to_files(model), {"command": "fit"})
    some = texts([1, 2], 2, seed=3)
    printed = subprocess.run([sys.executable, "-c", WITHOUT_SPARK, tmp_path, *some], capture_output=True, text=True)
    assert printed.stderr == ""
    assert json.loads(printed.stdout) == [list(one) for one in local(model).assign(some)]


def test_a_model_with_an_encoder_follows_the_links_in_strings(tmp_path):
    posts, bodies = themes.texts([1, 2], 30), themes.texts([1, 2], 3, length=60)
    articles = pd.DataFrame({"text": bodies, "url": [f"https://example.com/{n}" for n in range(6)]})
    write_encoder(tmp_path, sorted({word for text in posts for word in text.split()}))
    model = ddmafs_spark.fit(posts, long=articles, long_link_col="url", encoder=str(tmp_path))
    bare, plain = model.assign(["https://example.com/5", posts[-1]])
    assert (bare.status, bare.cluster) == ("ok", plain.cluster)
