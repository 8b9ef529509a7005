"""Telling from its function words that a text is in another language than was given.

A function word of language L counts for L by the log of how much more frequent it is there than in the given
language. So "que" says much against English, and "die" and "war" say little. The given language's own function words
count against every language that lacks them.
"""

import functools
from dataclasses import dataclass
from importlib import resources

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import scipy.sparse as sp

# A text is foreign when its function words are 10 ** this times as likely in another language.
_ENOUGH = 4.2
# One word in plain Latin letters is never enough, as it may be a name: "uma", "att", "jos".
_MOST_FOR_ASCII = 4.1
# A word that is less than 10 ** this times as frequent there counts for nothing: both languages have it.
_SHARED = 1.5
# Texts mix languages, so no one word counts against a language by more than this.
_MOST_AGAINST = 1.0
# Frequencies, on the Zipf scale, of a word that a language's list lacks, and of any word in a language with no list.
_UNSEEN, _UNKNOWN = 2.5, 4.5
# A word with a capital may be a name, as in "Los Angeles" or "MIT", and counts for this share.
_CAPITAL_SHARE = 0.5
# The other languages' lists were counted in text with some English in it, and overstate "the" by 10 ** this or more.
_ENGLISH_BONUS = 1.0
# English words and names that are function words elsewhere. Frequencies cannot tell them from "de" and "el".
_ALSO_ENGLISH = """
ai akin al alt ant aura aux bald bare ben bent bet bin bio bus cap chi co col com con dan dice die dig dine dire dock
door dove dues eden elk ella embargo era eu fare fi fin fog font gut ham han hat hay heel hen hindi inn io jam jo jog
kong lad lite ma mag mali mare med meg mere met mia mil min mint mit mod nasa nato nova op ore os pa pat pie plus pot
pour pre pro pun sam sap sedan sim sin solo soy tan tar tie til toe ton un van var vid visa volt von
"""


@dataclass(frozen=True)
class Foreign:
    """The frequent function words of L languages, as seen from a given one.

    Attributes:
        words: (W,) as `spelled` gives them.
        belongs: (W, L) bool, whether each is a function word of each language.
        zipf: (W, L) how frequent each is in each language.
        weights: (W, L) what each says for each language.
    """

    words: pa.StringArray
    belongs: np.ndarray
    zipf: np.ndarray
    weights: np.ndarray

    def find(self, forms: pa.Array) -> np.ndarray:
        """The index of each form in `words`, or -1."""
        return pc.index_in(spelled(forms), value_set=self.words).fill_null(-1).to_numpy()

    @functools.cached_property
    def is_telling(self) -> np.ndarray:
        """(W + 1,) whether a word is reason to weigh its text. The last entry is for -1."""
        return np.r_[self.weights.max(axis=1) > 0, False]

    def languages(self, n_texts: int, text: np.ndarray, word: np.ndarray, has_capital: np.ndarray) -> np.ndarray:
        """(n_texts,) each text's other language, or -1, from the function words in it. A repeat adds nothing."""
        keys = np.unique((text.astype(np.int64) * len(self.words) + word) * 2 + has_capital)
        keys = keys[np.diff(keys // 2, prepend=-1) > 0]
        shares = np.where(keys % 2, _CAPITAL_SHARE, 1).astype(np.float32)
        found = sp.csr_matrix((shares, np.divmod(keys // 2, len(self.words))), (n_texts, len(self.words)))
        is_enough = found @ self.weights >= _ENOUGH
        likeliest = np.where(is_enough, found @ self.zipf, -np.inf).argmax(axis=1)
        return np.where(is_enough.any(axis=1), likeliest, -1)


def spelled(forms: pa.Array) -> pa.Array:
    """Spell lower-case words as lists of frequencies do."""
    for letter, listed in ("ς", "σ"), ("ß", "ss"):
        forms = pc.replace_substring(forms, letter, listed)
    return forms


@functools.cache
def foreign_to(language: str) -> Foreign:
    """The function words of the other languages."""
    words, codes, zipf, belongs = _table()
    own = [codes.index(language)] if language in codes else []
    ratios = zipf - (zipf[:, own] if own else _UNKNOWN)
    weights = np.where(belongs & (ratios >= _SHARED), ratios + _ENGLISH_BONUS * (np.array(codes) == "en"), 0)
    is_ascii = pc.string_is_ascii(words).to_numpy(zero_copy_only=False)
    weights[is_ascii] = np.minimum(weights[is_ascii], _MOST_FOR_ASCII)
    weights[~belongs & belongs[:, own].any(axis=1, keepdims=True)] = -_MOST_AGAINST
    if language == "en":
        weights[pc.is_in(words, pa.array(_ALSO_ENGLISH.split())).to_numpy(zero_copy_only=False)] = 0
    return Foreign(words, belongs, zipf, weights.astype(np.float32))


@functools.cache
def _table() -> tuple[pa.StringArray, list[str], np.ndarray, np.ndarray]:
    """The words, the languages, and for each pair the frequency and whether the word is a function word there."""
    data = (resources.files(__package__) / "lists" / "function_words.csv").read_bytes()
    table = pyarrow.csv.read_csv(pa.BufferReader(data), pyarrow.csv.ReadOptions(use_threads=False)).combine_chunks()
    codes = table.column_names[2:]
    zipf = np.column_stack([table[code].to_numpy() for code in codes]) / 10
    belongs = np.column_stack([pc.match_substring(table["function_word_in"], code).to_numpy() for code in codes])
    return table["word"].chunk(0), codes, np.nan_to_num(zipf, nan=_UNSEEN).astype(np.float32), belongs
