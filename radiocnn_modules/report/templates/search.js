"use strict";
const { columns, values, antennas, channels, traces } = JSON.parse(document.getElementById("data").textContent);
const list = document.getElementById("list");
const body = list.querySelector("tbody");
const PLOT = { width: 540, height: 165, left: 62, right: 12, top: 24, bottom: 34 };
const LEVELS = 127;
let current = null;

function add(parent, tag, attributes = {}, text = "") {
  const child = document.createElementNS(tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return parent.appendChild(child);
}

function cellText({ name, digits }, index) {
  const value = values[name][index];
  if (value === null) return "–";
  if (name === "utc") return value.slice(0, 19).replace("T", " ");
  if (digits === null) return value;
  const guessed = name === "false_alarm_probability" && values.extrapolated[index];
  if (digits === "exponent") return (guessed ? "≈ " : "") + value.toExponential(1);
  const text = value.toFixed(digits);
  return name === "opening_angle" && values.guided[index] ? `(${text})` : text;
}

function sortBy(name, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keys = name === "run" || name === "event" ? values[name].map(BigInt) : values[name];
  const compare = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
  const rows = [...body.rows].sort((a, b) => compare(keys[a.dataset.index], keys[b.dataset.index]));
  body.replaceChildren(...rows);
  list.scrollTop = 0;
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Int8Array(await new Response(stream).arrayBuffer());
}

function roundStep(most) {
  const decade = 10 ** Math.floor(Math.log10(most));
  return decade * ([5, 2].find((factor) => factor * decade <= most) ?? 1);
}

function verdict(antenna, index) {
  const of = (name) => values[`${name}_${antenna}`][index];
  if (of("fault") !== "none") return `set aside: ${of("fault").replace("_", " ")}`;
  if (of("score") !== null) return `score ${of("score").toFixed(2)}`;
  return of("snr") === null ? "" : `SNR ${of("snr").toFixed(0)}`;
}

function drawAxes(svg, x, y, end, peak) {
  const { width, height, left, right, top, bottom } = PLOT;
  let lines = `M${left},${top}H${width - right}V${height - bottom}H${left}Z`;
  for (let time = 0; time < end; time += roundStep(end / 4)) {
    lines += `M${x(time)},${height - bottom}v4`;
    add(svg, "text", { x: x(time), y: height - bottom + 16, "text-anchor": "middle" }, +time.toPrecision(6));
  }
  for (const voltage of [-roundStep(peak), 0, roundStep(peak)]) {
    lines += `M${left},${y(voltage)}h-4`;
    add(svg, "text", { x: left - 7, y: y(voltage) + 4, "text-anchor": "end" }, +voltage.toPrecision(3));
  }
  add(svg, "path", { d: lines });
  add(svg, "text", { x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, "Time (ns)");
  add(svg, "text", { transform: `translate(14,${y(0)}) rotate(-90)`, "text-anchor": "middle" }, "mV");
}

function drawEvent(index, steps) {
  const { width, height, left, right, top, bottom } = PLOT;
  const { peak_mv: peaks, start_ns: starts, step_ns: step } = traces[index];
  const perAntenna = channels[0].length;
  const length = steps.length / (2 * antennas.length * perAntenna);
  const end = Math.max(...starts.flat()) + length * step;
  const x = (time) => left + (time / end) * (width - left - right);
  const figure = document.getElementById("event");
  figure.replaceChildren();
  figure.style.setProperty("--channels", Math.min(perAntenna, 3));
  antennas.forEach((antenna, a) => channels[a].forEach((channel, c) => {
    const svg = add(figure, "svg", { viewBox: `0 0 ${width} ${height}` });
    if (channel < 0) return;
    const y = (voltage) => top + (0.5 - (0.47 * voltage) / peaks[a]) * (height - top - bottom);
    drawAxes(svg, x, y, end, peaks[a]);
    add(svg, "text", { x: left, y: top - 6 }, `Antenna ${antenna}, channel ${channel}`);
    if (c === 0) add(svg, "text", { x: width - right, y: top - 6, "text-anchor": "end" }, verdict(antenna, index));
    ["measured", "clean"].forEach((kind, k) => {
      const first = ((k * antennas.length + a) * perAntenna + c) * length;
      const point = (level, i) => `${x(starts[a][c] + i * step).toFixed(1)},${y((level / LEVELS) * peaks[a]).toFixed(1)}`;
      add(svg, "polyline", { class: kind, points: Array.from(steps.subarray(first, first + length), point).join(" ") });
    });
  }));
  const method = values.method[index];
  document.getElementById("event-caption").textContent = `Run ${values.run[index]}, event ${values.event[index]} `
    + `(${method}): the input in blue, and the ${method === "snr" ? "filtered" : "denoised"} traces in red.`;
}

async function show(row) {
  current?.removeAttribute("aria-current");
  current = row;
  row.setAttribute("aria-current", "true");
  const steps = await unpack(traces[row.dataset.index].data);
  if (row === current) drawEvent(row.dataset.index, steps);
}

const headings = add(list.querySelector("thead"), "tr");
for (const { name, heading } of columns) {
  const cell = add(headings, "th", { scope: "col" });
  add(cell, "button", {}, heading).addEventListener("click", () => sortBy(name, cell));
}
traces.forEach((_, index) => {
  const row = add(body, "tr", { "data-index": index });
  for (const column of columns) add(row, "td", {}, cellText(column, index));
  row.addEventListener("click", () => show(row));
});
list.addEventListener("keydown", (event) => {
  const next = { ArrowDown: current.nextElementSibling, ArrowUp: current.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.scrollIntoView({ block: "nearest" });
  show(next);
});
show(body.rows[0]);
