"""Words that were misread, by kind. All texts here are model-written."""

import hashlib
from importlib import resources

import pyarrow as pa
import pytest

from ddmafs_spark.config.text import LANGUAGE_NAMES, TextSettings
from ddmafs_spark.corpus.terms import tokenise as tokenise_rows
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.text.stop_words import stop_list
from ddmafs_spark.text.tokeniser import SEPARATOR, Tokeniser

KEPT = [
    ("en", "WHO", "WHO"),
    ("en", "IT", "IT"),
    ("en", "who is the WHO's head of IT?", "WHO head IT"),
    ("en", "the W.H.O. warns", "WHO warns"),
    ("en", r"river\nFlood https://example.com/a\n\nshelter C:\new", "river flood shelter c new"),
    ("en", "\x1b[32mtests\x1b[0m", "tests"),
    ("tr", "şu su", "su"),
    ("cs", "být byt", "byt"),
    ("en", "I LOVE IT", "love"),
    ("en", "so WHO ARE you", ""),
    ("en", "RT @desk: WHO https://example.com/a", "WHO"),
    ("de", "Forscher am MIT mit Robotern", "forscher MIT robotern"),
    ("en", "$ALL $NOW $F ($on) $5 US$9", "$all $now $f $on u.s."),
    ("ja", "がん検診", "がん 検診"),
    ("ja", "ごみの分別", "ごみ 分別"),
    ("ja", "ねこが好き", "ねこ 好き"),
    ("vi", "giá nhà tăng", "giá nhà tăng"),
    ("hi", "घर", "घर"),
    ("ms", "polis dan bank di pasaran", "polis bank pasaran"),
    ("ko", "아이 그리고 것이", "아이"),
    ("ur", "میں نے کو سے کا", ""),
    ("ro", "și şi si într", ""),
    ("el", "είναι ΕΙΝΑΙ της", ""),
    ("uk", "на не за його", ""),
    ("lt", "iš yra buvo", ""),
    ("sr", "је да се je da se", ""),
    ("tr", "Instagram Intel IPHONE Işık SINAV", "instagram intel iphone ışık sınav"),
    ("th", "โควิด", "โควิด"),
    ("th", "วัคซีนโควิด", "วัคซีน โควิด"),
]
ONE_TERM = [
    ("en", "COVID-19 covid19 Covid #Covid_19 COVID–19"),
    ("en", "GPT-4 gpt4"),
    ("en", "$AAPL AAPL"),
    ("ru", "ковид-19 ковид19 ковид"),
    ("ko", "비가 비는 비를"),
    ("ko", "집 집이 집을 집에서"),
    ("ko", "소가 소는 소와 소의"),
    ("ko", "10명이 10명은"),
    ("ko", "K팝이 K팝을 K팝"),
    ("tr", "oyun oyunlar oyunları"),
    ("en", "انتخابات الانتخابات"),
    ("ko", "BTS가 BTS는 BTS"),
    ("ko", "코로나19가 코로나19 코로나는"),
    ("en", "5G는 5G를 5G"),
    ("tr", "deprem depremler depremlerde"),
    ("tr", "kadın kadınlar KADINLAR"),
    ("tr", "IPHONE iphone iPhone"),
    ("tr", "NETFLIX Netflix"),
    ("ar", "انتخابات الانتخابات والانتخابات للانتخابات"),
    ("ar", "التزام الالتزام"),
    ("hi", "ज़मीन जमीन"),
    ("fa", "کتاب كتاب"),
]
MIXED = [
    ("en", "el terremoto de la costa en la noche", "terremoto costa noche"),
    ("en", "EL TERREMOTO QUE DEL SUR", "terremoto sur"),
    ("en", "c'est l'économie de la France qui va mal", "économie france mal"),
    ("en", "die Flut ist in der Stadt", "flut stadt"),
    ("en", "banjir di kota yang besar", "banjir kota"),
    ("en", "наводнение в городе и на реке", "наводнение городе реке"),
    ("fr", "the man in the war", "man war"),
    ("en", "Children die in van crash", "children die van crash"),
    ("en", "Man dies in war", "man dies war"),
    ("en", "Los Angeles and Las Vegas", "los angeles las vegas"),
    ("en", "uma thurman", "uma thurman"),
    ("none", "el sismo de la costa", "el sismo de la costa"),
]


