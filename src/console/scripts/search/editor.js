// What the editors have in common.

import { el } from "../dom.js";

/**
 * @typedef {import("../api.js").Query & {title: string, picture?: Blob}} TitledQuery The picture is for showing.
 * @typedef {{aspect?: string, orientations?: string}} Framing
 * @typedef {object} Editor One way to make a query.
 * @property {HTMLElement} element
 * @property {() => boolean} isEmpty
 * @property {(framing: Framing) => Promise<TitledQuery>} query Without the options that every query has.
 * @property {() => void} clear
 */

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
