// One item in full.

import { deleteItems, getItem } from "./api.js";
import { announceChange } from "./collection.js";
import { button, problem } from "./controls.js";
import { confirmDeletion, openDialog } from "./dialog.js";
import { el, fill } from "./dom.js";
import { drawDescriptor } from "./figure.js";
import { plain } from "./format.js";
import { previewById } from "./preview.js";
import { similarLink } from "./route.js";

/** @param {import("./collection.js").Collection} collection @param {import("./api.js").Item} item */
export async function showDetails(collection, item) {
  const { name, info } = collection;
  const figures = el("div", "figures", collection.pictures && previewById(collection, item.id));
  const facts = el("dl", "facts");
  const list = (metadata = item.metadata ?? {}) => {
    const match = Object.entries({ Distance: item.distance, Orientation: item.orientation });
    const rows = [...match.filter(([, value]) => value !== undefined), ...Object.entries(metadata)];
    fill(facts, ...rows.map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, plain(value)))));
  };
  const remove = async () => {
    await deleteItems(name, [item.id]);
    dialog.close();
    announceChange();
  };
  const confirm = () => confirmDeletion("Delete this item?", `${item.id} will be removed from ${name}.`, remove);
  const similar = el(
    "a",
    { className: "button primary", href: similarLink(name, item.id), autofocus: true, onclick: () => dialog.close() },
    "Find similar",
  );
  const actions = el("div", "actions", info && button("Delete", confirm, { icon: "trash" }), similar);
  const dialog = openDialog(item.id, el("div", "stack", figures, facts, actions));
  list();
  if (!info) return;
  try {
    const stored = await getItem(name, item.id);
    figures.append(el("div", "preview", drawDescriptor(stored)));
    list(stored.metadata);
  } catch (error) {
    facts.after(problem(error));
  }
}
