// Draws a signature as a circle for each centroid: at its position, in its colour, and with an area that is its weight.

import { svg } from "./dom.js";
import { counted } from "./format.js";

export const [WIDTH, HEIGHT] = [160, 120];
const MARGIN = 10;
const MOST_CIRCLES = 400;
/** The share of the figure that the circles would cover if none overlapped. */
const COVER = 0.6;

/** @param {number[]} centroid L*a*b* ÷ 100 first. */
function color([lightness = 0, a = 0, b = 0]) {
  const linear = (/** @type {number} */ f) => (f > 6 / 29 ? f ** 3 : (f - 4 / 29) * (108 / 841));
  const f = (lightness + 0.16) / 1.16;
  // CSS has lab(), but its white is D50.
  return `color(xyz-d65 ${0.9505 * linear(f + a / 5)} ${linear(f)} ${1.089 * linear(f - b / 2)})`;
}

/** Whether this reads as L, a, b, x, y, contrast and coarseness. @param {number[]} centroid */
const isPictorial = (centroid) =>
  centroid.length === 7 &&
  centroid.slice(0, 3).every((value) => Math.abs(value) <= 1.5) &&
  centroid.slice(3, 5).every((value) => value >= 0 && value <= 1);

/** Maps the range of these values to 0..1. @param {number[]} values @returns {(value: number) => number} */
export function fit(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return (value) => (high > low ? (value - low) / (high - low) : 0.5);
}

/** Other signatures are placed by their first two axes. @param {import("./api.js").Signature} signature */
export function drawSignature({ weights, centroids }) {
  const pictorial = centroids.every(isPictorial);
  const total = weights.reduce((a, b) => a + b);
  /** @param {number} axis @param {number} length @returns {(centroid: number[]) => number} */
  const along = (axis, length) => {
    const fitted = fit(centroids.map((centroid) => centroid[axis] ?? 0));
    const share = (/** @type {number[]} */ centroid) =>
      pictorial ? (centroid[3 + axis] ?? 0) : 0.15 + 0.7 * fitted(centroid[axis] ?? 0);
    return (centroid) => MARGIN + share(centroid) * (length - 2 * MARGIN);
  };
  const [x, y] = [along(0, WIDTH), along(1, HEIGHT)];
  const area = WIDTH * HEIGHT * (pictorial ? COVER : COVER / 4);
  const circles = centroids
    .map((centroid, index) => ({ centroid, weight: (weights[index] ?? 0) / total }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, MOST_CIRCLES)
    .map(({ centroid, weight }) =>
      svg("circle", {
        cx: x(centroid),
        cy: y(centroid),
        r: Math.sqrt((weight * area) / Math.PI),
        fill: pictorial ? color(centroid) : "currentColor",
        "fill-opacity": pictorial ? 0.94 : 0.5,
      }),
    );
  const label = `Signature of ${counted(weights.length, "centroid")}`;
  return svg(
    "svg",
    { class: "figure signature", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    ...circles,
  );
}
