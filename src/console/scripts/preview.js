// What stands for an item: its thumbnail, or else a figure of its descriptor.

import { getItem, getThumbnail, thumbnailUrl } from "./api.js";
import { blobImage, el, fill } from "./dom.js";
import { drawDescriptor } from "./figure.js";
import { icon } from "./icons.js";
import { withRegion } from "./region.js";

/** @import { Item } from "./api.js" */
/** @import { Collection } from "./collection.js" */

/** Tiles that scroll past faster than this ask the server for nothing. */
const SETTLE_MS = 50;

/** @param {() => Promise<Element>} load */
export function frame(load) {
  const element = el("div", "preview");
  setTimeout(async () => {
    if (element.isConnected) fill(element, await load().catch(() => icon("file")));
  }, SETTLE_MS);
  return element;
}

/** @param {Collection} collection @param {string} id */
const figureOf = async ({ name }, id) => drawDescriptor(await getItem(name, id));

/** @param {Collection} collection @param {string} id */
export const descriptorPreview = (collection, id) => frame(() => figureOf(collection, id));

/** For an item from a list or a search, whose link needs no key. @param {Collection} collection @param {Item} item */
export function preview(collection, { id, thumbnail, region }) {
  if (!thumbnail) return descriptorPreview(collection, id);
  return frame(async () => {
    const image = el("img", { src: thumbnailUrl(thumbnail), alt: "", draggable: false });
    return region ? withRegion(image, region.item) : image;
  });
}

/** With only an id there is no signed link, so the thumbnail is fetched with the key.
 * @param {Collection} collection @param {string} id */
export function thumbnailOrFigure(collection, id) {
  const figure = () => figureOf(collection, id);
  if (!collection.pictures) return figure();
  return getThumbnail(collection.name, id).then((blob) => blobImage(blob, ""), figure);
}
