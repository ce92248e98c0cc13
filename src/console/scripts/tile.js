import { iconButton } from "./controls.js";
import { el, pathLabel } from "./dom.js";
import { distance, dotted, summary } from "./format.js";
import { descriptorPreview, preview } from "./preview.js";
import { similarLink } from "./route.js";

/** @import { Item } from "./api.js" */

/** @param {Item} item */
function caption(item) {
  const note = dotted(item.orientation !== "identity" && item.orientation, summary(item.metadata));
  const far = item.distance !== undefined && el("span", "distance", distance(item.distance));
  return el("div", "caption", pathLabel(item.id), far, el("span", { className: "note", title: note }, note));
}

/** A link to the items like this one. @param {import("./collection.js").Collection} collection @param {Item} item
 * @param {boolean} asDescriptor Draw its descriptor even if it has a thumbnail. @param {() => void} ondetails */
export function tile(collection, item, asDescriptor, ondetails) {
  const picture = asDescriptor ? descriptorPreview(collection, item.id) : preview(collection, item);
  const link = el("a", { href: similarLink(collection.name, item.id), draggable: false }, picture, caption(item));
  return el("li", "tile", link, iconButton("info", `Details of ${item.id}`, ondetails));
}
