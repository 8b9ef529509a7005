// Finding topics by their labels, words and examples, and by the index of the whole vocabulary.
const TOKEN = /([\p{L}\p{N}\p{M}]+(?:['’][\p{L}]+)*[+#]*|\p{Extended_Pictographic})/u;
const TOKENS = new RegExp(TOKEN, "gu");
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
// These scripts write articles and particles as part of the word.
const JOINED = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Hangul}]/u;
const OPTIONAL_MARKS = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}])\p{M}+/gu;
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
// A word that the vocabulary lacks may be a known stem and an ending of up to this many letters.
const LONGEST_ENDING = 4;
// What a match counts for in each place. The index gives up to `index`, to the topic that has the word most often.
const WORTH = { label: 4, words: 2, text: 0.5, index: 4, phrase: 3, below: 0.25 };

function folded(text) {
  const lower = text.toLowerCase();
  const plain = /^[ -~]*$/.test(lower) ? lower : withoutAccents(lower);
  return plain.replace(/['’]s\b|['’]/g, "");
}

function withoutAccents(text) {
  const bare = text.normalize("NFKD").replace(OPTIONAL_MARKS, "").normalize("NFC").toLowerCase();
  return bare.replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]);
}

const tokensOf = (text) => folded(text).match(TOKENS) ?? [];
const spaced = (texts) => ` ${texts.map((text) => tokensOf(text).join(" ")).join(" | ")} `;

// Made at the first search, so that the page opens without waiting for it.
let vocabulary;

function prepare() {
  for (const topic of data.topics) {
    const examples = [...topic.texts, ...topic.documents].map((example) => example.text);
    const words = [...topic.words, ...topic.phrases];
    topic.searched = { label: spaced([topic.label]), words: spaced(words), text: spaced(examples) };
  }
  const own = new Set(data.topics.flatMap((topic) => topic.words.flatMap(tokensOf)));
  vocabulary = [
    ...data.index.map(([word, stem, ...counts]) => ({ word: tokensOf(word).join(" "), stem: folded(stem || word), counts })),
    ...[...own].map((word) => ({ word, stem: word, counts: [] })),
  ];
}

// A term is a whole word if the vocabulary has it. Otherwise it is the start of a word, or a form of a known stem.
function termFor(text) {
  if (UNSPACED.test(text) || JOINED.test(text)) {
    return { text, needles: [text], entries: vocabulary.filter(({ word }) => word.includes(text)) };
  }
  const whole = (entries) => ({ text, entries, needles: [...new Set([text, ...entries.map(({ word }) => word)])].map((word) => ` ${word} `) });
  const same = vocabulary.filter(({ word, stem }) => word === text || stem === text);
  if (same.length) return whole(same);
  const begun = vocabulary.filter(({ word }) => word.startsWith(text));
  const stems = begun.length ? [] : stemsOf(text);
  return stems.length ? whole(stems) : { text, needles: [` ${text}`], entries: begun };
}

function stemsOf(text) {
  // Stemmers write "studi" for "study". The shorter the stem, the shorter the ending that it may have.
  const forms = [text, text.replace(/y$/, "i")];
  const isNear = (stem) => text.length - stem.length <= Math.min(LONGEST_ENDING, stem.length - 2);
  const found = vocabulary.filter(({ stem }) => isNear(stem) && forms.some((form) => form.startsWith(stem)));
  const longest = Math.max(...found.map(({ stem }) => stem.length));
  return found.filter(({ stem }) => stem.length === longest);
}

// A run of Chinese, Japanese or Thai is cut into the vocabulary's own words, the longest first.
function cut(token) {
  if (!UNSPACED.test(token)) return [token];
  const known = new Set(vocabulary.filter(({ word }) => token.includes(word)).map(({ word }) => word));
  const [letters, pieces] = [[...token], [""]];
  for (let start = 0; start < letters.length; ) {
    let end = letters.length;
    while (end > start && !known.has(letters.slice(start, end).join(""))) end--;
    if (end > start) pieces.push(letters.slice(start, end).join(""), "");
    else pieces[pieces.length - 1] += letters[start];
    start = Math.max(end, start + 1);
  }
  return pieces.filter(Boolean);
}

