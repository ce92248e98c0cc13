// The plots of an analysis.

import { el, svg } from "./dom.js";
import { rough } from "./format.js";
import { fit } from "./signature.js";

/** @typedef {{name: string, values: (number | null | undefined)[]}} Line */

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [300, 190, 44, 284, 10, 152];
const MOST_LABELS = 6;

/** Round values from 0 to at least `most`. @param {number} most */
function ticksTo(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * ([1, 2, 5].find((factor) => 4 * factor * power >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

/** Lines over α, which is on a logarithmic axis. Nothing if they have no values.
 * @param {string} title @param {string} hint @param {number[]} alphas Rising. @param {Line[]} lines */
export function plot(title, hint, alphas, lines) {
  const known = lines.flatMap(({ values }) => values.filter((value) => typeof value === "number"));
  if (known.length === 0) return null;
  const ticks = ticksTo(Math.max(...known) || 1);
  const [across, up] = [fit(alphas.map(Math.log)), fit(ticks)];
  const x = (/** @type {number} */ alpha) => LEFT + across(Math.log(alpha)) * (RIGHT - LEFT);
  const y = (/** @type {number} */ value) => BOTTOM - up(value) * (BOTTOM - TOP);
  const rules = ticks.flatMap((tick) => [
    svg("path", { class: "rule", d: `M${LEFT} ${y(tick)}H${RIGHT}` }),
    svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, rough(tick)),
  ]);
  const labels = alphas
    .filter((_, index) => index % Math.ceil(alphas.length / MOST_LABELS) === 0)
    .map((alpha) => svg("text", { x: x(alpha), y: BOTTOM + 18, "text-anchor": "middle" }, rough(alpha)));
  const drawn = lines.map(({ name, values }, line) => {
    const points = alphas.flatMap((alpha, index) => {
      const value = values[index];
      return typeof value === "number"
        ? [{ cx: x(alpha), cy: y(value), tip: `${name} at α ${alpha}: ${rough(value)}` }]
        : [];
    });
    const dots = points.map(({ cx, cy, tip }) => svg("circle", { cx, cy, r: 3.5 }, svg("title", {}, tip)));
    const path = svg("polyline", { points: points.map(({ cx, cy }) => `${cx},${cy}`).join(" ") });
    return svg("g", { class: `line-${line}` }, path, ...dots);
  });
  const axis = svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 3, "text-anchor": "middle" }, "α");
  const legend = lines.length > 1 ? lines.map(({ name }, line) => el("span", `legend line-${line}`, name)) : [];
  return el(
    "figure",
    "card plot",
    el("figcaption", {}, el("h3", {}, title), el("p", "muted", hint)),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
      ...rules,
      ...labels,
      axis,
      ...drawn,
    ),
    el("div", {}, ...legend),
  );
}

/** @param {{bin_width: number, counts: number[]}} histogram */
export function drawHistogram({ bin_width, counts }) {
  const most = Math.max(...counts, 1);
  const bars = counts.map((count, bin) => `M${bin} 1v${-count / most}h.85V1z`);
  const end = rough(bin_width * counts.length);
  const box = { viewBox: `0 0 ${counts.length} 1`, preserveAspectRatio: "none" };
  const figure = svg(
    "svg",
    { ...box, role: "img", "aria-label": `Distances from 0 to ${end}` },
    svg("path", { d: bars.join("") }),
  );
  return el("div", "histogram", figure, el("span", {}, "0"), el("span", {}, end));
}
