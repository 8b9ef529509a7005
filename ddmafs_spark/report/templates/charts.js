"use strict";
let data, clusters;
const styleOf = (element, name) => getComputedStyle(element).getPropertyValue(name).trim();
const shade = (name) => styleOf(document.body, `--${name}`);
const colourOf = (theme) => styleOf(document.querySelector(`.legend .t${theme}`), "--theme");
const sizeOf = (cluster) => cluster.n_short + cluster.n_long;
// Plotly reads tags and entities in any text that it is given.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const described = (cluster) =>
  `<b>${literal(cluster.label)}</b><br>${cluster.n_short.toLocaleString("en")} short` +
  (cluster.n_long ? `, ${cluster.n_long.toLocaleString("en")} long` : "");

function unpack(id) {
  const packed = Uint8Array.from(atob(byId(id).textContent), (character) => character.charCodeAt(0));
  return new Response(new Response(packed).body.pipeThrough(new DecompressionStream("gzip")));
}

function draw(element, traces, { xaxis, yaxis, ...layout } = {}) {
  const axis = { gridcolor: shade("line"), zeroline: false, automargin: true };
  const whole = {
    font: { family: styleOf(document.body, "font-family"), size: 12, color: shade("soft") },
    hoverlabel: { bgcolor: shade("page"), bordercolor: shade("line"), font: { color: shade("ink") }, namelength: -1 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { l: 0, r: 0, t: 4, b: 4 },
    showlegend: false,
    hovermode: "closest",
    // On a touch screen, dragging must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: { ...axis, showgrid: false, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...layout,
  };
  return Plotly.newPlot(element, traces, whole, { displayModeBar: false, responsive: true, typesetMath: false });
}

async function drawThemes() {
  const themeNode = (theme) => ({
    id: `t${theme.theme}`,
    parent: theme.parent === null ? "all" : `t${theme.parent}`,
    label: `<b>${literal(theme.label)}</b>`,
    hover: literal(theme.label),
    value: 0,
    colour: colourOf(theme.parent ?? theme.theme),
  });
  const clusterNode = (cluster) => ({
    id: `c${cluster.cluster}`,
    parent: `t${cluster.theme}`,
    label: literal(cluster.label).replaceAll(", ", "<br>"),
    hover: described(cluster),
    value: sizeOf(cluster),
    colour: "rgba(255,255,255,0.72)",
  });
  const root = { id: "all", parent: "", label: "All themes", hover: "", value: 0, colour: shade("wash") };
  const nodes = [root, ...data.themes.map(themeNode), ...data.clusters.map(clusterNode)];
  const column = (name) => nodes.map((node) => node[name]);
  const trace = {
    type: "treemap",
    ids: column("id"),
    parents: column("parent"),
    labels: column("label"),
    values: column("value"),
    hovertext: column("hover"),
    hoverinfo: "text",
    marker: { colors: column("colour"), line: { width: 1, color: shade("page") }, pad: { t: 24, l: 3, r: 3, b: 3 } },
    textfont: { size: 13, color: nodes.map(({ id }) => ({ a: shade("soft"), t: "#fff", c: "#1b2330" })[id[0]]) },
    // With very many clusters, they show once a theme is opened.
    maxdepth: data.clusters.length > 300 ? 3 : -1,
    tiling: { pad: 1 },
    pathbar: { visible: false },
  };
  const chart = await draw(byId("theme-chart"), [trace]);
  chart.on("plotly_treemapclick", ({ points: [{ id }] }) => {
    if (id[0] === "c") reveal(id);
    return id[0] !== "c";
  });
}

// Captions go to the largest clusters first, and only where they cover no other caption.
function captions(mapped, element, [left, right], [bottom, top]) {
  const taken = [];
  return mapped.map(({ label, at }) => {
    const caption = label.split(", ").slice(0, mapped.length > 40 ? 1 : 2).join(", ").slice(0, 28);
    const x = ((at[0] - left) / (right - left)) * element.clientWidth;
    const y = ((at[1] - bottom) / (top - bottom)) * element.clientHeight;
    const reach = 3.4 * caption.length + 3;
    const clashes = (other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < 15;
    if (x < reach || x + reach > element.clientWidth || taken.some(clashes)) return "";
    taken.push({ x, y, reach });
    return literal(caption);
  });
}

async function drawMap() {
  const element = byId("map-chart");
  const mapped = data.clusters.filter((cluster) => cluster.at);
  const links = mapped.flatMap((cluster) => {
    const other = clusters.get(cluster.related[0]);
    return other?.at ? [cluster.at, other.at, [null, null]] : [];
  });
  const coordinates = (points) => ({ x: points.map((point) => point[0]), y: points.map((point) => point[1]) });
  const places = coordinates(mapped.map((cluster) => cluster.at));
  const margin = element.clientWidth < 600 ? 0.22 : 0.1;
  const rangeOf = (values) => [Math.min(...values) - margin, Math.max(...values) + margin];
  const [across, up] = [rangeOf(places.x), rangeOf(places.y)];
  const total = mapped.reduce((sum, cluster) => sum + sizeOf(cluster), 1);
  const inked = 0.09 * element.clientWidth * element.clientHeight;
  const diameter = (cluster) => 6 + Math.sqrt((inked * sizeOf(cluster)) / Math.max(total, 8 * sizeOf(mapped[0])));
  const lines = { ...coordinates(links), mode: "lines", line: { color: shade("line"), width: 1.5 }, hoverinfo: "skip" };
  const bubbles = {
    ...places,
    mode: "markers+text",
    text: captions(mapped, element, across, up),
    textfont: { color: shade("ink") },
    hovertext: mapped.map(described),
    hoverinfo: "text",
    marker: { size: mapped.map(diameter), color: mapped.map((cluster) => colourOf(cluster.broad)), opacity: 0.55 },
  };
  const chart = await draw(element, [lines, bubbles], {
    xaxis: { visible: false, range: across },
    yaxis: { visible: false, range: up },
  });
  chart.on("plotly_click", ({ points: [point] }) => reveal(`c${mapped[point.pointIndex].cluster}`));
  chart.on("plotly_relayout", () => {
    const text = captions(mapped, element, chart.layout.xaxis.range, chart.layout.yaxis.range);
    Plotly.restyle(chart, { text: [text] }, [1]);
  });
}

function bars(counts, colour, more) {
  return { type: "bar", x: data.periods, y: counts, marker: { color: colour, line: { width: 0 } }, ...more };
}

// The largest spikes are named above their bars, as far as there is room.
function spikeNames(themes, width) {
  const last = Math.max(data.periods.length - 1, 1);
  const named = [];
  for (const spike of data.spikes) {
    if (named.every(({ at }) => (Math.abs(at - spike.at) / last) * width > 240)) named.push(spike);
  }
  return named.map(({ at, label }) => ({
    x: data.periods[at],
    y: themes.reduce((sum, theme) => sum + theme.counts[at], 0),
    text: literal(label.slice(0, 32)),
    xanchor: ["left", "center", "center", "right"][Math.round((3 * at) / last)],
    yanchor: "bottom",
    showarrow: false,
    font: { color: shade("alert") },
  }));
}

function drawTime() {
  const element = byId("time-chart");
  const themes = data.themes.filter((theme) => theme.counts);
  const traces = themes.map(({ theme, label, counts }) => bars(counts, colourOf(theme), { name: literal(label) }));
  const legend = { orientation: "h", yref: "container", y: 0, yanchor: "bottom", traceorder: "normal" };
  element.style.height = `${320 + (element.clientWidth < 600 ? 20 : 7) * themes.length}px`;
  const annotations = spikeNames(themes, element.clientWidth);
  const xaxis = { type: "date" };
  return draw(element, traces, { barmode: "stack", bargap: 0.1, showlegend: true, legend, annotations, xaxis });
}

function drawCluster(row) {
  const { counts, spikes, broad } = clusters.get(Number(row.dataset.id));
  if (!counts || row.querySelector(".chart")) return;
  const element = Object.assign(document.createElement("div"), { className: "chart low" });
  const title = Object.assign(document.createElement("h3"), { textContent: `Texts per ${data.unit}` });
  row.querySelector(".body").append(title, element);
  const marks = {
    x: spikes.map((at) => data.periods[at]),
    y: spikes.map((at) => counts[at]),
    mode: "markers",
    marker: { symbol: "diamond", size: 9, color: shade("alert") },
    name: "spike",
  };
  draw(element, [bars(counts, colourOf(broad), { name: "texts" }), marks], { xaxis: { type: "date" } });
}

function drawTrace(element, names) {
  if (!element) return null;
  const { iteration, phase } = data.trace;
  const traces = Object.entries(names).map(([column, name], index) => ({
    x: iteration,
    y: data.trace[column],
    name,
    mode: iteration.length > 1 ? "lines" : "markers",
    line: { color: shade(index ? "alert" : "accent"), width: 1.8 },
  }));
  const sampled = iteration.filter((_, at) => phase[at] === "sample");
  const band = { type: "rect", yref: "paper", x0: sampled[0], x1: sampled.at(-1), y0: 0, y1: 1, layer: "below" };
  return draw(element, traces, {
    shapes: sampled.length ? [{ ...band, fillcolor: shade("accent"), opacity: 0.1, line: { width: 0 } }] : [],
    showlegend: traces.length > 1,
    legend: { x: 1, xanchor: "right", y: 1 },
    xaxis: { title: { text: "sweep", standoff: 4 } },
  });
}

async function drawAll() {
  data = await unpack("data").json();
  clusters = new Map(data.clusters.map((cluster) => [cluster.cluster, cluster]));
  document.head.append(Object.assign(document.createElement("script"), { text: await unpack("plotly").text() }));
  byId("list").addEventListener("toggle", ({ target }) => target.open && drawCluster(target), true);
  document.querySelectorAll("#list > [open]").forEach(drawCluster);
  await drawThemes();
  await drawMap();
  if (data.periods.length) await drawTime();
  await drawTrace(byId("likelihood-chart"), { log_likelihood: "log likelihood" });
  await drawTrace(byId("count-chart"), { k_short: "of short texts", ...(data.hasLong && { k_long: "of long documents" }) });
  await drawTrace(byId("word-chart"), { n_discriminative: "words" });
  document.body.dataset.drawn = "yes";
}

drawAll();
