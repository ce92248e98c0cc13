// What the editors have in common.

import { el } from "../dom.js";

/**
 * @typedef {import("../api.js").Query & {title: string}} TitledQuery
 * @typedef {{common: import("../api.js").Fields, aspect?: string, orientations?: string}} Options
 * @typedef {object} Editor One way to make a query.
 * @property {HTMLElement} element
 * @property {() => boolean} isEmpty
 * @property {(options: Options) => Promise<TitledQuery>} query
 * @property {() => void} clear
 */

/** Where the pointer is, as fractions of an element. @param {PointerEvent} event @param {Element} element
 * @returns {[number, number]} */
export function pointerIn(event, element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height];
}

/** @type {Record<string, string>} */
const COLORS = {
  Red: "#d93636",
  Orange: "#f58a3c",
  Yellow: "#f7d44c",
  Sand: "#e6c48f",
  Brown: "#7d4e2d",
  "Light green": "#9ccb7a",
  Green: "#2f7d4f",
  Turquoise: "#35bfc4",
  "Light blue": "#9ccdf0",
  Blue: "#2277c9",
  Navy: "#14214f",
  Purple: "#6e3585",
  Pink: "#ea6a93",
  White: "#ffffff",
  Grey: "#8b8f98",
  Black: "#111111",
};

/** @param {(color: string) => void} onpick */
export function swatches(onpick) {
  const buttons = Object.entries(COLORS).map(([name, color]) => {
    const swatch = el("button", { type: "button", title: name, ariaLabel: name, onclick: () => onpick(color) });
    swatch.style.background = color;
    return swatch;
  });
  return el("div", { className: "swatches", role: "group", ariaLabel: "Colours" }, ...buttons);
}
