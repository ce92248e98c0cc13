// A collection's settings: see them, change them, or drop it.

import { dropCollection } from "../api.js";
import { announceChange } from "../collection.js";
import { button } from "../controls.js";
import { confirmDeletion } from "../dialog.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { descriptorsCard } from "./descriptors.js";
import { publicCard } from "./public.js";
import { spaceCard } from "./space.js";

/** @param {import("../collection.js").Collection} collection */
export function settingsView(collection) {
  const { name } = collection;
  const about = el("p", "muted");
  const cards = [descriptorsCard(collection), publicCard(collection), spaceCard(collection)];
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
    ...cards.map((card) => card.element),
    el(
      "div",
      "card spread",
      el("p", {}, "Remove this collection and all its items."),
      button("Delete collection", confirm, { icon: "trash" }),
    ),
  );
  function show() {
    about.textContent = `${size()} · index: ${collection.info?.index.state}`;
    for (const card of cards) card.show();
  }
  return { element, show };
}
