// Asks whether items are really no duplicates, since the server cannot be told to forget it.

import { markDistinct } from "../api.js";
import { openForm } from "../dialog.js";
import { el } from "../dom.js";
import { whole } from "../format.js";

/** @param {string} collection @param {import("./group.js").Group} group
 * @param {string | undefined} id The one item that is no duplicate of the others, or else all of them.
 * @param {(ids: string[]) => void} ondone It is told who leaves the group, once the dialog has given up the focus. */
export function confirmDistinct(collection, group, id, ondone) {
  // One call for each other item, since those remain duplicates of each other.
  const others = group.onShow.filter((other) => other !== id);
  const sets = id === undefined ? [group.ids] : others.map((other) => [id, other]);
  const send = async () => {
    for (const ids of sets) await markDistinct(collection, ids);
    dialog.close();
    ondone(id === undefined ? group.ids : [id]);
  };
  const effect =
    id === undefined
      ? `None of these ${whole(group.ids.length)} items will be grouped with another of them again.`
      : `${id} will not be grouped with these again.`;
  const text = el("p", {}, `${effect} That lasts until a file is replaced.`);
  const dialog = openForm({ title: "Not duplicates?", action: "Confirm", send }, text);
  /** @type {HTMLElement | null} */ (dialog.querySelector(".primary"))?.focus();
}
