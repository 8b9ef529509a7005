// Volume over time, and the traces of the fit. They are laid out in shares of their box, so they fit any width.
const MOST_TICKS = 8;
const MOST_IN_TIP = 5;
// A trace's axis spans at least this share of its value, or the noise of a settled fit would look like a slope.
const LEAST_SPAN = 0.05;

// The least of 1, 2, 5, 10, 20, 50... that is at least `value`.
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= value);
}

function line(values, low = 0, high = Math.max(...values)) {
  const span = high - low || 1;
  const points = values.map((value, at) => `${at},${(100 - (100 * (value - low)) / span).toFixed(1)}`).join(" ");
  const box = { viewBox: `0 0 ${Math.max(values.length - 1, 1)} 100`, preserveAspectRatio: "none", "aria-hidden": true };
  return h("svg.line", box, h("polyline", { points }));
}

function periodTicks() {
  const step = Math.ceil(data.periods.length / MOST_TICKS);
  const ticked = data.ticks.map((name, at) => ({ name, at })).filter(({ at }) => at % step === 0 && at + step / 2 <= data.periods.length);
  const place = ({ at }) => ({ style: `left:${share(at + 0.5, data.periods.length)}` });
  return h("div.ticks", { "aria-hidden": true }, h("div", {}, ticked.map((tick) => h("span", place(tick), tick.name))));
}

// Stacked bars. Each of `series` has a label, a colour and counts; `spikes` name a topic and a period.
function volumeChart(series, spikes) {
  const totals = data.periods.map((_, at) => sum(series.map((one) => one.counts[at])));
  const step = roundStep(Math.max(...totals) / 4);
  const nSteps = Math.max(1, Math.ceil(Math.max(...totals) / step));
  const columns = data.periods.map((period, at) => {
    const parts = series.filter((one) => one.counts[at]);
    const spiking = spikes.filter((spike) => spike.at === at).slice(0, MOST_IN_TIP);
    const largest = series.length > 1 ? parts.toSorted((a, b) => b.counts[at] - a.counts[at]).slice(0, MOST_IN_TIP) : [];
    const tip = [
      `${period}: ${counted(totals[at], "text")}`,
      ...largest.map((one) => `${number(one.counts[at])}  ${one.label}`),
      ...spiking.map(({ topic }) => `Spike: ${topic.label}`),
    ].join("\n");
    const bars = parts.map((one) => h(`i.${one.colour}`, { style: `height:${share(one.counts[at], nSteps * step)}` }));
    return h("div.column", { role: "img", "aria-label": tip, "data-tip": tip }, bars, spiking.length && h("b.peak", {}));
  });
  const rules = Array.from({ length: nSteps + 1 }, (_, at) => h("span", { style: `bottom:${share(at, nSteps)}` }, number(at * step)));
  const plot = h("div.plot", { role: "group", "aria-label": `Texts per ${data.unit}` }, columns);
  return h("div.volume", {}, h("div.rules", { "aria-hidden": true }, rules), withArrowKeys(plot), periodTicks());
}

const spikesOf = (topic) => (topic.isCluster ? topic.spikes.map((at) => ({ topic, at })) : topic.children.flatMap(spikesOf));

// Several rows of counts as one series, or as none if there are no rows.
function pooled(label, colour, rows) {
  return rows.length ? [{ label, colour, counts: data.periods.map((_, at) => sum(rows.map((counts) => counts[at]))) }] : [];
}

const weakSeries = (some) => pooled("Weak fits", "faint", some.map((topic) => topic.weakCounts).filter(Boolean));

// The topics that have a colour of their own, all the rest as one, and the weak fits of all.
function broadSeries() {
  const timed = roots.filter((topic) => topic.counts);
  const rest = timed.filter((topic) => topic.colour === "grey").map((topic) => topic.counts);
  return [...timed.filter((topic) => topic.colour !== "grey"), ...pooled("Other topics", "grey", rest), ...weakSeries(timed)];
}

function drawTrace(element, values) {
  const { firstSampled, sweeps } = data.trace;
  const band = h("i.band", { style: `left:${share(firstSampled, values.length - 1)}` });
  const ends = [values[0], values.at(-1)].map((value, at) => `Sweep ${number(sweeps[at])}${element.dataset.unit ? `: ${number(value)}` : ""}`);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max(0, LEAST_SPAN * Math.abs(most) - (most - least)) / 2;
  const drawn = element.dataset.unit ? line(values) : line(values, least - margin, most + margin);
  element.append(h("div.trace", {}, band, drawn), h("p.ends", {}, ends.map((end) => h("span", {}, end))));
}
