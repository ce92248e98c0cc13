// A grid of items, with a switch between their pictures and their descriptors.

import { DEFAULT } from "../collection.js";
import { segments } from "../controls.js";
import { showDetails } from "../details.js";
import { Grid } from "../grid.js";
import { tile } from "../tile.js";

/** @param {import("../collection.js").Collection} collection @param {AbortSignal} life
 * @param {(element: HTMLElement, item: import("../api.js").Item) => void} [adorn] Adds to each tile. */
export function gallery(collection, life, adorn) {
  let asDescriptors = false;
  const grid = new Grid((item) => {
    const element = tile(collection, item, asDescriptors, () => showDetails(collection, item, query.picture));
    adorn?.(element, item);
    return element;
  }, life);
  /** What the items were found with, if they are hits. @type {{picture?: Blob}} */
  const query = {};
  const figures = collection.colors === DEFAULT ? "Signatures" : "Descriptors";
  const { element } = segments("Show", ["Pictures", figures], (choice) => {
    asDescriptors = choice !== "Pictures";
    grid.show(grid.items);
  });
  // A search key may not read descriptors.
  element.hidden = !collection.pictures || !collection.info;
  return { grid, query, toggle: element };
}
