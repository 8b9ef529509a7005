import hashlib

import pyarrow as pa
import pytest
import Stemmer
import stopwordsiso

from ddmafs_spark.config.text import LANGUAGE_NAMES, TextSettings
from ddmafs_spark.errors import UserError
from ddmafs_spark.text.stop_words import base_list
from ddmafs_spark.text.tokeniser import Tokeniser


def tokenise(language, text):
    tokens = Tokeniser(TextSettings(language)).tokenise(pa.array([text]))
    return tokens._make(column[0].as_py() for column in tokens)


@pytest.mark.core
@pytest.mark.parametrize(
    ("language", "text", "forms"),
    [
        ("fr", "L’économie de l'État, qu'a-t-elle aujourd'hui", "économie état"),
        ("it", "dell'arte e il lavoro", "arte lavoro"),
        ("de", "Die Häuser für die Straße", "häuser straße"),
        ("es", "¿Dónde está el trabajo? Tambien", "trabajo"),
        ("ru", "Это война и мир", "война мир"),
        ("tr", "İSTANBUL'da ve IRMAK", "istanbul ırmak"),
        ("ar", "الْكِتَابُ في المـــدرسة", "الكتاب المدرسة"),
        ("hi", "भारत में किसानों की खेती।", "भारत किसानों खेती"),
        ("zh", "回复@小明:北京的天气和iPhone手机https://example.com/a价格", "回复 北京 天气 iphone 手机 价格"),
        ("zh", "谷歌收购楼市", "谷歌 收购 楼市"),
        ("zh-TW", "颱風，總統發表談話", "颱風 總統 發表 談話"),
        ("ja", "選挙", "選挙"),
        ("ja", "東京で新しいﾗｰﾒﾝを食べました", "東京 新しい ラーメン 食"),
        ("th", "น้ำท่วมที่กรุงเทพ", "น้ำ ท่วม กรุงเทพ"),
        ("ko", "그리고 서울에서 날씨가", "서울에서 날씨가"),
        ("en", "北京的天气", "北京 天气"),
        ("none", "The cats don't run", "the cats don't run"),
    ],
)
def test_each_language_gives_its_whole_content_words(language, text, forms):
    assert tokenise(language, text).forms == forms.split()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("fr", "élection Élections ELECTION"),
        ("de", "Haus Häuser"),
        ("es", "canción canciones"),
        ("ru", "книга книги"),
        ("el", "πόλεμος ΠΟΛΕΜΟΣ"),
        ("ar", "كتاب الكتاب"),
        ("hi", "किसान किसानों"),
        ("ko", "서울 서울은 서울에서도"),
    ],
)
def test_inflections_share_a_term(language, text):
    terms = tokenise(language, text).terms
    assert terms == terms[:1] * len(text.split())


@pytest.mark.parametrize(("language", "text"), [("vi", "bán bàn"), ("sv", "här hår har hal hål"), ("none", "cat cats")])
def test_different_words_keep_different_terms(language, text):
    terms = tokenise(language, text).terms
    assert len(set(terms)) == len(terms) >= 2


def test_each_row_takes_its_own_language_or_else_the_default():
    languages = ["en-GB", " FR_ca", "French", "fra", "none", "und", "klingon", "", None]
    texts = pa.array(["the les der"] * len(languages))
    forms = Tokeniser(TextSettings("de")).tokenise(texts, pa.array(languages)).forms.to_pylist()
    assert forms == [["les", "der"]] + [["the", "der"]] * 3 + [["the", "les", "der"]] + [["the", "les"]] * 4


def test_a_language_is_stored_as_its_code():
    assert TextSettings("Portuguese") == TextSettings("pt-BR") == TextSettings("pt")


def test_an_unknown_language_is_refused_with_the_choices():
    with pytest.raises(UserError, match=r"--language 'klingon' .* none.* en, eo, es"):
        TextSettings("klingon")


def test_every_stemmer_and_stop_list_of_the_libraries_can_be_chosen():
    assert {name for name in Stemmer.algorithms() if "porter" not in name} <= set(LANGUAGE_NAMES.values())
    assert stopwordsiso.langs() <= set(LANGUAGE_NAMES)


def test_the_base_lists_are_those_that_saved_models_were_fitted_with():
    lists = "\n".join(" ".join(sorted(base_list(code))) for code in LANGUAGE_NAMES)
    assert hashlib.sha256(lists.encode()).hexdigest()[:16] == "8b6b3c7bbd33a6a0"
