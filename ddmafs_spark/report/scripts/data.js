// The run's data, unpacked, with each topic linked to its parent and its children. Parents come before children.
const packed = Uint8Array.from(atob(byId("data").textContent), (character) => character.charCodeAt(0));
const data = await new Response(new Response(packed).body.pipeThrough(new DecompressionStream("gzip"))).json();

const LISTS = ["words", "phrases", "texts", "documents", "weakTexts", "related", "spikes", "sizes", "values"];
const topics = new Map(data.topics.map((topic) => [topic.key, topic]));
for (const topic of data.topics) {
  for (const name of LISTS) topic[name] ??= [];
  for (const name of ["short", "long", "weak", "rank"]) topic[name] ??= 0;
  topic.size = data.short ? topic.short : topic.long;
  topic.children = [];
  topic.parent = topics.get(topic.parent);
  topic.parent?.children.push(topic);
}

// Catch-alls and muted topics have a higher rank, and stand last in any order.
const largestFirst = (a, b) => a.rank - b.rank || b.short - a.short || b.long - a.long || a.id - b.id;
for (const topic of data.topics) topic.children.sort(largestFirst);

const roots = data.topics.filter((topic) => !topic.parent).sort(largestFirst);
const clusters = data.topics.filter((topic) => topic.isCluster).sort(largestFirst);
const levels = data.levels.map((level) => ({ ...level, topics: level.keys.map((key) => topics.get(key)) }));

const ancestors = (topic) => (topic.parent ? [...ancestors(topic.parent), topic.parent] : []);
// An only child holds the same texts as its parent, so the way down passes over it.
const partsOf = (topic) => (topic.children.length === 1 ? partsOf(topic.children[0]) : topic.children);
const amountOf = (topic) => (topic.short || !topic.long ? counted(topic.short, "text") : counted(topic.long, "long document"));
const linkTo = (topic) => h("a", { href: `#${topic.key}`, dir: "auto" }, topic.label);
