// Dropping files anywhere on the page.

import { el, fill } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {{icon: import("./icons.js").IconName, label: string, take: (transfer: DataTransfer) => void}} Zone */

/** @param {() => Zone[]} offered What a drop could do now. */
export function dropZones(offered) {
  const overlay = el("div", { className: "drop-zones", hidden: true });
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");

  /** @param {Zone} zone */
  function draw(zone) {
    const element = el("div", "drop-zone", icon(zone.icon), zone.label);
    element.ondragenter = () => element.classList.add("over");
    element.ondragleave = () => element.classList.remove("over");
    element.ondrop = (event) => event.dataTransfer && zone.take(event.dataTransfer);
    return element;
  }

  addEventListener("dragenter", (event) => {
    if (!hasFiles(event) || !overlay.hidden) return;
    fill(overlay, ...offered().map(draw));
    overlay.hidden = overlay.childElementCount === 0;
  });
  addEventListener("dragleave", (event) => {
    // Safari never names the element that is entered, so ask whether any still is.
    if (overlay.contains(/** @type {Node} */ (event.target)) && !overlay.querySelector(".over")) overlay.hidden = true;
  });
  // Otherwise the browser would leave the console to show the file.
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (hasFiles(event)) event.preventDefault();
    overlay.hidden = true;
  });
  return overlay;
}
