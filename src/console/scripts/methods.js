// Compares the access methods that an analysis has timed, and applies one.

import { changeCollection } from "./api.js";
import { announceChange, descriptorNamed, settingsFor } from "./collection.js";
import { form, submitButton } from "./controls.js";
import { el, svg } from "./dom.js";
import { fileSize, rough, whole } from "./format.js";

/** @import { AnalysisRow, MethodCost } from "./api.js" */
/** @import { Collection } from "./collection.js" */

/** @type {Record<string, string>} */
const NAMES = {
  pivot_table: "Pivot table",
  m_tree: "M-tree",
  pm_tree: "PM-tree",
  gnat: "GNAT",
  d_index: "D-index",
  m_index: "M-index",
  d_file: "D-file",
};
const TITLES = ["Method", "Time of a search", "Distances", "Speed-up", "Build", "Size", "Setting"];

/** @param {number} milliseconds @param {number} slowest */
function drawBar(milliseconds, slowest) {
  const bar = svg("rect", { width: milliseconds / slowest, height: 1 });
  const figure = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, bar);
  return el("div", "bar-plot", figure, el("span", {}, `${rough(milliseconds)} ms`));
}

/** Quickest first. Nothing if the row has no methods.
 * @param {Collection} collection @param {string} using @param {AnalysisRow} row */
export function drawMethods(collection, using, { alpha, methods = {} }) {
  const ranked = Object.entries(methods).sort(([, a], [, b]) => a.search_ms - b.search_ms);
  if (ranked.length === 0) return null;
  const slowest = Math.max(...ranked.map(([, cost]) => cost.search_ms));
  const inUse = descriptorNamed(collection, using)?.info?.index.method;
  /** @param {[string, MethodCost]} entry @param {number} rank */
  const drawRow = ([method, cost], rank) => {
    const apply = async () => {
      await changeCollection(collection.name, settingsFor(using, { index: { method } }));
      announceChange();
    };
    const button = submitButton(`Use ${NAMES[method]}`, rank === 0 ? "primary" : "");
    const cells = [
      el("b", {}, NAMES[method], rank === 0 && el("span", "badge", "Quickest")),
      drawBar(cost.search_ms, slowest),
      whole(cost.distance_computations),
      `${rough(cost.speedup)}×`,
      `${rough(cost.build_ms)} ms`,
      fileSize(cost.bytes),
      method === inUse ? el("span", "badge in-use", "In use") : form("", apply, button),
    ];
    return el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
  };
  const table = el(
    "table",
    {},
    el("thead", {}, el("tr", {}, ...TITLES.map((title) => el("th", { scope: "col" }, title)))),
    el("tbody", {}, ...ranked.map(drawRow)),
  );
  const title = alpha === null ? "Access methods" : `Access methods at α ${alpha}`;
  return el("div", "card scrolls methods", el("h3", {}, title), table);
}
