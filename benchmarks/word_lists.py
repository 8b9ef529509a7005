"""Check the stop lists against word frequencies: `python -m benchmarks.word_lists [--write]`. It needs `wordfreq`.

For each language it prints the share of running text that the list covers, and the frequent words that it lacks.
Those should all be words that can name a topic. With --write, it makes the table of function words and the
list of Korean words anew.
"""

import argparse
import csv
import textwrap
from pathlib import Path

import wordfreq

from ddmafs_spark import text
from ddmafs_spark.config.text import LANGUAGE_NAMES
from ddmafs_spark.text import korean
from ddmafs_spark.text.first_rules import FirstRules
from ddmafs_spark.text.language import Language

THEIR_CODES = {"no": "nb", "tl": "fil", "hr": "sh", "sr": "sh"}
# Their scripts tell these languages.
BY_SCRIPT = "ja", "ko", "zh"
# A function word is in the table if it is at least one in 20,000 words of its language.
FREQUENT = 47
# Below two in a million, the Korean list has many words that were in truth a noun and its particle.
FREQUENT_IN_KOREAN = 33
LISTS = Path(text.__file__).parent / "lists"


def frequencies(code: str) -> dict[str, int]:
    """Ten times the Zipf frequency of a language's words, the most frequent first."""
    path = wordfreq.available_languages("small").get(THEIR_CODES.get(code, code))
    bands = enumerate(wordfreq.read_cBpack(path) if path else ())
    return {word: round(90 - centibels / 10) for centibels, words in bands for word in words}


def stop_words(rules: FirstRules | Language, words: dict[str, int]) -> list[str]:
    """Those of the words that the rules drop."""
    return [word for word in words if word[0].isalpha() and rules.is_stop_word(rules.form(word))]


def review(code: str, words: dict[str, int]) -> None:
    """Print what the first and the latest rules cover, and the frequent words that stay."""
    first, latest = (set(stop_words(rules(code), words)) for rules in (FirstRules, Language))
    shares = " to ".join(f"{sum(10 ** (words[word] / 10 - 9) for word in some):.0%}" for some in (first, latest))
    print(code, shares, *(word for word in list(words)[:100] if word not in latest and word[1:].isalpha()))


def write_table(lists: dict[str, dict[str, int]]) -> None:
    """Write each frequent function word, its languages, and its frequency in every language."""
    languages: dict[str, list[str]] = {}
    for code, words in lists.items():
        frequent = {word: zipf for word, zipf in words.items() if zipf >= FREQUENT}
        for word in stop_words(Language(code), frequent):
            languages.setdefault(word, []).append(code)
    with open(LISTS / "function_words.csv", "w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["word", "function_word_in", *lists])
        for word in sorted(languages):
            table.writerow([word, " ".join(languages[word]), *(words.get(word) for words in lists.values())])


def write_korean(words: dict[str, int]) -> None:
    """Write the words that only seem to be a syllable and a particle. wordfreq counts true particles apart."""
    pairs = (word for word, zipf in words.items() if zipf >= FREQUENT_IN_KOREAN and len(word) == 2)
    whole = sorted(word for word in pairs if "가" <= word <= "힣" and korean.seems_inflected(word))
    (LISTS / "korean_words.txt").write_text(textwrap.fill(" ".join(whole), 72) + "\n", "utf-8")


def main() -> None:
    """Review the lists, or write the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    lists = {code: words for code in LANGUAGE_NAMES if (words := frequencies(code))}
    if parser.parse_args().write:
        write_table({code: words for code, words in lists.items() if code not in BY_SCRIPT})
        write_korean(lists["ko"])
        return
    for code, words in lists.items():
        review(code, words)


if __name__ == "__main__":
    main()
