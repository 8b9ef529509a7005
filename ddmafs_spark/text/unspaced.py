"""Where the dictionaries of Japanese and Thai need help."""

import regex

from ddmafs_spark.text.words import segments

# The segmenter cuts Japanese verb endings into pieces of one or two kana. Of the frequent pairs, these are nouns.
_KANA_FRAGMENT = regex.compile(r"[\p{Hiragana}ー]{1,2}|\p{Katakana}")
_KANA_NOUNS = """
あご あざ あめ いす いぬ いね いも うし うそ うつ うに うみ うめ えび かぎ かご かさ かぜ かに かび かめ がけ がん
くじ くま けが こめ ごま ごみ さば しみ しわ すし せき そば たこ つゆ なす なべ にく ねぎ ねこ ねじ のど のり はち
ばら ひげ ひざ ひじ びん ふぐ ふろ へび まめ みそ めし めん もち もも ゆき ゆず ゆめ
"""
_kana_nouns = frozenset(_KANA_NOUNS.split())
# Recent loan words, which ICU cuts into syllables that happen to be words.
_THAI_LOANS = regex.compile(
    "(โควิด|โคโรนา|โอมิครอน|ล็อกดาวน์|ไฟเซอร์|เฟซบุ๊ก|ทวิตเตอร์|อินสตาแกรม|ติ๊กต็อก|ยูทูบ|กูเกิล|เน็ตฟลิกซ์|ไอโฟน|สมาร์ทโฟน"
    "|บิตคอยน์|คริปโต|ออนไลน์|ช้อปปี้|ลาซาด้า|สึนามิ)"
)


def cut(run: str, language: str) -> list[str]:
    """Cut a run of unspaced text into words."""
    if not "\u0e00" <= run[0] <= "\u0e7f":
        return segments(run, language)
    parts = enumerate(_THAI_LOANS.split(run))
    return [word for at, part in parts if part for word in ([part] if at % 2 else segments(part, language))]


def is_fragment(form: str) -> bool:
    """Tell whether a form is a piece of a Japanese word."""
    return len(form) <= 2 and bool(_KANA_FRAGMENT.fullmatch(form)) and form not in _kana_nouns
