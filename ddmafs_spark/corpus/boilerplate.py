"""Finding a corpus's boilerplate: signatures, disclaimers, quoted replies, menus and footers.

A passage is boilerplate if all of this holds in a sample of its source's distinct texts:

1. Many texts repeat it word for word, and it has a word that is seldom used in another way.
2. It stands apart from the sentences around it. The fixed words of a template run on into its slots.
3. What is left without it is mostly a text in its own right. A retweet is nothing without its headline.
4. It tells nothing of what is left: those rests are no more like one another than like any other text.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddmafs_spark.corpus.hashing import hash_strings
from ddmafs_spark.corpus.rows import Rows
from ddmafs_spark.corpus.tables import flat
from ddmafs_spark.corpus.vocabulary import count_matrix, once_each
from ddmafs_spark.text.boilerplate import CUT, VARIABLE, Boilerplate, tokens_of, with_cuts, without_passages
from ddmafs_spark.text.context import positions
from ddmafs_spark.text.tokeniser import Tokeniser

# The sample has this much of each source, and of a long text this many characters from each end.
SAMPLE_BYTES, _END_CHARACTERS = 3_000_000, 3_000
# The fewest texts of the sample that must have a passage. Fewer could not show what it tells.
_LEAST_TEXTS = 8
# The most copies that each of them may have. A thread repeats a disclaimer, but "ha ha ha" overlaps itself endlessly.
_MOST_COPIES = 20
# A passage grows from two neighbouring words, if the pair accounts for this share of the uses of one of them.
_OWN_SHARE = 0.25
# The share of a passage's copies that must agree on its words, and on its standing apart.
_NEARLY_ALL = 0.9
# Two words alone are more often a name or an idiom, unless they come up this often for each word of the sample.
_LEAST_PAIR_RATE = 1 / 400
# How plainly a text breaks before a token: by a capital or a script that has none, or by punctuation or a new line.
_WEAK_BREAK, _STRONG_BREAK = 1, 2
# A passage of this many bytes need not start at a break, as nobody repeats so much by chance.
_LONG_BYTES = 18
# A text in its own right has this many terms.
_LEAST_TERMS = 3
# A passage tells of its rests if this share of them are `_LIFT` times as like the other rests as like all texts.
_TELLING_SHARE, _LIFT = 0.7, 1.25
# The most passages that a source keeps through updates. Each costs some time for each text.
_MOST_PASSAGES = 500

_SAMPLE = pa.schema({"source": pa.string(), "text": pa.string()})
_NEW_LINE = "\ufffe"


def with_boilerplate(tokeniser: Tokeniser, rows: Rows) -> Tokeniser:
    """The tokeniser, which now knows the boilerplate of these input rows too, unless its settings keep it."""
    if tokeniser.settings.keep_boilerplate:
        return tokeniser
    sample = _lowest(rows.select(*_SAMPLE.names).aggregate(_ends, _lowest, _SAMPLE, by=["source"]))
    known = dict(tokeniser.boilerplate.shares)
    for source in sorted(sample["source"].unique().to_pylist()):
        texts = flat(sample["text"].filter(pc.equal(sample["source"], source)))
        earlier = known.get(source, {})
        shares = {**earlier, **_boilerplate_of(with_cuts(texts, earlier), tokeniser)}
        known[source] = dict(sorted(shares.items(), key=lambda one: (-one[1], one[0]))[:_MOST_PASSAGES])
    return replace(tokeniser, boilerplate=Boilerplate({source: own for source, own in known.items() if own}))


def _ends(piece: pa.Table) -> pa.Table:
    texts = pc.utf8_replace_slice(piece["text"], _END_CHARACTERS, -_END_CHARACTERS, "")
    return pa.table([piece["source"], texts], schema=_SAMPLE)


def _lowest(table: pa.Table) -> pa.Table:
    """Each source's distinct texts with the lowest hashes, which is a uniform sample."""
    parts = [table[:0]]
    for source in table["source"].unique():
        own = table.filter(pc.and_(pc.equal(table["source"], source), table["text"].is_valid()))
        order = np.unique(hash_strings(own["text"]), return_index=True)[1]
        sizes = pc.binary_length(own["text"]).to_numpy()[order]
        parts.append(own.take(order[np.cumsum(sizes) - sizes < SAMPLE_BYTES]))
    return pa.concat_tables(parts)


