"use strict";
// Searching, sorting and opening the cluster list, which is in the page already.
const byId = (id) => document.getElementById(id);
const FIRST_ROWS = 15;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const textOf = (row, selector) => folded([...row.querySelectorAll(selector)].map((e) => e.textContent).join("\n"));
const SEARCHED = ".name b, .chips, blockquote p";

const rows = [...byId("list").children].map((element) => ({
  element,
  label: element.querySelector("b").textContent,
  words: textOf(element, ".name b, .chips"),
  text: textOf(element, SEARCHED),
  ...Object.fromEntries(Object.entries(element.dataset).map(([name, value]) => [name, Number(value)])),
}));
for (const { element } of rows) {
  const preview = { dir: "auto", textContent: element.querySelector("blockquote p")?.textContent ?? "" };
  element.querySelector(".name").append(Object.assign(document.createElement("small"), preview));
}
let showsAll = false;
let chosenOrder = null;

function refresh() {
  const query = byId("search").value.trim();
  const terms = folded(query).split(/\s+/);
  const theme = byId("theme").value;
  const has = (text) => terms.every((term) => text.includes(term));
  const isNamed = (row) => String(row.id) === query;
  const found = rows.filter((row) => (has(row.text) || isNamed(row)) && (!theme || row.element.className === theme));
  // Until a column is chosen, a match in a cluster's own words comes before one in an example.
  const closeness = (row) => 2 * isNamed(row) + has(row.words);
  found.sort(chosenOrder ?? ((a, b) => closeness(b) - closeness(a)));

  const shown = showsAll || found.length <= 2 * FIRST_ROWS ? found : found.slice(0, FIRST_ROWS);
  for (const row of rows) row.element.hidden = true;
  for (const row of shown) row.element.hidden = false;
  byId("list").append(...shown.map((row) => row.element));
  byId("count").textContent = found.length ? `${shown.length} of ${found.length} shown.` : "No cluster matches.";
  byId("more").hidden = shown.length === found.length;
  highlight(shown, query);
}

function highlight(shown, query) {
  if (!CSS.highlights) return;
  const marks = new Highlight();
  const terms = query.split(/\s+/).filter((term) => term.length > 1);
  const pattern = new RegExp(terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "gi");
  for (const row of terms.length ? shown : []) {
    for (const { firstChild: node } of row.element.querySelectorAll(".name b, small, .chips bdi, blockquote p")) {
      for (const match of node?.data.matchAll(pattern) ?? []) {
        const [startOffset, endOffset] = [match.index, match.index + match[0].length];
        marks.add(new StaticRange({ startContainer: node, endContainer: node, startOffset, endOffset }));
      }
    }
  }
  CSS.highlights.set("found", marks);
}

function sortBy(button) {
  const key = button.dataset.sort;
  const firstWay = key === "label" || key === "id" ? "up" : "down";
  const way = { up: "down", down: "up" }[button.dataset.way] ?? firstWay;
  for (const other of document.querySelectorAll("[data-sort]")) delete other.dataset.way;
  button.dataset.way = way;
  const rising = (a, b) => (key === "label" ? a.label.localeCompare(b.label) : a[key] - b[key]);
  chosenOrder = way === "up" ? rising : (a, b) => rising(b, a);
  refresh();
}

function reveal(id) {
  const target = byId(id);
  if (!target) return;
  if (target.hidden) {
    byId("search").value = byId("theme").value = "";
    showsAll = true;
    refresh();
  }
  if (target.matches("details")) target.open = true;
  target.scrollIntoView();
}

byId("search").addEventListener("input", refresh);
byId("theme").addEventListener("change", refresh);
byId("more").addEventListener("click", () => {
  showsAll = true;
  refresh();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link) {
    // In a notebook's frame, following the link would load the notebook into the frame.
    event.preventDefault();
    reveal(link.getAttribute("href").slice(1));
  }
  if (event.target.matches("[data-sort]")) sortBy(event.target);
});
refresh();
if (location.hash) reveal(location.hash.slice(1));
