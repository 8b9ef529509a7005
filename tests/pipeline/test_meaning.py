"""Vectors through the three fronts, with an encoder that knows the planted words and one synonym for each topic."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ddmafs_spark
from ddmafs_spark.cli import main
from ddmafs_spark.corpus import encoding
from ddmafs_spark.encoder.loading import load_encoder, reload_encoder
from ddmafs_spark.encoder.sentences import SentenceEncoder
from ddmafs_spark.errors import UserError
from tests.planted import planted, word
from tests.toy_encoder import LENGTH, write_encoder

SYNONYMS = ["alpha", "beta", "gamma", "delta"]
LABELS = ["cluster", "probability", "score", "status"]


def toy(folder, seed=0):
    random = np.random.default_rng(seed)
    meanings = random.normal(size=(12, LENGTH))
    topics = [*np.repeat([0, 1, 2, 3, 11], 48), 0, 1, 2, 3]
    words = [word(topic, rank) for topic in (0, 1, 2, 3, 11) for rank in range(48)] + SYNONYMS
    return write_encoder(folder, words, meanings[topics] + random.normal(size=(len(topics), LENGTH)) / 2)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return toy(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def posts(encoder):
    frame = planted(300, 6)
    frame.loc[:3, "text"] = "alpha", None, frame.text[4], "RT @ann: " + frame.text[4]
    vectors = load_encoder(encoder).encode(frame.text.fillna("nothing").tolist())
    return frame.assign(emb=[None if row == 9 else vector.tolist() for row, vector in enumerate(vectors)])


@pytest.fixture(scope="module")
def articles():
    return planted(20, 60, seed=1)


@pytest.fixture(scope="module")
def encoded(posts, articles, encoder):
    return ddmafs_spark.fit(posts, long=articles, encoder=encoder)


@pytest.fixture(scope="module")
def given(posts):
    return ddmafs_spark.fit(posts, vector_col="emb")


@pytest.fixture
def seen(monkeypatch):
    """The planted texts that reach the encoder."""
    texts, encode = [], SentenceEncoder.encode

    def spy(self, some, threads=None):
        texts.extend(text for text in some if "x" in text)
        return encode(self, some, threads)

    monkeypatch.setattr(SentenceEncoder, "encode", spy)
    return texts


def labels(rows):
    frame = pd.DataFrame([one._asdict() for one in rows]) if isinstance(rows, list) else rows
    return frame[LABELS].astype({"cluster": float}).fillna(-1).to_numpy().tolist()


def ddmafs(*arguments):
    main([str(one) for one in arguments])


def test_a_text_gets_the_same_label_in_the_fit_alone_and_from_the_saved_model(encoded, given, posts, tmp_path):
    encoded.save(tmp_path / "encoded")
    given.save(tmp_path / "given")
    first, second = (ddmafs_spark.load_model(tmp_path / name) for name in ("encoded", "given"))
    assert labels([first.assign([text])[0] for text in posts.text[:12]]) == labels(encoded.assignments[:12])
    alone = [second.assign([row.text], vectors=[row.emb])[0] for row in posts[:12].itertuples()]
    assert labels(alone) == labels(given.assignments[:12])


def test_a_vector_is_enough_for_a_cluster_and_so_are_words(encoded, given):
    assert [one.status for one in encoded.assign(["alpha", "what is it", None, "42"])][:3] == ["ok", "ok", "missing"]
    assert encoded.assign([]) == []
    assert [one.status for one in encoded.assign([None, "", "?"])] == ["missing", "empty", "no_words"]
    assert given.assignments.status[[0, 1, 9]].tolist() == ["ok", "missing", "ok"]


def test_a_text_whose_vector_is_far_from_every_topic_is_a_weak_fit(encoded):
    stray = " ".join(word(11, rank) for rank in range(6))
    own = encoded.assign(planted(200, 6, seed=5).text)
    assert encoded.assign([stray])[0].weak_fit
    assert np.mean([one.weak_fit for one in own]) < 0.15


def test_search_finds_a_topic_by_a_word_that_only_the_encoder_knows(encoded, given):
    topic = encoded.assign([" ".join(word(1, rank) for rank in range(6))])[0].cluster
    assert encoded.search("beta").cluster.tolist() == [topic]
    assert given.search("beta").empty


def test_search_finds_no_cluster_by_a_word_that_all_share(posts, articles, encoder):
    # With room for finer topics, one may gather the texts that have the most of such words, and is rightly found.
    assert ddmafs_spark.fit(posts, long=articles, encoder=encoder, max_clusters=4).search(word(11, 0)).empty


def test_each_distinct_text_is_encoded_once_even_if_the_run_is_interrupted(posts, encoder, seen, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "ROUND_BYTES", 2_000)
    whole = ddmafs_spark.fit(posts, encoder=encoder)
    assert sorted(seen) == sorted(set(posts.text[4:]))
    seen.clear()

    def interrupted(*arguments, encode=encoding.encode):
        if len(seen) > 100:
            raise KeyboardInterrupt
        return encode(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(encoding, "encode", interrupted)
        with pytest.raises(KeyboardInterrupt):
            ddmafs_spark.fit(posts, encoder=encoder, work_dir=tmp_path)
    resumed = ddmafs_spark.fit(posts[::-1], encoder=encoder, work_dir=tmp_path)
    assert sorted(seen) == sorted(set(posts.text[4:]))
    assert labels(resumed.assignments[::-1]) == labels(whole.assignments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["fit", "update", "assign"])
def test_a_command_that_fails_keeps_its_vectors_for_the_next_try(command, encoded, posts, encoder, seen, tmp_path):
    encoded.save(tmp_path / "model")
    posts[4:].to_parquet(tmp_path / "posts.parquet")
    flags = "--model", tmp_path / "model", "--short", tmp_path / "posts.parquet", "--encoder", encoder
    with mock.patch("ddmafs_spark.cli.context.publish", side_effect=MemoryError), pytest.raises(MemoryError):
        ddmafs(command, *flags, "--out", tmp_path / "out")
    ddmafs(command, *flags, "--out", tmp_path / "out")
    assert sorted(seen) == sorted(set(posts.text[4:]))
    assert not list((tmp_path / "out").rglob("vectors"))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["encoded", "given"])
def test_the_commands_get_vectors_as_the_fit_did(request, way, posts, tmp_path, capsys):
    model = request.getfixturevalue(way)
    model.save(tmp_path / "model")
    posts.to_parquet(tmp_path / "posts.parquet")
    posts[:200].to_parquet(tmp_path / "fewer.parquet")
    shared = "--model", tmp_path / "model", "--short"
    ddmafs("assign", *shared, tmp_path / "posts.parquet", "--out", tmp_path / "assigned")
    assert labels(pd.read_parquet(tmp_path / "assigned/assignments")) == labels(model.assignments[:300])
    ddmafs("update", *shared, tmp_path / "fewer.parquet", "--out", tmp_path / "updated")
    assert pd.read_parquet(tmp_path / "updated/assignments").status[0] == "ok"
    capsys.readouterr()
    ddmafs("evaluate", *shared, tmp_path / "posts.parquet", "--label-col", "topic")
    assert "1 have no cluster" in capsys.readouterr().out
    ddmafs("evaluate", *shared, tmp_path / "posts.parquet", "--seeds", 2)
    assert "hardly depend on the seed" in capsys.readouterr().out


def test_a_model_finds_its_encoder_where_it_is_told_and_takes_no_other(posts, tmp_path):
    model = ddmafs_spark.fit(posts, encoder=toy(tmp_path / "first"))
    model.save(tmp_path / "model")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    reload_encoder.cache_clear()
    with pytest.raises(UserError, match="first is neither a folder"):
        ddmafs_spark.load_model(tmp_path / "model").assign(["alpha"])
    moved = ddmafs_spark.load_model(tmp_path / "model", encoder=tmp_path / "moved")
    assert labels(moved.assign(posts.text[:5])) == labels(model.assignments[:5])
    assert model.update(posts[:200], encoder=tmp_path / "moved").assign(["alpha"])[0].status == "ok"
    with pytest.raises(UserError, match="other is another"):
        model.update(posts[:200], encoder=toy(tmp_path / "other", seed=1))


def test_ways_that_do_not_go_together_are_refused(encoded, given, posts, encoder):
    cut = posts.assign(emb=[one and one[:9] for one in posts.emb])
    refused = {
        "only one of them": lambda: ddmafs_spark.fit(posts, encoder=encoder, vector_col="emb"),
        "paper uses words alone": lambda: ddmafs_spark.fit(posts, encoder=encoder, method="paper"),
        "fitted with words alone": lambda: ddmafs_spark.fit(posts).update(posts, vector_col="emb"),
        "fitted with the encoder": lambda: encoded.update(posts, vector_col="emb"),
        "fitted with given vectors": lambda: given.update(posts, encoder=encoder),
        "'emb'": lambda: given.update(posts.drop(columns="emb")),
        "has 9 numbers, but the model's have 32": lambda: given.update(cut),
        "numbers, but that of": lambda: ddmafs_spark.fit(posts, cut, vector_col="emb", long_vector_col="emb"),
        "2 texts, but 1 vectors": lambda: given.assign(["one", "two"], vectors=[[1.0]]),
        "needs vectors": lambda: ddmafs_spark.fit(posts, keep_vectors=True),
        "go with encoder": lambda: ddmafs_spark.fit(posts, encoder_pooling="cls"),
        "not fitted with encoder_prompt": lambda: encoded.update(posts, encoder_prompt="query: "),
        "takes no vectors": lambda: encoded.assign(["one"], vectors=[[1.0]]),
    }
    for message, call in refused.items():
        with pytest.raises(UserError, match=message):
            call()


def test_a_source_without_vectors_is_warned_of(posts, articles):
    model = ddmafs_spark.fit(posts, long=articles, vector_col="emb")
    assert "'long' has a vector" in model.summary.record["warnings"][0]


@pytest.mark.parametrize("command", ["assign", "update", "evaluate"])
def test_vectors_of_another_encoder_end_a_command_with_status_2(posts, tmp_path, capsys, command):
    own = posts.assign(emb=[one and [*one, 0.0, 0.0] for one in posts.emb])
    ddmafs_spark.fit(own, vector_col="emb").save(tmp_path / "model")
    own.assign(emb=own.emb.str[::-1]).to_parquet(tmp_path / "other.parquet")
    out = ("--label-col", "topic") if command == "evaluate" else ("--out", tmp_path / "out")
    with pytest.raises(SystemExit, match="2"):
        ddmafs(command, "--model", tmp_path / "model", "--short", tmp_path / "other.parquet", *out)
    assert "come from another encoder" in capsys.readouterr().err
    assert not (tmp_path / "out" / "run.json").exists()


def test_another_encoder_is_told_from_a_new_subject(given, encoder):
    old = planted(200, 6, seed=3).text.tolist()
    new = [" ".join(word(11, rank) for rank in np.random.default_rng(n).permutation(20)[:6]) for n in range(40)]
    old_vectors, new_vectors = (load_encoder(encoder).encode(texts) for texts in (old, new))
    with pytest.raises(UserError, match="come from another encoder"):
        given.update({"text": old, "emb": old_vectors[:, ::-1].copy()})
    with pytest.raises(UserError, match="come from another encoder"):
        given.assign(old, vectors=old_vectors[:, ::-1])
    assert len(given.update({"text": old, "emb": old_vectors}).assignments) == 200
    assert len(given.update({"text": new, "emb": new_vectors}).clusters) > len(given.clusters)


def assert_kept(found, wanted):
    assert [one is None for one in found] == [one is None for one in wanted]
    np.testing.assert_allclose(*(np.stack(one.dropna()) for one in (found, wanted)), atol=1e-3)


def test_each_texts_vector_is_kept_if_that_is_asked(given, posts, encoder, tmp_path):
    some = posts[4:]
    model = ddmafs_spark.fit(some.drop(index=9), encoder=encoder, keep_vectors=True)
    assert_kept(model.rename(0, "first").assignments.vector, some.emb.dropna())
    model.export(tmp_path / "rows.csv", rows=True)
    assert "vector" not in pd.read_csv(tmp_path / "rows.csv")
    assert "vector" not in given.assignments
    updated = given.update(some.assign(vector="mine"), keep_vectors=True, keep_cols="vector").assignments
    assert_kept(updated.ddmafs_vector, some.emb)
    assert set(updated.vector) == {"mine"}

    given.save(tmp_path / "model")
    some.to_parquet(tmp_path / "posts.parquet")
    flags = "--model", tmp_path / "model", "--short", tmp_path / "posts.parquet", "--out", tmp_path / "out"
    ddmafs("assign", *flags, "--keep-vectors")
    assert_kept(pd.read_parquet(tmp_path / "out/assignments").vector, some.emb)


def test_a_matrix_serves_as_a_column_of_vectors(given, posts):
    matrix = np.array([one or [0.0] * LENGTH for one in posts.emb])
    model = ddmafs_spark.fit({"id": posts.id, "text": posts.text, "emb": matrix}, vector_col="emb")
    assert labels(model.assignments) == labels(model.assign(posts.text, vectors=matrix)) == labels(given.assignments)
    assert labels(model.assign(posts)) == labels(given.assignments)


@pytest.mark.parametrize(("way", "engine"), [("encoded", "rdd"), ("encoded", "dataframe"), ("given", "rdd")])
def test_spark_gives_the_labels_of_one_process(
    spark, request, way, engine, posts, articles, encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(encoding, "ROUND_BYTES", 3_000)
    posts.to_parquet(tmp_path / "posts.parquet")
    frame, work = spark.read.parquet(str(tmp_path / "posts.parquet")), str(tmp_path / "work")
    long = spark.createDataFrame(articles) if way == "encoded" else None
    params = {"encoder": encoder} if way == "encoded" else {"vectorCol": "emb"}
    estimator = ddmafs_spark.DDMAfs(engine=engine, workDir=work if engine == "dataframe" else None, **params)
    estimator.setKeepVectors(True).fit(frame, long=long).save(str(tmp_path / "model"))

    stream = spark.readStream.schema(frame.schema).parquet(str(tmp_path / "posts.parq*"))
    writer = ddmafs_spark.DDMAfsModel.load(str(tmp_path / "model")).transform(stream).writeStream.format("memory")
    writer.queryName("meaning").trigger(availableNow=True).start().awaitTermination()
    found = spark.table("meaning").toPandas().set_index("id").loc[posts.id]
    assert labels(found) == labels(request.getfixturevalue(way).assignments[:300])
    assert found.vector.iloc[1] is None
    assert_kept(found.vector[10:], posts.emb[10:])


def test_a_command_keeps_vectors_on_spark(spark, posts, tmp_path):
    posts[4:].to_parquet(tmp_path / "posts.parquet")
    flags = "--short", tmp_path / "posts.parquet", "--vector-col", "emb", "--out", tmp_path / "out"
    ddmafs("fit", *flags, "--engine", "rdd", "--keep-vectors")
    assert_kept(pd.read_parquet(tmp_path / "out/assignments").set_index("id").vector[posts.id[4:]], posts.emb[4:])


def test_documents_with_no_vectors_can_join_a_model_that_has_some(given, articles):
    assert given.update(None, long=articles).assignments.cluster.notna().all()
