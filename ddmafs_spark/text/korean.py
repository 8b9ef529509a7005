"""Korean writes its particles on to the word before them."""

import regex

_ENDING = "에서|에게|으로|부터|까지|보다|처럼|입니다|합니다|했다|한다|하는|하고|했습니다|[은는이가을를의에와과도만로들]"
_AFTER_TWO_SYLLABLES = regex.compile(rf"(?<=\p{{Hangul}}{{2}})(?:{_ENDING}){{1,4}}$")
_AFTER_FOREIGN = regex.compile(rf"(?<=[\p{{Latin}}\d])(?:{_ENDING}|이다|이나|이란|[나랑란]){{1,4}}$")

# Many words of two syllables end as if in a particle: 국가 (state), 가을 (autumn), 결과 (result). So after one
# syllable, only those particles go that end few words, and that take this form after its last sound.
_SAFE = "(?:에서|에게|에|부터|까지|처럼)[은는도만의]?|들[은이을의에과도만]?"
_AFTER_VOWEL = regex.compile(rf"{_SAFE}|[는를]")
_AFTER_CONSONANT = regex.compile(rf"{_SAFE}|[은을이]|으로[는도]?")
_WHOLE_WORD = regex.compile("[길깊높넓놀먹종풀같많없굳팽]이|[한핸번캔]들")
# After these common nouns, the other particles go too.
_AFTER_NOUN = regex.compile("[비차배개코귀뇌폐쥐새][가와]|[집돈눈물밥술암책옷꽃땅몸잠꿈빵팀앱폰빚][의도과만]")
_FINAL_SOUNDS = 28


def stem(word: str) -> str:
    """Take the particles off a word."""
    digits = len(word) - len(word.lstrip("0123456789"))
    head, word = word[:digits], word[digits:]
    if "가" <= word[:1] <= "힣" and not _WHOLE_WORD.match(word):
        ends_in_vowel = (ord(word[0]) - ord("가")) % _FINAL_SOUNDS == 0
        if (_AFTER_VOWEL if ends_in_vowel else _AFTER_CONSONANT).fullmatch(word, 1) or _AFTER_NOUN.fullmatch(word):
            return head + word[0]
    return head + _AFTER_TWO_SYLLABLES.sub("", word)


def without_foreign_particle(word: str) -> str:
    """Take the particles off a word that ends in Latin letters or digits, where there is no doubt of them."""
    return _AFTER_FOREIGN.sub("", word) if "가" <= word[-1:] <= "힣" else word
