// A small picture of any descriptor.

import { el, svg } from "./dom.js";
import { drawSignature, fit, HEIGHT, WIDTH } from "./signature.js";

/** @import { Descriptor, Tree } from "./api.js" */

const MARGIN = 14;
const MOST_POINTS = 200;
const MOST_CHANNELS = 4;
const MOST_CHARACTERS = 160;

/** @param {Descriptor} descriptor */
export function drawDescriptor({ signature, vector, series, text, set, tree, keypoints }) {
  if (keypoints) return el("div", "figure words", "Keypoints");
  if (signature) return drawSignature(signature);
  if (vector) return drawVector(vector);
  if (series) return drawSeries(series.map((step) => [step].flat()));
  const words = text ?? (set ? `{${set.join(", ")}}` : tree && outline(tree));
  return el("div", "figure words", el("span", {}, (words ?? "").slice(0, MOST_CHARACTERS)));
}

/** @param {Tree} tree @returns {string} */
const outline = ({ label, children }) => (children?.length ? `${label}(${children.map(outline).join(", ")})` : label);

/** @template T @param {T[]} values */
const thinned = (values) => values.filter((_, index) => index % Math.ceil(values.length / MOST_POINTS) === 0);

/** @param {number} share */
const across = (share) => MARGIN + share * (WIDTH - 2 * MARGIN);

/** @param {number} share */
const up = (share) => HEIGHT - MARGIN - share * (HEIGHT - 2 * MARGIN);

/** @param {string} label @param {SVGElement[]} paths */
const frame = (label, ...paths) =>
  svg("svg", { class: "figure curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, ...paths);

/** @param {number[]} vector */
function drawVector(vector) {
  const values = thinned(vector);
  const y = fit([0, ...values]);
  const bars = values.map((value, index) => `M${across((index + 0.5) / values.length)} ${up(y(0))}V${up(y(value))}`);
  const width = (0.7 * (WIDTH - 2 * MARGIN)) / values.length;
  return frame(`Vector of ${vector.length}`, svg("path", { d: bars.join(""), "stroke-width": width }));
}

/** @param {number[][]} series */
function drawSeries(series) {
  const steps = thinned(series).map((step) => step.slice(0, MOST_CHANNELS));
  const y = fit(steps.flat());
  const lines = (steps[0] ?? []).map((_, channel) => {
    const points = steps.map(
      (step, index) => `${across(index / (steps.length - 1 || 1))} ${up(y(step[channel] ?? 0))}`,
    );
    return svg("path", { d: `M${points.join("L")}`, "stroke-width": 1.5, opacity: 1 / (1 + channel) });
  });
  return frame(`Series of ${series.length}`, ...lines);
}
