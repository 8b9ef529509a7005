"""The stop lists. A saved model relies on them, so the library that supplies them is pinned."""

import functools
from importlib import resources

import tomli

from ddmafs_spark.text.spelling import normalised

# English has a list of its own, of function words and chat filler. Those of the libraries also drop
# words that name topics, such as "fire", "bill", "system" and "computer".
_ENGLISH = """
a an the this that these those each every either neither some any no none all both few many much more most less least
several such other others another same own enough
i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
it its itself they them their theirs themselves one ones
anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere somebody someone
something somewhere sometime sometimes somehow anyhow anyway
who whom whose which what when where why how whoever whatever whichever whenever wherever whereas whereby wherein
am is are was were be been being have has had having do does did doing done
can cannot could may might must shall should will would ought
about above across after against along amid among amongst around as at before behind below beneath beside besides
between beyond by despite down during except for from in inside into near of off on onto out outside over per since
through throughout till to toward towards under unless until up upon versus via vs with within without
and or nor but if so than then though although because while whilst whether yet however therefore thus hence thereby
moreover furthermore nevertheless otherwise meanwhile instead
not never ever always often already again also almost even just only quite rather really very too still now here there
else perhaps maybe indeed mostly together once well etc eg ie
ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mustn't needn't shan't shouldn't wasn't
weren't won't wouldn't let's y'all
aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt
im ive youre youve theyre thats theres whats hes shes ll ve re
get gets got getting go goes going gonna gotta wanna said say says
two three four five six seven eight nine ten
lol lmao omg haha hahaha oh ok okay yeah yes hey hi please pls plz ur ya
"""

# Words in the library's lists that name topics.
_CONTENT_WORDS = {
    "de": "gott mann mensch menschen macht ordnung recht rechte rechten suche",
    "es": "acuerdo empleo estado estados final general pais poder tiempo trabaja trabajan trabajar trabajo valor",
    "fr": "droite état exterieur force mine naturel naturelle naturelles pièce sein valeur",
    "it": "citta città consiglio futuro governo gruppo lavoro ministro mondo paese stati tempo titolo uomo vita",
    "pt": "apoio conselho direita estado grupo obra poder povo sistema tempo trabalhar trabalho valor viagem",
    "ru": """
        белый вода война глаз голова голос город дверь деньги дом дорога друг душа жена женщина жизнь земля книга
        комната лицо мать машина мир мира москва народ нога ночь окно отец плечо работа работать ребенок россия рука
        русский свет сила советский стол страна улица
    """,
}


# The library's Malay list has a newspaper's frequent words, such as "bank" and "polis". It has no Serbian one.
_NEIGHBOURS = {"ms": "id", "sr": "hr"}


@functools.cache
def stop_list(language: str) -> frozenset[str]:
    """Return the stop words of a language, in lower case. It is empty where there is no list."""
    listed = stop_list(_NEIGHBOURS[language]) if language in _NEIGHBOURS else base_list(language)
    return listed.union(changes("add", language)).difference(changes("keep", language))


def changes(kind: str, language: str) -> list[str]:
    """Return the words to "add" to a language's list, or those to "keep" although it has them."""
    return normalised(_changes()[kind].get(language, "")).split()


@functools.cache
def base_list(language: str) -> frozenset[str]:
    """Return a language's list without the changes in `lists/stop_words.toml`."""
    if language == "en":
        return frozenset(_ENGLISH.split())
    # Imported late, since it reads every language's list.
    import stopwordsiso

    listed = {normalised(word).lower() for word in stopwordsiso.stopwords(language)}
    return frozenset(listed.difference(_CONTENT_WORDS.get(language, "").split()))


@functools.cache
def _changes() -> dict[str, dict[str, str]]:
    return tomli.loads((resources.files(__package__) / "lists" / "stop_words.toml").read_text("utf-8"))