def tokenise(language, text, **more):
    tokens = Tokeniser(TextSettings(language, **more)).tokenise(pa.array([text]))
    return tokens._make(column[0].as_py() for column in tokens)


@pytest.mark.parametrize(("language", "text", "forms"), KEPT + MIXED)
def test_words_that_can_name_a_topic_stay_and_function_words_go(language, text, forms):
    found = tokenise(language, text)
    assert (found.forms, found.status) == (forms.split(), "ok" if forms else "only_stop_words")


@pytest.mark.parametrize(("language", "text"), ONE_TERM)
def test_one_word_is_one_term(language, text):
    terms = tokenise(language, text).terms
    assert terms == terms[:1] * len(text.split()) != []


@pytest.mark.parametrize(
    ("language", "text"), [("en", "PS4 PS5 mp3 mp4"), ("ko", "국가 국 가을 차이 차 물가 물 결과"), ("ar", "الله ألم")]
)
def test_words_that_only_look_alike_stay_apart(language, text):
    assert len(set(tokenise(language, text).terms)) == len(text.split())


def test_rows_of_a_batch_are_judged_one_by_one():
    cases = KEPT + MIXED
    languages, texts, forms = zip(*cases, strict=True)
    found = Tokeniser(TextSettings()).tokenise(pa.array(texts), pa.array(languages))
    assert found.forms.to_pylist() == [some.split() for some in forms]


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("en", r"WHO $NOW COVID-19 covid19 GPT-4 el sismo de\nla", "covid covid19 gpt el sismo de nla"),
        ("ja", "がん検診", "検診"),
        ("vi", "giá nhà tăng", "giá tăng"),
        ("ko", "비가 비는 BTS가", "비가 비는 bts가"),
        ("tr", "deprem depremler IPHONE iphone", "depre deprem iphone ipho"),
        ("ar", "انتخابات الانتخابات", "انتخابا انتخاب"),
        ("th", "โควิด", "โค วิด"),
    ],
)
def test_the_first_rules_give_the_terms_that_they_gave(language, text, terms):
    assert tokenise(language, text, text_rules=1).terms == terms.split()


def test_spark_gives_the_same_terms(spark):
    from ddmafs_spark.spark.rows import SparkRows
    from ddmafs_spark.spark.stage import Stage

    cases = [case[:2] for case in KEPT + MIXED + ONE_TERM]
    languages, texts = zip(*cases, strict=True)
    table = input_table("short", texts, language=languages).drop_columns(["time"])
    rows = [tuple(row.values()) for row in table.to_pylist()]
    schema = "id string, source string, text string, tokens array<string>, language string, pin string"
    frame = SparkRows(spark.createDataFrame(rows, schema), Stage(spark, None, partitions=1))
    found = tokenise_rows(frame, Tokeniser(TextSettings())).collect().to_pylist()
    assert {int(row["id"]): row["terms"] for row in found} == {
        at: SEPARATOR.join(tokenise(*case).terms) for at, case in enumerate(cases)
    }


def test_the_lists_are_those_that_saved_models_were_fitted_with():
    lists = "\n".join(" ".join(sorted(stop_list(code))) for code in LANGUAGE_NAMES)
    folder = resources.files("ddmafs_spark.text") / "lists"
    table = "".join((folder / name).read_text("utf-8") for name in ("function_words.csv", "korean_words.txt"))
    assert hashlib.sha256((lists + table).encode()).hexdigest()[:16] == "1d7fca03b40726c0"
