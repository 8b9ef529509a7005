// The view of one topic: the way back up, what it holds, and the way down.
const block = (title, ...content) => h("div.block", {}, h("h3", {}, title), content);

function breadcrumbs(topic, search) {
  const top = h("a", { href: search ? "#list" : "#topics" }, search ? ["Results for “", h("bdi", {}, search.query), "”"] : "All topics");
  const steps = [top, ...ancestors(topic).map(linkTo)];
  return h("nav.crumbs", { id: "crumbs", "aria-label": "The way back" }, steps.map((step) => [step, h("span", { "aria-hidden": true }, "›")]));
}

function facts(topic) {
  const kind = topic.isTheme ? "Theme" : `${topic.isCluster ? "Cluster" : "Topic"} ${topic.id}`;
  return present([
    kind,
    `${counted(topic.short, "text")} (${percent(topic.short, data.short)})${topic.weak ? `, with ${counted(topic.weak, "weak fit")} among them` : ""}`,
    topic.long && counted(topic.long, "long document"),
      ]).join(" · ");
}

function caveat(topic) {
  if (topic.muted) return "This topic is muted: its texts are left without a cluster.";
  if (topic.catchAll) return "This is a catch-all: it holds texts that fit nowhere else, and its words say little about them.";
  if (topic.mostlyWeak) return "Most of these texts are weak fits: this topic is only the least bad one for them.";
  return topic.support === "long" && "Only long documents are about this topic.";
}

function quotes(title, examples, search) {
  const quote = ({ id, text, copies }) =>
    h("blockquote", {}, h("p", { dir: "auto" }, markedBy(search, text)), h("cite", {}, "id ", h("bdi", {}, id), copies > 1 && ` · ${number(copies)} copies`));
  return examples.length && block(title, examples.map(quote));
}

function chips(title, words, search) {
  return words.length && block(title, h("p.chips", {}, words.map((word) => [h("bdi", {}, markedBy(search, word)), " "])));
}

// Pairs of a name and a count, as bars.
function shares(title, pairs, total) {
  const row = ([name, count]) =>
    h("li", {}, h("bdi", {}, name), h("span.n", {}, `${number(count)} · ${percent(count, total)}`), h("i.meter", { style: `width:${share(count, total)}` }));
  return pairs.length && block(title, h("ul.shares", {}, pairs.map(row)));
}

function neighbours(topic) {
  const others = present(topic.related.map((key) => topics.get(key)));
  const item = (other) => h(`li.${other.colour}`, {}, h("i.dot", {}), linkTo(other));
  return others.length && block("Most like", h("ul", { id: "related" }, others.map(item)));
}

function topicView(topic, search) {
  const parts = partsOf(topic);
  const texts = [
    quotes("Typical texts", topic.texts, search),
    quotes("Best long documents", topic.documents, search),
    quotes("Weak fits, which may belong nowhere", topic.weakTexts, search),
  ];
  const about = [
    chips("Words", topic.words, search),
    chips("Phrases", topic.phrases, search),
    shares(["By ", h("bdi", {}, data.by)], topic.values, topic.valued),
    topic.sizes.length > 1 && shares("By source", topic.sizes, sum(topic.sizes.map(([, count]) => count))),
    neighbours(topic),
  ];
  return h(
    `div.${topic.colour}`,
    {},
    breadcrumbs(topic, search),
    h("h1", { tabindex: -1 }, h("bdi", {}, markedBy(search, topic.label)), badges(topic)),
    h("p.lead", {}, facts(topic)),
    caveat(topic) && h("p.callout", {}, caveat(topic)),
    parts.length && h("div", { id: "part-tiles" }, tileChart(parts)),
    h("div.sides", {}, h("div", {}, texts), h("div", {}, about)),
    topic.counts && block(`Texts per ${data.unit}${topic.weakCounts ? ", with weak fits in grey" : ""}`, volumeChart([topic, ...weakSeries([topic])], spikesOf(topic))),
    parts.length && h("section", {}, h("h2", {}, `Its ${counted(parts.length, "topic")}`), h("div", { id: "parts" })),
  );
}
