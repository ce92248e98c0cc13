// A collection's settings: see them, change them, or drop it.

import { changeCollection, dropCollection } from "./api.js";
import { announceChange } from "./collection.js";
import { button, codeArea, field, form, jsonIn, submitButton } from "./controls.js";
import { confirmDeletion } from "./dialog.js";
import { el } from "./dom.js";
import { counted } from "./format.js";

/** Indented, with each list of numbers on one line. @param {unknown} value */
const pretty = (value) =>
  JSON.stringify(value, null, 2).replace(/\[[^[\]{}"]*\]/g, (list) => list.replace(/\s+/g, " "));

/** @param {import("./collection.js").Collection} collection */
export function settingsView(collection) {
  const { name } = collection;
  const [space, about, saved] = [codeArea("space", 10), el("p", "muted"), el("span", { role: "status" })];
  const save = async () => {
    saved.textContent = "";
    await changeCollection(name, { space: jsonIn(space) });
    saved.textContent = "Saved";
    announceChange();
  };
  const drop = async () => {
    await dropCollection(name);
    history.replaceState(null, "", "#/");
    announceChange();
  };
  const size = () => counted(collection.info?.items ?? 0, "item");
  const confirm = () => confirmDeletion(`Delete ${name}?`, `This removes ${size()}, and cannot be undone.`, drop);
  const element = el(
    "section",
    "report narrow",
    el("header", {}, el("h1", {}, "Settings"), about),
    form(
      "card stack",
      save,
      field("Space", space),
      el("p", "muted", "A change rebuilds the index from the stored descriptors. Nothing is uploaded again."),
      el("div", "actions", saved, submitButton("Save")),
    ),
    el(
      "div",
      "card spread",
      el("p", {}, "Remove this collection and all its items."),
      button("Delete collection", confirm, { icon: "trash" }),
    ),
  );
  function show() {
    const { info } = collection;
    about.textContent = `${size()} · extractor: ${info?.extractor?.kind ?? "none"} · index: ${info?.index.state}`;
    space.value = pretty(info?.space);
  }
  return { element, show };
}
