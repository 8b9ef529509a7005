"""Turkish has two letters i, and puts one ending after another."""

from collections.abc import Callable

import regex

# A capital I stands for the dotless ı, but not in foreign names. Few Turkish words start with it, and in
# those that are all in capitals, vowel harmony keeps it from E and O.
_DOTLESS_START = regex.compile(r"I(?i:ş|ğ|hl|v[ıI]|z[gdb]|l[ıIg]|r[mkzg]|rak|s[ıIsm]|s(?:la[hknt]|rar|pa))")
_FOREIGN = regex.compile(r"^[^ÇĞİÖŞÜ]*[EOQWX][^ÇĞİÖŞÜ]*$")
# An i takes its dot from the next other vowel, or else from the one before. The ending "ki" keeps it.
_BACK_I = regex.compile(r"i(?=[^eöü]*?[aou])|(?<=[aou][^eöü]*)(?<!k(?=i$))i(?![^aou]*[eöü])")
_PLURAL = regex.compile(
    r"(?<=...|^(?:ev|su|ay|el|et|at|ot|iş|ağ|ad|ok|oy|aş|eş|il|iz|av|un))(?:l[ae]r)+(?:[ıi](?:n[ıi]n?|n?[ae]|nd[ae]n?|yl[ae]|n)?|[ae]|d[ae]n?|l[ae])?$"
)
_SHORTEST_STEM = 3


def lower(word: str) -> str:
    """Put a word in lower case."""
    if "I" in word:
        first = "ı" if _DOTLESS_START.match(word) else word[0]
        word = first + (word[1:] if _FOREIGN.match(word) else word[1:].replace("I", "ı"))
    return word.replace("İ", "i").lower()


def stem(word: str, snowball: Callable[[str], str]) -> str:
    """Stem a word whose every i has a dot, so that the stem does not depend on how they were typed."""
    # Snowball makes "depre" of "deprem", but stops at "deprem" in "depremler".
    word = snowball(_PLURAL.sub("", _BACK_I.sub("ı", word)))
    while _SHORTEST_STEM <= len(shorter := snowball(word)) < len(word):
        word = shorter
    return word
