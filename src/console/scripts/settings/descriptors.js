// A collection's descriptors: how many items have each, and adding or removing one.

import { changeCollection } from "../api.js";
import { kindChoice } from "../choice.js";
import { announceChange, DEFAULT, descriptorNamed, settingsFor } from "../collection.js";
import { button, field, iconButton, nameInput } from "../controls.js";
import { confirmRemoval, openForm } from "../dialog.js";
import { el, fill } from "../dom.js";
import { counted, whole } from "../format.js";
import { comparedBy, EXTRACTORS } from "../kinds.js";
import { modelProgress } from "../models.js";
import { lookalike } from "../shell.js";

/** @import { Collection, Named } from "../collection.js" */

/** Those that it lacks, and that read the same files as its own. @param {Collection} collection */
function fittingExtractors({ descriptors }) {
  const present = descriptors.flatMap(({ kind }) => kind ?? []);
  /** @param {string} kind */
  const fits = (kind) => present.every((own) => own !== kind && EXTRACTORS[own]?.reads === EXTRACTORS[kind]?.reads);
  return Object.keys(EXTRACTORS).filter(fits);
}

/** @param {Collection} collection */
function askForDescriptor(collection) {
  const kind = kindChoice("Kind", fittingExtractors(collection));
  const name = nameInput("descriptor");
  const model = modelProgress();

  // The default value shows only until the user types a name.
  function suggestName() {
    name.defaultValue = EXTRACTORS[kind.control.value]?.name ?? kind.control.value;
  }

  async function send() {
    if (descriptorNamed(collection, name.value)) throw new Error(`a descriptor is already named ${name.value}`);
    await model.during(changeCollection(collection.name, settingsFor(name.value, kind.settings())));
    announceChange();
  }

  kind.control.addEventListener("change", suggestName);
  suggestName();
  const note = el("p", "muted", "Originals are not kept, so stored items get it when they are added again.");
  openForm({ title: "Add a descriptor", action: "Add", send }, kind.element, field("Name", name), note, model.element);
}

/** @param {Collection} collection @param {Named} descriptor */
function drawDescriptor(collection, { name, kind, info }) {
  const holders = info?.items ?? 0;
  const remove = async () => {
    await changeCollection(collection.name, { descriptors: { [name]: null } });
    announceChange();
  };
  const consequence = `${counted(holders, "item")} will lose it, and get it back only by being added again.`;
  const confirm = () => confirmRemoval(`Remove the descriptor ${name}?`, consequence, remove);
  const words = el("div", {}, el("b", {}, name), el("p", "muted", `${comparedBy(kind)} (${kind ?? info?.space.kind})`));
  if (name === DEFAULT) return el("li", "spread", words);
  const count = el("span", "holders", `${whole(holders)} of ${counted(collection.info?.items ?? 0, "item")}`);
  return el("li", "spread", words, count, iconButton("trash", `Remove ${name}`, confirm));
}

/** @param {Collection} collection */
export function descriptorsCard(collection) {
  const list = el("ul", "descriptors");
  const advice = el(
    "div",
    "stack",
    el("p", "muted", "An item that lacks a descriptor is no hit under it. Add the same folder again to fill them in:"),
    el("pre", {}, lookalike("add", collection.name, "FOLDER")),
  );
  const add = button("Add a descriptor", () => askForDescriptor(collection), { icon: "add" });

  function show() {
    fill(list, ...collection.descriptors.map((descriptor) => drawDescriptor(collection, descriptor)));
    const items = collection.info?.items ?? 0;
    advice.hidden = !collection.descriptors.some(({ kind, info }) => kind && info && info.items < items);
  }

  const header = el("header", "spread", el("h2", {}, "Descriptors"), add);
  return { element: el("section", "card stack", header, list, advice), show };
}