def _boilerplate_of(texts: pa.Array, tokeniser: Tokeniser) -> Mapping[str, float]:
    """The passages of a sample that are boilerplate, each with the share of the texts that have it."""
    candidates = dict(_standing_apart(_Stream.of(texts)))
    if not candidates:
        return {}
    # Were they cut one at a time, each line of a signature would tell of the next.
    terms = tokeniser.tokenise(without_passages(texts, candidates)).terms
    rests, uses = _unit_vectors(terms), Counter(terms.flatten().to_numpy(zero_copy_only=False))
    n_terms, likeness = rests.getnnz(axis=1), _likeness(rests)
    found = {}
    own_terms = tokeniser.tokenise(pa.array(list(candidates))).terms.to_pylist()
    for (passage, own), its_terms in zip(candidates.items(), own_terms, strict=True):
        # A short or rare passage could pass the other tests by chance, so it needs a term that is mostly its own.
        is_weighty = len(passage.encode()) >= _LONG_BYTES and len(own) >= 2 * _LEAST_TEXTS
        is_marked = is_weighty or any(uses[term] < len(own) for term in its_terms)
        if is_marked and np.median(n_terms[own]) >= _LEAST_TERMS:
            is_told = _likeness(rests[own]) > _LIFT * likeness[own]
            if is_told[n_terms[own] > 0].mean() < _TELLING_SHARE:
                found[passage] = len(own) / len(texts)
    return found


def _unit_vectors(terms: pa.ListArray) -> sp.csr_matrix:
    """(texts, terms) tf-idf weights, with a length of 1 in each row that has any."""
    coded = terms.flatten().dictionary_encode()
    matrix = once_each(count_matrix(terms.offsets.to_numpy(), coded.indices.to_numpy(), len(coded.dictionary)))
    weights = np.log1p(len(terms) / matrix.getnnz(axis=0))
    lengths = np.repeat(np.sqrt(matrix @ weights**2), matrix.getnnz(axis=1))
    return sp.csr_matrix((weights[matrix.indices] / lengths, matrix.indices, matrix.indptr), matrix.shape)


def _likeness(vectors: sp.csr_matrix) -> np.ndarray:
    """Each row's mean cosine with the other rows that have terms."""
    others = vectors.copy()
    others.data *= np.bincount(vectors.indices, vectors.data)[vectors.indices] - vectors.data
    return others @ np.ones(others.shape[1]) / max(np.count_nonzero(vectors.getnnz(axis=1)) - 1, 1)


@dataclass(frozen=True)
class _Stream:
    """The tokens of some texts, end to end. Each array has an entry for each token.

    Attributes:
        codes: its index in `spellings`, or -1 for a `CUT`, which also stands before and after each text.
        text: the text that it is in.
        is_spaced: whether white space comes before it.
        breaks: how plainly the text breaks before it, or 0.
    """

    spellings: list[str]
    codes: np.ndarray
    text: np.ndarray
    is_word: np.ndarray
    is_comma: np.ndarray
    is_spaced: np.ndarray
    breaks: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array) -> "_Stream":
        lines = pc.replace_substring(texts, "\n", f" {_NEW_LINE} ")
        chunks = pc.utf8_split_whitespace(pc.binary_join_element_wise(CUT, lines, CUT, " "))
        distinct = chunks.values.dictionary_encode()
        lists = pa.array(map(tokens_of, distinct.dictionary.to_numpy(zero_copy_only=False)), pa.list_(pa.string()))
        places, ends = positions(lists.offsets.to_numpy(), distinct.indices.to_numpy())
        coded = lists.values.dictionary_encode()
        codes = coded.indices.to_numpy()[places]

        def matching(pattern: str) -> np.ndarray:
            return pc.match_substring_regex(coded.dictionary, pattern).to_numpy(zero_copy_only=False)[codes]

        # An apostrophe or a hyphen goes on with a word, and a variable may be part of a sentence.
        is_mark, is_variable = matching(rf"^[^\pL\pM'’{VARIABLE}-]"), matching(VARIABLE)
        breaks = np.where(is_mark | np.roll(is_mark, 1), _STRONG_BREAK, _WEAK_BREAK * matching(r"^[^\p{Ll}'’]"))
        text = np.repeat(np.arange(len(texts)), np.diff(ends[chunks.offsets.to_numpy()]))
        kinds = matching(r"^\pL"), matching(","), np.bincount(ends)[:-1] > 0
        columns = np.where(matching(CUT), -1, codes), text, *kinds, breaks
        # Lines may be wrapped anywhere, and a telephone number may have any number of parts.
        is_kept = ~(matching(_NEW_LINE) | (is_variable & np.roll(is_variable, 1)))
        return cls(coded.dictionary.to_numpy(zero_copy_only=False).tolist(), *(one[is_kept] for one in columns))

    def written(self, span: np.ndarray) -> str:
        """The tokens at these places, as a passage."""
        return "".join(" " * int(self.is_spaced[at]) + self.spellings[self.codes[at]] for at in span).strip()


