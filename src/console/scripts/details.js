// One item in full.

import { deleteItems, getItem } from "./api.js";
import { announceChange } from "./collection.js";
import { button, problem } from "./controls.js";
import { confirmRemoval, openDialog } from "./dialog.js";
import { el, fill } from "./dom.js";
import { drawDescriptor } from "./figure.js";
import { dimensions, dotted, fileSize, plain, readableFields, timeTaken } from "./format.js";
import { frame, preview, thumbnailOrFigure } from "./preview.js";
import { queryWithRegion } from "./region.js";
import { similarLink } from "./route.js";

/** @import { Item } from "./api.js" */

/** @param {Item} item */
function drawFacts({ distance, orientation, source, metadata }) {
  const known = Object.entries({
    Distance: distance,
    Orientation: orientation,
    File: source && dotted(dimensions(source), fileSize(source.bytes), source.format?.toUpperCase()),
    Taken: source && timeTaken(source),
  });
  const rows = [...known.filter(([, value]) => value !== undefined), ...readableFields(metadata)];
  return rows.map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, plain(value))));
}

/** @param {import("./collection.js").Collection} collection @param {Item} item
 * @param {Blob} [queryPicture] What found it. */
export async function showDetails(collection, item, queryPicture) {
  const { name, info } = collection;
  const { id, region } = item;
  const query = region && queryPicture && frame(() => queryWithRegion(queryPicture, region.query));
  const picture = item.thumbnail ? preview(collection, item) : frame(() => thumbnailOrFigure(collection, id));
  const figures = el("div", "figures", query, collection.pictures && picture);
  const facts = el("dl", "facts", ...drawFacts(item));
  const remove = async () => {
    await deleteItems(name, [id]);
    dialog.close();
    announceChange();
  };
  const consequence = `${id} will be removed from ${name}.${collection.files ? " Its file stays on your disk." : ""}`;
  const confirm = () => confirmRemoval("Remove this item?", consequence, remove);
  const similar = el(
    "a",
    { className: "button primary", href: similarLink(name, id), autofocus: true, onclick: () => dialog.close() },
    "Find similar",
  );
  const actions = el("div", "actions", info && button("Remove", confirm, { icon: "trash" }), similar);
  const dialog = openDialog(id, el("div", "stack", figures, facts, actions));
  if (!info) return;
  try {
    const stored = await getItem(name, id);
    if (!query) figures.append(el("div", "preview", drawDescriptor(stored)));
    fill(facts, ...drawFacts({ ...item, ...stored }));
  } catch (error) {
    facts.after(problem(error));
  }
}
