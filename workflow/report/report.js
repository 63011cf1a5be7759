// Shows a point's evidence, filters the claims, and folds the contents. Text never becomes markup.
"use strict";
const { runs, traces, groups } = JSON.parse(document.getElementById("evidence").textContent);
const dialog = document.querySelector("dialog");
const SIGNS = { about: "≈ ", "at most": "≤ ", "at least": "≥ " };

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

const link = (text, href) => Object.assign(make("a", text), { href });
const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");
const format = (number) => number.toLocaleString("en", { maximumSignificantDigits: 5 });
const name = (point) => [...new Set([point.panel, point.series, point.x])].filter((part) => part !== undefined).join(", ");

function spell(point) {
  const unit = point.unit ?? "";
  if (point.form === "text") return point.text;
  if (point.form === "missing") return "No number exists.";
  if (point.form === "range") return `${format(point.low)} to ${format(point.high)} ${unit}`;
  const value = point.value ?? point.high ?? point.low;
  if (value === undefined) return "No number exists.";
  const ends = point.value !== undefined && point.low !== undefined && point.high !== undefined;
  const interval = ends ? ` (${point.interval ?? "interval"}: ${format(point.low)} to ${format(point.high)})` : "";
  return `${SIGNS[point.form] ?? ""}${format(value)} ${unit}${interval}`;
}

// A row for each pair. The two runs of a pair have the same folder, but for the side at its end.
function tabulatePairs(point) {
  const pairs = new Map();
  for (const [run, side, number, value] of traces[point.trace]) {
    const folder = runs[run];
    const key = folder.replace(/-(baseline|target)$/, "");
    if (!pairs.has(key)) pairs.set(key, { number, cells: [make("td"), make("td")] });
    const [, , , experiment, , run_name] = folder.split("/");
    const measured = value === null ? "" : `${format(value)} ${point.run_unit} · `;
    const files = [link("manifest and output", `runs/${encodePath(experiment)}.html#${run_name}`)];
    pairs.get(key).cells[side].append(make("div", measured, ...files));
  }
  const sides = [0, 1].filter((side) => traces[point.trace].some((row) => row[1] === side));
  const head = make("tr", make("th", "Pair"), ...sides.map((side) => make("th", side ? "Target" : "Baseline")));
  const rows = [...pairs.values()].map(({ number, cells }) => make("tr", make("td", `${number}`), ...sides.map((side) => cells[side])));
  return make("table", head, ...rows);
}

function explain(group, point) {
  const about = [`Origin: ${point.origin}`, point.source, point.hardware, point.setting, point.n && `n = ${point.n}`];
  const parts = [make("h3", name(point)), make("p", make("b", spell(point))), make("p", `${about.filter(Boolean).join("; ")}.`)];
  if (point.formula) parts.push(make("p", "Formula: ", make("code", point.formula)));
  else if (point.origin === "derived") parts.push(make("p", "Formula: see ", link("its notebook", group.notebook), "."));
  for (const file of point.file?.split(" ") ?? []) {
    parts.push(make("p", "The authors' file: ", group.repository ? link(file, group.repository + encodePath(file)) : file));
  }
  if (point.section) {
    parts.push(make("p", `From section ${point.section} of the paper, as transcribed in `, make("code", `data/published/${group.paper}/printed.csv`), "."));
  }
  if (traces[point.trace].length) parts.push(tabulatePairs(point));
  else if (point.origin === "measured") parts.push(make("p", "Each run's manifest records this under ", make("code", "host"), "."));
  return make("section", ...parts);
}

function show(group, points) {
  dialog.querySelector("h2").textContent = group.title;
  dialog.lastElementChild.replaceChildren(...points.map((point) => explain(group, point)));
  dialog.showModal();
  dialog.scrollTop = 0;
}

for (const holder of document.querySelectorAll("[data-evidence]")) {
  const group = groups[holder.dataset.evidence];
  for (const button of holder.querySelectorAll("button")) {
    button.onclick = () => show(group, button.value ? [group.points[button.value]] : group.points);
  }
  // The spots are for a pointer. By keyboard, the figure's button leads to the same evidence.
  for (const point of group.points.filter((one) => one.spot)) {
    const spot = Object.assign(make("span"), { className: `spot ${point.origin}`, title: `${name(point)}: ${spell(point)}` });
    Object.assign(spot.style, { left: `${point.spot[0]}%`, top: `${point.spot[1]}%` });
    // Points that lie on one another are shown together.
    const isNear = (other) => other.spot && Math.hypot(other.spot[0] - point.spot[0], other.spot[1] - point.spot[1]) < 1;
    spot.onclick = () => show(group, [point, ...group.points.filter((other) => other !== point && isNear(other))]);
    holder.querySelector(".picture").append(spot);
  }
}
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

function filterClaims(verdict) {
  document.querySelector(`#claims input[value="${verdict}"]`).checked = true;
  for (const row of document.querySelectorAll("#claims [data-verdict]")) row.hidden = verdict !== "" && row.dataset.verdict !== verdict;
  for (const paper of document.querySelectorAll("#claims .of-paper")) paper.hidden = !paper.querySelector("[data-verdict]:not([hidden])");
}
document.querySelector("#claims fieldset").onchange = (event) => filterClaims(event.target.value);
// After Back, the browser restores the chosen button and not the rows.
addEventListener("pageshow", () => setTimeout(() => filterClaims(document.querySelector("#claims input:checked").value)));
for (const [anchor, verdict] of [["#differences", "differs"], ["#claims", ""]]) {
  for (const one of document.querySelectorAll(`a[href="${anchor}"]`)) one.addEventListener("click", () => filterClaims(verdict));
}

const contents = document.querySelector("nav details");
const isWide = matchMedia("(min-width: 1100px)");
(isWide.onchange = () => (contents.open = isWide.matches))();
contents.lastElementChild.addEventListener("click", () => (contents.open = isWide.matches));
