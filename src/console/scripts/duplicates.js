// Finds groups of duplicates, and deletes the items that the user marks.

import { deleteItems, findDuplicates } from "./api.js";
import { announceChange } from "./collection.js";
import { button, field, filterInput, form, jsonIn, notice, numberIn, radiusInput, submitButton } from "./controls.js";
import { confirmDeletion } from "./dialog.js";
import { el, fill } from "./dom.js";
import { counted, whole } from "./format.js";
import { runJob } from "./job.js";
import { previewById } from "./preview.js";
import { caption, detailsButton } from "./tile.js";

/** @import { Group } from "./api.js" */
/** @import { Collection } from "./collection.js" */

const [GROUPS_A_PAGE, ITEMS_A_PAGE] = [20, 12];

/** @param {Collection} collection @param {AbortSignal} life */
export function duplicatesView(collection, life) {
  const [radius, filter, output] = [radiusInput(collection.files ? "Default" : ""), filterInput(), el("div", "stack")];
  const find = () =>
    runJob(output, "Looking for duplicates", life, async (watcher) => {
      const found = await findDuplicates(
        collection.name,
        { radius: numberIn(radius), filter: jsonIn(filter) },
        watcher,
      );
      return review(collection, found.radius, found.groups);
    });
  const text = "A group joins items by steps no longer than the radius, so its ends can be farther apart than that.";
  const element = el(
    "section",
    "report",
    el("header", {}, el("h1", {}, "Duplicates"), el("p", "muted", text)),
    form("card row", find, field("Radius", radius), field("Filter", filter, "wide"), submitButton("Find duplicates")),
    output,
  );
  return { element, show() {} };
}

/** Fills a list a page at a time, and returns the button for the next page.
 * @template T @param {HTMLElement} list @param {T[]} values @param {number} size @param {(value: T) => Element} draw */
function paged(list, values, size, draw) {
  const more = button("", addPage, { kind: "quiet" });
  function addPage() {
    list.append(...values.slice(list.childElementCount, list.childElementCount + size).map(draw));
    more.textContent = `Show more (${whole(values.length - list.childElementCount)} left)`;
    more.hidden = list.childElementCount === values.length;
  }
  addPage();
  return more;
}

/** @param {Collection} collection @param {number} radius @param {Group[]} groups */
function review(collection, radius, groups) {
  const element = el("div", "stack");
  /** @type {Set<string>} */
  const marked = new Set();
  const remove = button("", confirm, { kind: "danger" });
  const clear = button("Clear", () => mark([...marked], false));

  /** @param {string[]} ids @param {boolean} on */
  function mark(ids, on) {
    for (const id of ids) marked[on ? "add" : "delete"](id);
    for (const box of element.querySelectorAll("input")) box.checked = marked.has(box.value);
    remove.textContent = `Delete ${whole(marked.size)} selected`;
    remove.disabled = clear.disabled = marked.size === 0;
  }

  /** @param {Group[]} some */
  function markAllButFirst(some) {
    mark(
      some.flatMap(({ ids }) => ids.slice(0, 1)),
      false,
    );
    mark(
      some.flatMap(({ ids }) => ids.slice(1)),
      true,
    );
  }

  function confirm() {
    const emptied = groups.filter(({ ids }) => ids.every((id) => marked.has(id))).length;
    const kept = emptied ? `No copy will be left of ${counted(emptied, "group")}.` : "Every group keeps an item.";
    confirmDeletion(`Delete ${counted(marked.size, "item")}?`, `${kept} This cannot be undone.`, async () => {
      await deleteItems(collection.name, [...marked]);
      const left = groups.map(({ ids, pairs }) => ({
        ids: ids.filter((id) => !marked.has(id)),
        pairs: pairs.filter(({ a, b }) => !marked.has(a) && !marked.has(b)),
      }));
      element.replaceWith(
        review(
          collection,
          radius,
          left.filter(({ ids }) => ids.length > 1),
        ),
      );
      announceChange();
    });
  }

  /** @param {Group} group */
  function drawGroup(group) {
    const steps = new Map(group.pairs.map((pair) => [pair.b, pair]));
    const list = el("ul", "members");
    const more = paged(list, group.ids, ITEMS_A_PAGE, (id) => {
      const step = steps.get(id);
      const box = el("input", { type: "checkbox", value: id, checked: marked.has(id) });
      box.onchange = () => mark([id], box.checked);
      const words = caption({ id, distance: step?.distance, metadata: step && { near: step.a } });
      return el(
        "li",
        "tile",
        el("label", {}, box, previewById(collection, id), words),
        detailsButton(collection, { id }),
      );
    });
    const rest = button("Select all but the first", () => markAllButFirst([group]), { kind: "quiet" });
    return el(
      "section",
      "card group",
      el("header", "spread", el("h3", {}, counted(group.ids.length, "item")), rest),
      list,
      more,
    );
  }

  if (groups.length === 0) return notice("No duplicates", `No two items lie within ${radius} of each other.`);
  const list = el("div", "groups");
  const more = paged(list, groups, GROUPS_A_PAGE, drawGroup);
  const title = el("h2", { role: "status" }, `${counted(groups.length, "group")} within ${radius}`);
  const all = button("Select all but the first of each", () => markAllButFirst(groups));
  fill(element, el("div", "spread sticky", title, el("div", "actions", all, clear, remove)), list, more);
  mark([], false);
  return element;
}