// For one term: how often each topic has it, and what its matches in the topic's own fields are worth.
function locate(term) {
  const [counts, worth] = [new Map(), new Map()];
  for (const entry of term.entries) {
    for (let at = 0; at < entry.counts.length; at += 2) {
      for (let topic = data.topics[entry.counts[at]]; topic; topic = topic.parent) {
        counts.set(topic, (counts.get(topic) ?? 0) + entry.counts[at + 1]);
      }
    }
  }
  for (const topic of data.topics) {
    const places = Object.entries(topic.searched).filter(([, text]) => term.needles.some((needle) => text.includes(needle)));
    if (!places.length) continue;
    worth.set(topic, sum(places.map(([place]) => WORTH[place])));
    for (const above of ancestors(topic)) if (!worth.has(above)) worth.set(above, WORTH.below);
  }
  return { ...term, counts, worth, has: (topic) => counts.has(topic) || worth.has(topic) };
}

class Search {
  constructor(query) {
    if (!vocabulary) prepare();
    this.query = query;
    const tokens = tokensOf(query);
    this.phrase = tokens.join(" ");
    const terms = [...new Set(tokens.flatMap(cut))].map(termFor).map(locate);
    this.missing = terms.filter((term) => !term.counts.size && !term.worth.size).map((term) => term.text);
    // A stop word is in no vocabulary, and a topic need not have it if the query has a better word.
    const known = terms.filter((term) => term.entries.length);
    this.terms = known.length ? known : terms;
  }

  // The topics that have every term, or else those that have most of them; the best first.
  among(candidates) {
    const found = candidates.map((topic) => ({ topic, held: this.terms.filter((term) => term.has(topic)).length }));
    const most = Math.max(1, ...found.map(({ held }) => held));
    const matches = found.filter(({ topic, held }) => held === most || this.names(topic)).map(({ topic }) => topic);
    const peaks = this.terms.map((term) => Math.max(1, ...matches.map((topic) => term.counts.get(topic) ?? 0)));
    const scores = new Map(matches.map((topic) => [topic, this.score(topic, peaks)]));
    const isNamed = (topic) => Number(this.names(topic));
    matches.sort((a, b) => isNamed(b) - isNamed(a) || a.rank - b.rank || scores.get(b) - scores.get(a));
    return { matches, isPartial: most < this.terms.length };
  }

  names(topic) {
    return !topic.isTheme && String(topic.id) === this.query.trim();
  }

  score(topic, peaks) {
    const hasPhrase = this.terms.length > 1 && Object.values(topic.searched).some((text) => text.includes(this.phrase));
    const worth = (term, at) => (term.worth.get(topic) ?? 0) + (WORTH.index * (term.counts.get(topic) ?? 0)) / peaks[at];
    return sum(this.terms.map(worth)) + (hasPhrase ? WORTH.phrase : 0);
  }

  isIn(text) {
    const searched = spaced([text]);
    return this.terms.some((term) => term.needles.some((needle) => searched.includes(needle)));
  }

  // The text as nodes, with the matches marked.
  marked(text) {
    const runs = this.terms.map((term) => term.text).filter((term) => UNSPACED.test(term));
    // Terms hold only letters and digits, but for the signs of "c++".
    const inRun = runs.length && new RegExp(`(${runs.join("|").replaceAll("+", "\\+")})`, "i");
    const mark = (piece) => h("mark", {}, piece);
    return text.split(TOKEN).map((piece, at) => {
      if (at % 2 === 0 || !this.isIn(piece)) return piece;
      return inRun && UNSPACED.test(piece) ? piece.split(inRun).map((part, n) => (n % 2 ? mark(part) : part)) : mark(piece);
    });
  }
}
