// The groups that were found, and what can be done with a selection from them.

import { deleteItems } from "../api.js";
import { announceChange } from "../collection.js";
import { button } from "../controls.js";
import { confirmRemoval } from "../dialog.js";
import { el } from "../dom.js";
import { counted, dotted, fileSize, whole } from "../format.js";
import { Card } from "./card.js";
import { compare } from "./compare.js";
import { confirmDistinct } from "./distinct.js";
import { folderChooser } from "./folder.js";
import { Group } from "./group.js";
import { moveFocus } from "./keys.js";
import { Library } from "./library.js";
import { downloadPlan } from "./plan.js";

const GROUPS_A_PAGE = 20;
const KEYS = "Arrows move · Space selects · A selects the group · K keeps · Enter compares · N not duplicates";

/** @param {import("../collection.js").Collection} collection @param {import("../api.js").Duplicates} found */
export function review(collection, found) {
  const library = new Library(collection);
  let groups = found.groups.map((group) => new Group(group));
  /** For the first groups, which are those on show. @type {Card[]} */
  let cards = [];
  /** @type {import("./card.js").Actions} */
  const actions = { recount, compare: (card, id) => compare(card, library, id), markDistinct: setApart };

  const title = el("h2");
  const status = el("p", { className: "muted", role: "status" });
  const list = el("div", "groups");
  list.onkeydown = (event) => moveFocus(event, list, addPage);
  const more = button("", addPage, { kind: "quiet" });
  const selectShown = button("", () => selectEach(groupsOnShow(), (group) => group.onShow, true));
  const selectAll = button("", () => selectEach(groups, (group) => group.spares, true));
  const clear = button("Clear", () => selectEach(groups, (group) => group.spares, false));
  const remove = button(collection.files ? "Remove from collection" : "Remove", confirmRemove);
  const download = () => downloadPlan(collection.name, found.match, groups, selectionInWords());
  const plan = button("Download plan", download, { kind: "primary" });

  const groupsOnShow = () => cards.map((card) => card.group);
  const selectedIds = () => groups.flatMap((group) => [...group.selected]);
  const sparesOnShow = () => groupsOnShow().flatMap((group) => group.onShow.slice(1));

  function addPage() {
    const added = groups.slice(cards.length, cards.length + GROUPS_A_PAGE);
    const drawn = added.map((group) => new Card(group, library, actions));
    cards.push(...drawn);
    list.append(...drawn.map((card) => card.element));
    recount();
  }

  /** @param {Group[]} some @param {(group: Group) => string[]} members @param {boolean} on */
  function selectEach(some, members, on) {
    for (const group of some) group.select(members(group), on);
    for (const card of cards) card.showSelection();
    recount();
  }

  function selectionInWords() {
    const selected = selectedIds();
    const onShow = new Set(sparesOnShow());
    const unseen = selected.filter((id) => !onShow.has(id)).length;
    const sizes = selected.flatMap((id) => library.bytes.get(id) ?? []);
    const bytes = fileSize(sizes.reduce((sum, size) => sum + size, 0));
    return dotted(
      `${counted(selected.length, "item")} selected`,
      unseen > 0 && `${whole(unseen)} not on show`,
      sizes.length > 0 && (sizes.length < selected.length ? `at least ${bytes}` : bytes),
    );
  }

  function recount() {
    const spares = groups.reduce((sum, group) => sum + group.ids.length - 1, 0);
    const shown = sparesOnShow().length;
    const within = found.match === "similar" ? ` within ${found.radius}` : "";
    title.textContent = groups.length ? counted(groups.length, "group") + within : "No groups are left";
    status.textContent = selectionInWords();
    selectShown.textContent = `Select ${counted(shown, "spare")} on show`;
    selectShown.disabled = shown === 0;
    selectAll.textContent = `Select all ${whole(spares)}`;
    selectAll.hidden = shown === spares;
    more.textContent = `Show more groups (${whole(groups.length - cards.length)} left)`;
    more.hidden = cards.length === groups.length;
    const isEmpty = groups.every((group) => group.selected.size === 0);
    for (const each of [clear, remove, plan]) each.disabled = isEmpty;
  }

  function dropEmptyGroups() {
    const remains = (/** @type {Group} */ group) => group.ids.length > 1;
    groups = groups.filter(remains);
    for (const { group, element } of cards) if (!remains(group)) element.remove();
    cards = cards.filter(({ group }) => remains(group));
    if (cards.length === 0) addPage();
    recount();
  }

  function confirmRemove() {
    const effect = collection.files
      ? "The files stay on your disk, so this frees no room, and adding their folder again brings the items back. " +
        "To move the files to the trash, download the plan instead."
      : "This cannot be undone.";
    const ids = selectedIds();
    const question = `Remove ${counted(ids.length, "item")} from ${collection.name}?`;
    confirmRemoval(question, `${selectionInWords()}. Every group keeps an item. ${effect}`, async () => {
      await deleteItems(collection.name, ids);
      for (const group of groups) group.drop([...group.selected]);
      redraw();
      dropEmptyGroups();
      announceChange();
    });
  }

  /** @param {Card} card @param {string} [id] The one item that is no duplicate of the others, or else all. */
  function setApart(card, id) {
    confirmDistinct(collection.name, card.group, id, (ids) => {
      const place = cards.indexOf(card);
      card.group.drop(ids);
      card.draw();
      dropEmptyGroups();
      (cards[place] ?? cards.at(-1))?.focus();
    });
  }

  function redraw() {
    for (const card of cards) card.draw();
  }

  const folder = folderChooser(library, () => groupsOnShow().flatMap((group) => group.onShow), redraw);
  addPage();
  const buttons = el("div", "actions", selectShown, selectAll, clear, remove, collection.files && plan);
  return el(
    "div",
    "stack review",
    el("div", "spread sticky", el("div", {}, title, status), buttons),
    el("div", "spread", el("p", "keys muted", KEYS), collection.pictures && folder),
    list,
    more,
  );
}
