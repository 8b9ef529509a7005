import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from ddmafs_spark.config.text import TextSettings
from ddmafs_spark.text import lexicon
from ddmafs_spark.text.tokeniser import SEPARATOR, Tokeniser

ENGLISH = Tokeniser(TextSettings())


def tokenise(text, **settings):
    tokens = Tokeniser(TextSettings(**settings)).tokenise(pa.array([text], pa.string()))
    return tokens._make(column[0].as_py() for column in tokens)


def test_terms_are_stems_in_order_with_repeats_and_forms_are_words():
    assert tokenise("The Trains are running, trains!") == (
        ["train", "run", "train"],
        ["trains", "running", "trains"],
        "ok",
    )


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("RT @some_one: flood (https://example.com/a?b=c&d=e) www.example.com/rain", "flood"),
        ("flood:example.com/x1 desk@example.com .@user RT@user @user@example.org htt…", "flood"),
        ("flood,@user's https://example.com/wiki/Économie", "flood"),
        ("#ClimateChange", "climate change"),
        ("#climate_change#NASALaunch", "climate change nasa launch"),
        ("#Euro2024 #iPhone #NGOs #covid19", "euro iphone ngos covid19"),
        ('<p class="big red">fish<br/>chips</P><!-- menu --><script>var x</script>', "fish chips"),
        ("fish&nbsp;&amp;amp;&#32;chips&hellip; caf&eacute; &lt;3", "fish chips cafe"),
        ("rock&notes", "rock notes"),
        ("List<String> cost <b and tax> profit", "list string cost tax profit"),
        ("Ｃｏｆｆｅｅ　𝐛𝐞𝐚𝐧𝐬 ﬁlter", "coffee beans filter"),
        ("cafés cafe\u0301 naïve Straße", "cafe cafe naive strasse"),
        ("don’t touch the dog’s bowl, it´s hers, we`ll", "touch dog bowl"),
        ("hy\u00adphen \u202aleft\u202c zero\u200bwidth \ufeffBrand™", "hyphen left zero width brand"),
        ("e-mail the U.K. long-term", "email uk long term"),
        ("3rd flight at 10am, 2024", "flight"),
        ("salt\x1fpepper\x00mill " + "a" * 100, "salt pepper mill"),
    ],
)  # fmt: skip
def test_a_messy_text_gives_the_terms_of_its_plain_version(text, plain):
    assert tokenise(text).terms == tokenise(plain).terms
    assert len(tokenise(plain).terms) == len(plain.split())


def test_technical_terms_survive():
    assert tokenise("C++, c# (.NET) 3D F1 F-16 R&amp;D in C or R; US told us").forms == (
        ["c++", "c#", ".net", "3d", "f1", "f-16", "r&d", "c", "r", "u.s.", "told"]
    )


def test_words_that_name_topics_are_not_stop_words():
    assert len(tokenise("fire bill system computer interest home").terms) == 6


def test_emoji_of_things_are_whole_terms_and_those_of_moods_are_dropped():
    assert tokenise("goal⚽⚽😂👍🏽❤️ 🇫🇷🇧🇷 👩🏽‍🚀 ☀️").terms == ["goal", "⚽", "⚽", "🇫🇷", "🇧🇷", "👩‍🚀", "☀"]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (None, "missing"),
        ("", "empty"),
        (" \t\n\u3000", "empty"),
        ("123 ?!", "no_words"),
        ("@one @two:", "only_mentions"),
        ("https://example.com/a", "only_links"),
        ("RT @user: (https://example.com/a)", "only_links"),
        ("It is what it is https://example.com/a", "only_stop_words"),
    ],
)
def test_the_status_says_why_there_are_no_terms(text, status):
    assert tokenise(text) == ([], [], status)


def test_own_stop_words_go_in_every_inflection():
    stop_words = "Flight, #delay\nCafé"
    assert tokenise("Flights delayed at the cafe gate", stop_words=stop_words).forms == ["gate"]
    assert tokenise("flights", stop_words=stop_words).status == "only_stop_words"
    assert tokenise("flights").status == "ok"


@pytest.mark.core
def test_ready_tokens_are_used_as_they_are():
    tokens = pa.array([["skipped"], ["The", "New York", "", None, f"a{SEPARATOR}b"], None, [], None]).slice(1)
    found = ENGLISH.tokenise(pa.array([None, "Dogs", None, None]), tokens=tokens)
    assert found.terms.to_pylist() == [["The", "New York", "a b"], ["dog"], [], []]
    assert found.forms.to_pylist() == [["The", "New York", "a b"], ["dogs"], [], []]
    assert found.status.to_pylist() == ["ok", "ok", "empty", "missing"]


@pytest.mark.parametrize(
    "texts",
    [
        pa.array(["cats", None, "dogs"], pa.large_string()),
        pa.chunked_array([["cats"], [None, "dogs"]]),
        pa.array(["mice", "cats", None, "dogs", "rats"]).slice(1, 3),
    ],
)
@pytest.mark.core
def test_any_layout_of_strings_is_taken(texts):
    assert ENGLISH.tokenise(texts).terms.to_pylist() == [["cat"], [], ["dog"]]


def test_an_empty_batch_keeps_its_types():
    nothing = pa.array([], pa.string())
    found = ENGLISH.tokenise(nothing, nothing, pa.array([], pa.list_(pa.string())))
    assert [(len(column), column.type) for column in found] == [(0, pa.list_(pa.string()))] * 2 + [(0, pa.string())]


def test_a_long_article_keeps_every_word():
    assert tokenise("river bank " * 25_000).terms == ["river", "bank"] * 25_000


def test_threads_agree_while_the_lexicon_is_being_emptied(monkeypatch):
    monkeypatch.setattr(lexicon, "MAX_BYTES", 1_000)
    batches = [[f"w{batch}x{row}" for row in range(200)] for batch in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda texts: ENGLISH.tokenise(pa.array(texts)).forms.flatten().to_pylist(), batches)
        assert list(found) == batches


def test_the_lexicon_is_bounded_and_holds_no_links(monkeypatch):
    monkeypatch.setattr(lexicon, "MAX_BYTES", 1_000)
    table = lexicon.Lexicon()
    table.rows(
        pa.array([f"{start}{n}" for n in range(100) for start in ("https://example.com/", "@user")]), TextSettings()
    )
    assert len(table.terms) == 2
    table.rows(pa.array([f"word{n}" for n in range(100)]), TextSettings())
    table.trim()
    assert len(table.terms) == 0


def test_a_used_tokeniser_pickles_as_its_settings():
    ENGLISH.tokenise(pa.array(["cats"]))
    assert pickle.loads(pickle.dumps(ENGLISH)) == ENGLISH


def test_english_loads_no_heavy_library():
    script = (
        "import sys, pyarrow; from ddmafs_spark.text.tokeniser import Tokeniser, TextSettings;"
        "Tokeniser(TextSettings()).tokenise(pyarrow.array(['café time']));"
        "print(sorted({'icu4py', 'rjieba', 'stopwordsiso', 'sklearn', 'pyspark', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
