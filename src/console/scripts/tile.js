import { iconButton } from "./controls.js";
import { showDetails } from "./details.js";
import { el } from "./dom.js";
import { distance, summary } from "./format.js";
import { descriptorPreview, preview } from "./preview.js";
import { similarLink } from "./route.js";

/** @import { Item } from "./api.js" */
/** @import { Collection } from "./collection.js" */

/** @param {Item} item */
export function caption(item) {
  const turned = item.orientation !== "identity" && item.orientation;
  const note = [turned, summary(item.metadata)].filter(Boolean).join(" · ");
  const far = item.distance !== undefined && el("span", "distance", distance(item.distance));
  const id = el("span", { className: "id", title: item.id }, item.id);
  return el("div", "caption", id, far, el("span", { className: "note", title: note }, note));
}

/** @param {Collection} collection @param {Item} item */
export const detailsButton = (collection, item) =>
  iconButton("info", `Details of ${item.id}`, () => showDetails(collection, item));

/** A link to the items like this one. @param {Collection} collection @param {Item} item
 * @param {boolean} asDescriptor Draw its descriptor even if it has a thumbnail. */
export function tile(collection, item, asDescriptor) {
  const picture = asDescriptor ? descriptorPreview(collection, item.id) : preview(collection, item);
  const link = el("a", { href: similarLink(collection.name, item.id), draggable: false }, picture, caption(item));
  return el("li", "tile", link, detailsButton(collection, item));
}
