// Search by colours and their shares.

import { button, iconButton } from "../controls.js";
import { el, fill } from "../dom.js";
import { swatches } from "./editor.js";

/** @param {string} using The descriptor that reads colours. @param {() => void} onchange
 * @returns {import("./editor.js").Editor} */
export function paletteEditor(using, onchange) {
  /** @type {Set<{color: HTMLInputElement, weight: HTMLInputElement}>} */
  const chosen = new Set();
  const [mix, rows] = [el("div", "mix"), el("div", "mix-rows")];
  const read = () => Array.from(chosen, ({ color, weight }) => ({ color: color.value, weight: weight.valueAsNumber }));

  function drawMix() {
    const parts = read().map(({ color, weight }) => {
      const part = el("div");
      Object.assign(part.style, { background: color, flexGrow: weight });
      return part;
    });
    fill(mix, ...parts, parts.length === 0 && el("span", "muted", "Pick one or more colours"));
  }

  function changed() {
    drawMix();
    onchange();
  }

  /** @param {string} value */
  function add(value) {
    const color = el("input", { type: "color", value, ariaLabel: "Colour" });
    const weight = el("input", { type: "range", min: "1", max: "10", value: "5", ariaLabel: "Share" });
    const entry = { color, weight };
    const remove = iconButton("close", "Remove this colour", () => {
      chosen.delete(entry);
      row.remove();
      changed();
    });
    const row = el("div", { className: "spread", oninput: drawMix, onchange }, color, weight, remove);
    chosen.add(entry);
    rows.append(row);
    changed();
    return color;
  }

  function clear() {
    chosen.clear();
    fill(rows);
    drawMix();
  }

  clear();
  const other = button("Another colour", () => add("#808080").click(), { kind: "quiet", icon: "add" });
  return {
    element: el("div", "editor", mix, swatches(add), rows, other),
    isEmpty: () => chosen.size === 0,
    query: async () => ({ title: "Pictures in these colours", fields: { palette: read(), using } }),
    clear,
  };
}
