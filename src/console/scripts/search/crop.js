// A picture on which a box can be drawn, with the pointer or the arrow keys.

import { el, pointerIn } from "../dom.js";

/** @typedef {import("../api.js").Box} Crop */

const [LEAST, STEP] = [0.04, 0.05];
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

/** @param {number} value */
const tidy = (value) => Math.round(Math.min(1, Math.max(0, value)) * 1000) / 1000;

/** @param {Crop} crop */
const usable = ([left, top, right, bottom]) => right - left >= LEAST && bottom - top >= LEAST;

/** @param {HTMLImageElement} image @param {(crop: Crop | undefined) => void} onchange */
export function cropper(image, onchange) {
  const box = el("div", { className: "crop-box", hidden: true });
  const ariaLabel = "Crop. Arrow keys move the box, Shift with them resizes it, and Escape removes it.";
  const element = el("div", { className: "cropper", tabIndex: 0, role: "application", ariaLabel }, image, box);
  /** @type {Crop | undefined} */
  let crop;
  /** @type {[number, number] | undefined} */
  let anchor;

  /** @param {Crop} [next] */
  function set(next) {
    crop = next && [tidy(next[0]), tidy(next[1]), tidy(next[2]), tidy(next[3])];
    box.hidden = !crop;
    if (crop)
      box.style.inset = [crop[1], 1 - crop[2], 1 - crop[3], crop[0]].map((share) => `${100 * share}%`).join(" ");
  }

  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    anchor = pointerIn(event, element);
    set();
  };
  element.onpointermove = (event) => {
    if (!anchor) return;
    const [[x0, y0], [x1, y1]] = [anchor, pointerIn(event, element)];
    set([Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)]);
  };
  element.onlostpointercapture = () => {
    anchor = undefined;
    if (crop && !usable(crop)) set();
    onchange(crop);
  };
  element.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow && event.key !== "Escape") return;
    event.preventDefault();
    if (arrow && crop) {
      const [left, top, right, bottom] = crop;
      const [x, y] = [Math.min(Math.max(arrow[0], -left), 1 - right), Math.min(Math.max(arrow[1], -top), 1 - bottom)];
      /** @type {Crop} */
      const next = event.shiftKey
        ? [left, top, right + arrow[0], bottom + arrow[1]]
        : [left + x, top + y, right + x, bottom + y];
      if (usable(next)) set(next);
    } else {
      set(arrow && [0.25, 0.25, 0.75, 0.75]);
    }
    onchange(crop);
  };
  return element;
}
