"""Signatures, disclaimers and quoted replies. The files are generated: `body` is `text` without them."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ddmafs_spark
from benchmarks.boilerplate import PASSAGES, as_read, load, with_passages
from ddmafs_spark.config.text import TextSettings
from ddmafs_spark.corpus import boilerplate
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.terms import terms_of
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.text.tokeniser import Tokeniser
from tests.corpus.partitioned import PartitionedRows
from tests.toy_encoder import write_encoder

TICKETS = pd.read_csv(Path(__file__).with_name("signatures.csv"))
BODIES, TOPICS = list(TICKETS["body"]), list(TICKETS["topic"])
SIGNATURES, DISCLAIMERS, [REPLY] = PASSAGES["en"].values()
HEADLINE = "Minister scraps levy on commuters"


def read(texts, language="en"):
    return as_read(texts, language)[0]["text"].to_pylist()


def learned(rows):
    return boilerplate.with_boilerplate(Tokeniser(TextSettings()), rows)


def passages(model):
    return " | ".join(one["passage"] for one in model.summary.record["boilerplate"])


@pytest.fixture(scope="module")
def clean():
    return ddmafs_spark.fit(BODIES)


@pytest.fixture(scope="module")
def signed():
    return ddmafs_spark.fit(list(TICKETS["text"]))


def test_signatures_neither_make_nor_name_a_topic(clean, signed):
    assert signed.labels == clean.labels
    assert list(signed.assignments["cluster"]) == list(clean.assignments["cluster"])
    assert pd.crosstab(signed.assignments["cluster"].to_numpy(), np.array(TOPICS)).max(axis=1).sum() == len(TOPICS)
    assert len(signed.labels) == 6
    assert "Northgate Logistics Ltd, Harbour Road" in passages(signed)
    assert not passages(clean)


def test_a_quoted_reply_is_no_topic():
    rows = pd.read_csv(Path(__file__).with_name("quoted-reply.csv"))
    found, wanted = (ddmafs_spark.fit(list(rows[column])) for column in ("text", "body"))
    assert list(found.assignments["cluster"]) == list(wanted.assignments["cluster"])
    assert len(found.labels) == 6


def test_a_saved_model_reads_as_its_fit_did(signed, tmp_path):
    signed.save(tmp_path / "model")
    model = ddmafs_spark.load_model(tmp_path / "model")
    assert model.assign(list(TICKETS["text"])) == model.assign(BODIES)
    [alone] = model.assign([TICKETS["text"][1].removeprefix(BODIES[1])])
    assert (alone.cluster, alone.status) == (None, "only_boilerplate")


def test_an_update_learns_more_and_forgets_none(signed):
    batch = [f"Still {body}\n{DISCLAIMERS[1]}" for body in BODIES]
    model = signed.update(batch)
    assert model.labels.keys() == signed.labels.keys()
    assert model.assign([f"{text}\n{DISCLAIMERS[1]}" for text in TICKETS["text"]]) == model.assign(BODIES)


def test_an_encoder_reads_no_boilerplate(tmp_path):
    encoder = write_encoder(tmp_path, sorted(set(re.findall(r"\w+", " ".join(TICKETS["text"]).lower()))))
    found, wanted = (ddmafs_spark.fit(list(TICKETS[column]), encoder=encoder) for column in ("text", "body"))
    assert list(found.assignments["probability"]) == list(wanted.assignments["probability"])
    assert found.assign(list(TICKETS["text"])) == wanted.assign(BODIES)


def test_it_can_be_kept():
    model = ddmafs_spark.fit(list(TICKETS["text"]), keep_boilerplate=True)
    assert "northgate" in set(model.table("vocabulary")["word"])


def test_a_hidden_word_is_not_shown_in_a_passage(signed):
    assert "[hidden] Logistics Ltd" in passages(signed.hide_words("northgate"))


def filled(passage, random):
    return passage.format(*random.integers(1, 10_000, 2))


def with_a_name(body, random):
    name = " ".join("".join(random.choice(list("abeklmor"), 4)).title() for _ in range(2))
    ending = random.choice(["Kind regards", "Best regards", "Cheers"])
    return f"{body}\n\n{ending},\n{name}\nFenwick Freight Ltd\nTel: +44 {random.integers(1e9)} | {name[:4]}@example.com"


def stacked(body, random):
    parts = "[EXTERNAL] This message came from outside the company.", body, "--\n" + random.choice(SIGNATURES)
    parts += textwrap.fill(random.choice(DISCLAIMERS), random.integers(40, 80)), REPLY
    return "\n".join(filled(part, random) for part in parts if part == body or random.random() < 0.6)


WAYS = {
    "with a name": with_a_name,
    "stacked and wrapped": stacked,
    "as a prefix": lambda body, random: random.choice(["Dear support team, ", "From the contact form: "]) + body,
    "in lower case": lambda body, random: f"{body} {filled(random.choice(SIGNATURES), random).lower()}",
    "in HTML": lambda body, random: f"<p>{body}</p><p>Kind regards,<br>Service Desk</p>",
}


@pytest.mark.core
@pytest.mark.parametrize("way", WAYS)
def test_only_the_body_is_left(way):
    random = np.random.default_rng(0)
    assert read([WAYS[way](body, random) for body in BODIES]) == BODIES


def test_a_signature_of_which_half_goes_with_one_topic_is_cut():
    random = np.random.default_rng(0)
    has_it = [topic == "payroll" or random.random() < 0.2 for topic in TOPICS]
    assert read([body + f"\n{SIGNATURES[1]}" * has for body, has in zip(BODIES, has_it, strict=True)]) == BODIES


@pytest.mark.parametrize(
    "more",
    [
        [f"{body} {HEADLINE}" for body, topic in zip(BODIES, TOPICS, strict=True) if topic == "parking"],
        [f"{'Wow. ' * (n % 2)}RT @user{n}: {HEADLINE} https://t.co/{n}" for n in range(100)],
        [f"claim your bonus voucher for {body.lower()}" for body in BODIES],
    ],
    ids=["a headline with comments", "retweets", "a template"],
)
def test_what_tells_or_is_the_text_itself_stays(more):
    assert read(BODIES + more) == BODIES + more


def test_articles_lose_their_menu_and_a_tweet_of_its_headline_does_not():
    groups = TICKETS.groupby(["topic", TICKETS.index % 8])["body"]
    articles = list(groups.agg(" ".join))
    pages = [f"Home News Sport Weather\nMost read: {HEADLINE}\n{one}\nAll rights reserved." for one in articles]
    tweets = [f"Home News Sport Weather Most read: {HEADLINE}"]
    rows = pa.concat_tables([input_table("long", pages), input_table("short", tweets)])
    assert terms_of(learned(LocalRows(rows)), rows)["text"].to_pylist() == articles + tweets


def test_the_sample_does_not_depend_on_the_partitions(monkeypatch):
    monkeypatch.setattr(boilerplate, "SAMPLE_BYTES", 20_000)
    rows = input_table("short", [*TICKETS["text"], None, ""])
    whole = learned(LocalRows(rows))
    assert len(whole.boilerplate.shares["short"]) == 6
    assert learned(PartitionedRows(rows)) == whole


def test_spark_learns_and_cuts_the_same(spark, signed):
    frame = spark.createDataFrame(TICKETS[["text", "body"]]).repartition(3)
    model = ddmafs_spark.DDMAfs().fit(frame)
    assert model.summary.record["boilerplate"] == signed.summary.record["boilerplate"]
    rows = model.transform(frame).toPandas()
    assert list(rows["score"]) == pytest.approx([one.score for one in signed.assign(list(rows["body"]))])


@pytest.mark.parametrize("kind", PASSAGES["zh"])
def test_unspaced_texts_come_back_as_they_were(data_dir, kind):
    texts = load(data_dir, "thucnews_zh", 600, seed=0)[0]
    assert read(with_passages(texts, "zh", (kind, 1.0, " "), seed=0), "zh") == texts


@pytest.mark.parametrize("corpus", ["banking77", "ng20"])
def test_nothing_is_cut_from_real_questions_and_subjects(data_dir, corpus):
    texts = pq.read_table(data_dir / corpus / "short.parquet")["text"].to_pylist()
    assert read(texts) == texts


def test_a_correction_outlasts_boilerplate_that_is_learned_later(clean):
    text = f"{BODIES[0]}\n{DISCLAIMERS[0]}"
    other = clean.assignments.cluster[[topic != TOPICS[0] for topic in TOPICS]].mode()[0]
    pinned = clean.rename(other, "Odd").update(pd.DataFrame({"text": [text], "pin": ["Odd"]}), pin_col="pin")
    later = pinned.update([f"{body}\n{DISCLAIMERS[0]}" for body in BODIES[1:]])
    assert passages(later)
    assert [model.assign([text])[0].category for model in (pinned, later)] == ["Odd", "Odd"]
