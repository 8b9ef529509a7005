// What is shown follows from the address alone, as in #c7?q=flood&level=1&sort=-short&all=1. So Back, a reload and a
// copied link all give the same view.
const OPTIONS = ["q", "level", "sort", "all"];
// A notebook's frame has no address of its own, and its history is the notebook's.
const hasAddress = location.protocol !== "about:";
const title = document.title;
let state = parsed("");
let search = null;
let listed = null;
let isPrinting = false;
// The order of a topic's own list, which starts afresh with each topic.
let partsView;

function parsed(hash) {
  const [place, query] = hash.replace("#", "").split("?");
  const given = new URLSearchParams(query);
  return { place, ...Object.fromEntries(OPTIONS.map((name) => [name, given.get(name) ?? ""])) };
}

function address() {
  const query = String(new URLSearchParams(OPTIONS.filter((name) => state[name]).map((name) => [name, state[name]])));
  return `#${state.place}${query && `?${query}`}`;
}

// Note where the reader is, and which link they follow, for when they come back.
function remember(link) {
  const followed = link ? [link.parentElement.closest("[id]").id, link.getAttribute("href")] : history.state?.followed;
  if (hasAddress) history.replaceState({ top: scrollY, followed }, "");
}

function change(options) {
  state = { ...state, ...options };
  if (hasAddress) history.replaceState(history.state, "", address());
  showList();
}

function go(place, link) {
  remember(link);
  state = { ...state, place };
  if (hasAddress) history.pushState(null, "", address());
  show();
}

function showList() {
  if (byId("search").value !== state.q) byId("search").value = state.q;
  if (search?.query !== state.q) search = state.q.trim() ? new Search(state.q) : null;
  const wanted = JSON.stringify([isPrinting, ...OPTIONS.map((name) => state[name])]);
  if (listed === wanted) return;
  listed = wanted;

  const chosen = levels.find((level) => level.id === state.level) ?? levels.find((level) => level.id === "clusters");
  const found = new Map(levels.map((level) => [level, search?.among(level.topics) ?? { matches: level.topics.toSorted(largestFirst) }]));
  for (const [level, { matches }] of found) {
    level.button.ariaPressed = level === chosen;
    level.button.lastChild.textContent = `(${number(matches.length)})`;
  }
  byId("count").textContent = search ? searchStatus(found.get(chosen), [...found.values()]) : "";
  drawList(byId("listed"), found.get(chosen).matches, search, { ...state, all: state.all || isPrinting }, change);
}

function searchStatus({ matches, isPartial }, atEachLevel) {
  if (!matches.length) return atEachLevel.some((found) => found.matches.length) ? "No topic of this level matches." : "No topic matches.";
  const missing = search.missing.length ? ` No topic has “${search.missing.join("”, “")}”.` : "";
  const many = counted(matches.length, "topic");
  return (isPartial ? `No topic has all these words. ${many} with some of them.` : `${many} ${matches.length > 1 ? "match" : "matches"}.`) + missing;
}

function showParts(options) {
  partsView = { ...partsView, ...options };
  const view = { ...partsView, all: partsView.all || isPrinting };
  if (byId("parts")) drawList(byId("parts"), partsOf(topics.get(state.place)), null, view, showParts);
}

function show() {
  const topic = topics.get(state.place);
  showList();
  showTip(null);
  byId("overview").hidden = Boolean(topic);
  byId("topic").replaceChildren(...present([topic && topicView(topic, search)]));
  byId("lost").hidden = Boolean(topic) || !/^[ct]\d+$/.test(state.place);
  document.title = topic ? `${topic.label} · ${title}` : title;
  showParts({ sort: "", all: history.state?.followed?.[0] === "parts" });
  announceShown(byId(topic ? "topic" : "overview"));
}

// Put the view and the focus where the address points.
function arrive() {
  const section = byId(state.place)?.closest("#overview section");
  const target = section?.querySelector("h2") ?? document.querySelector("#topic h1") ?? document.querySelector("h1");
  if (section) section.scrollIntoView();
  else scrollTo(0, 0);
  target.tabIndex = -1;
  if (state.place) target.focus({ preventScroll: true });
}

function comeBack() {
  state = parsed(hasAddress ? location.hash : "");
  show();
  if (!hasAddress || !history.state) return arrive();
  const { top, followed: [holder, href] = [] } = history.state;
  scrollTo(0, top);
  [...(byId(holder)?.querySelectorAll("a") ?? [])].find((link) => link.getAttribute("href") === href)?.focus({ preventScroll: true });
}

function listen() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link || event.defaultPrevented || (hasAddress && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
    event.preventDefault();
    go(link.getAttribute("href").slice(1), link);
    arrive();
  });
  byId("search").addEventListener("input", ({ target: { value } }) => {
    if (state.place !== "list") go("list");
    change({ q: value, sort: "", all: "" });
    byId("list").scrollIntoView();
  });
  byId("search").addEventListener("keydown", ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    if (state.place !== "list") go("list");
    arrive();
  });
  let resting;
  addEventListener("scroll", () => {
    clearTimeout(resting);
    resting = setTimeout(() => remember(), 150);
  });
  addEventListener("popstate", comeBack);
  const printing = (now) => {
    isPrinting = now;
    showList();
    showParts({});
  };
  addEventListener("beforeprint", () => printing(true));
  addEventListener("afterprint", () => printing(false));
  matchMedia("print").addEventListener("change", ({ matches }) => printing(matches));
}

function drawOverview() {
  for (const level of levels) {
    level.button = h("button", {}, `${level.name} `, h("span", {}));
    level.button.addEventListener("click", () => change({ level: level.id, all: "" }));
  }
  byId("levels").append(...(levels.length > 1 ? levels.map((level) => level.button) : []));
  byId("tiles").append(tileChart(roots.length === 1 && partsOf(roots[0]).length ? partsOf(roots[0]) : roots));
  if (byId("map-chart")) setUpMap(byId("map-chart"));
  byId("time-chart")?.append(volumeChart(broadSeries(), roots.flatMap(spikesOf)));
  for (const element of document.querySelectorAll("[data-trace]")) drawTrace(element, data.trace[element.dataset.trace]);
}

if (hasAddress) history.scrollRestoration = "manual";
document.body.dataset.drawn = "yes";
drawOverview();
listen();
comeBack();