def _standing_apart(stream: _Stream) -> Iterator[tuple[str, np.ndarray]]:
    """The repeated passages that stand apart, and the texts that have each.

    The frequent ones take their tokens first, so that none grows into a word that often comes before a signature.
    """
    free, is_tried = stream.codes.copy(), np.zeros(len(stream.codes), bool)
    least_pairs = _LEAST_PAIR_RATE * stream.is_word.sum()
    # A word and a comma make a pair too, as in "Cheers,".
    for at in (*_bound_pairs(stream, stream.is_word), *_bound_pairs(stream, stream.is_comma)):
        at = at[(free[at] >= 0) & (free[at + 1] >= 0) & ~(is_tried[at] & is_tried[at + 1])]
        if len(np.unique(stream.text[at])) < max(_LEAST_TEXTS, len(at) / _MOST_COPIES):
            continue
        spans = _grown(stream, free, at)
        is_tried[spans] = True
        if stream.is_word[spans[0]].sum() <= 2 and len(spans) < least_pairs:
            continue
        passage = stream.written(spans[0])
        before, after = stream.breaks[spans[:, 0]], stream.breaks[spans[:, -1] + 1]
        is_apart = after > 0 if len(passage.encode()) >= _LONG_BYTES else before + after > _STRONG_BREAK
        if is_apart.mean() >= _NEARLY_ALL:
            free[spans] = -1
            yield passage, np.unique(stream.text[spans[:, 0]])


def _bound_pairs(stream: _Stream, may_follow: np.ndarray) -> Iterator[np.ndarray]:
    """The places of each word and next token that often come together and, for one, seldom apart. Frequent first."""
    codes = stream.codes.astype(np.int64)
    uses = np.bincount(codes + 1)[codes + 1]
    is_frequent = uses >= _LEAST_TEXTS
    at = np.flatnonzero((is_frequent & stream.is_word)[:-1] & (is_frequent & may_follow)[1:])
    pairs = codes[at] * len(stream.spellings) + codes[at + 1]
    order = np.argsort(pairs)
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    at, counts = at[order], np.diff(firsts, append=len(order))
    rarer = np.minimum(uses[at[firsts]], uses[at[firsts] + 1])
    bound = np.flatnonzero(counts >= np.maximum(_LEAST_TEXTS, _OWN_SHARE * rarer))
    for pair in bound[np.argsort(-counts[bound], kind="stable")]:
        yield np.sort(at[firsts[pair] : firsts[pair] + counts[pair]])


def _grown(stream: _Stream, free: np.ndarray, at: np.ndarray) -> np.ndarray:
    """(copies, length) the places of a pair, widened to the words on which nearly all its copies agree.

    `free` has the stream's codes, or -1 where a passage must stop.
    """
    least, words = _NEARLY_ALL * len(at), [0, 1]
    for offset, step in (0, -1), (1, 1):
        while True:
            offset += step
            codes = free[at + offset]
            usual = np.sort(codes)[len(codes) // 2]
            if usual < 0 or np.count_nonzero(codes == usual) < least:
                break
            at = at[codes == usual]
            if stream.is_word[at[0] + offset]:
                words.append(offset)
    first, second, *_ = sorted(words)
    # The end of a phrase that varies, such as "Kind regards" and "Best regards", is left to that phrase.
    ends_phrase = stream.breaks[at + first - 1].astype(bool) & (stream.breaks[at + first] == 0)
    return at[:, None] + np.arange(second if first < 0 and ends_phrase.all() else first, max(words) + 1)
