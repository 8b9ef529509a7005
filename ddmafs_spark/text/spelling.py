"""Make the different ways of writing one thing the same."""

import html
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc
import regex

# Known names only, and attributes must have values, so that "List<String>" and "a <b and c> d" stay text.
_TAG_NAMES = (
    "a|abbr|article|aside|b|blockquote|body|br|caption|center|cite|code|dd|del|div|dl|dt|em|figcaption|figure|font|"
    "footer|h[1-6]|head|header|hr|html|i|iframe|img|ins|li|link|main|mark|meta|nav|o:p|ol|p|picture|pre|s|section|"
    "small|source|span|strike|strong|sub|sup|table|tbody|td|tfoot|th|thead|time|title|tr|u|ul|video|wbr"
)
_MARKUP = (
    r"(?is)<!--.*?-->|<!doctype[^<>]*>|<script\b.*?</script>|<style\b.*?</style>"
    rf"|</?(?:{_TAG_NAMES})(?:\s[^<>]*=[^<>]*)?\s*/?>"
)

# The semicolon is required, or "rock&note" would lose "&not". Feeds often escape the ampersand twice.
_ENTITY = regex.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};)")
# Done before NFKC, which would turn an acute accent into a space and glue "TM" to a brand.
_LOOKALIKES = str.maketrans(
    dict.fromkeys("’‘ʼ´`′＇", "'") | dict.fromkeys("™℠\u200b", " ") | dict.fromkeys("\u2010\u2011", "-")
)
# NFKC splits these Thai and Lao letters in two, after which no dictionary knows their words.
_NORMALISABLE = regex.compile(r"[^\u0e33\u0eb3\u0edc\u0edd]+")
# Joiners stay where they are part of the spelling: inside a compound emoji or a Persian word.
_INVISIBLE = regex.compile(
    r"(?!\u200d\p{Extended_Pictographic}|(?<=\p{Arabic})\u200c\p{Arabic})"
    r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\u0640]"
)
_OPTIONAL_MARKS = regex.compile(r"(?<=[\p{Arabic}\p{Hebrew}])\p{Mn}+")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+|(?<=е)\u0308|(?<=\p{Cyrillic})\u0301|\u200c")
_PLAIN_LETTERS = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})


def without_markup(texts: pa.Array) -> pa.Array:
    """Put a space in place of HTML tags, comments, scripts and styles."""
    if not pc.any(pc.match_substring(texts, "<")).as_py():
        return texts
    return pc.replace_substring_regex(texts, _MARKUP, " ")


def unescaped(text: str) -> str:
    """A text as its writer saw it: with & for `&amp;`."""
    return _ENTITY.sub(lambda entity: html.unescape("&" + entity[1]), text) if "&" in text else text


def normalised(text: str) -> str:
    """Resolve entities, full-width and styled letters and curly apostrophes, and drop what cannot be seen."""
    text = unescaped(text)
    if text.isascii():
        return text.replace("`", "'")
    text = _INVISIBLE.sub("", text.translate(_LOOKALIKES))
    text = _NORMALISABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return _OPTIONAL_MARKS.sub("", text)


def without_accents(word: str) -> str:
    """Drop the accents of a lower-case word. Marks that are letters, as in Hindi and Thai, stay."""
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)
