// A grid of items, with a switch between their pictures and their descriptors.

import { segments } from "../controls.js";
import { Grid } from "../grid.js";
import { tile } from "../tile.js";

/** @param {import("../collection.js").Collection} collection @param {AbortSignal} life */
export function gallery(collection, life) {
  let asDescriptors = false;
  const grid = new Grid((item) => tile(collection, item, asDescriptors), life);
  const { element } = segments("Show", ["Pictures", collection.colors ? "Signatures" : "Descriptors"], (choice) => {
    asDescriptors = choice !== "Pictures";
    grid.show(grid.items);
  });
  // A search key may not read descriptors.
  element.hidden = !collection.pictures || !collection.info;
  return { grid, toggle: element };
}
