// The dialog that creates a collection.

import { createCollection } from "./api.js";
import { kindChoice } from "./choice.js";
import { announceChange } from "./collection.js";
import { checkField, field, nameInput } from "./controls.js";
import { openForm } from "./dialog.js";
import { el } from "./dom.js";
import { EXTRACTORS } from "./kinds.js";
import { modelProgress } from "./models.js";
import { viewLink } from "./route.js";

/** The further descriptors that collections of pictures most often want. Settings offers the rest. */
const EXTRAS = [
  { kind: "siglip", label: "Words", hint: "Type “a red bicycle”. The server downloads a model once." },
  { kind: "keypoints", label: "A part", hint: "Find the original of a crop, a screenshot or a collage." },
  { kind: "semantic", label: "What they show", hint: "Find other dogs from a dog. The server downloads a model once." },
  { kind: "color_texture", label: "Colour and texture", hint: "Search with a palette or a sketch." },
];

export function askForCollection() {
  const name = nameInput("collection");
  const main = kindChoice("Holds", Object.keys(EXTRACTORS));
  const extras = EXTRAS.map(({ kind, label, hint }) => {
    const box = el("input", { type: "checkbox", name: kind });
    return { kind, box, row: checkField(box, label, hint) };
  });
  const extrasField = el("fieldset", {}, el("legend", {}, "Also find them by"), ...extras.map(({ row }) => row));
  const model = modelProgress();

  function offerExtras() {
    extrasField.hidden = EXTRACTORS[main.control.value]?.reads !== "pictures";
    for (const { kind, row } of extras) row.hidden = extrasField.hidden || kind === main.control.value;
  }

  async function send() {
    const chosen = extras.filter(({ box, row }) => box.checked && !row.hidden);
    const descriptors = Object.fromEntries(chosen.map(({ kind }) => [EXTRACTORS[kind]?.name, { extractor: { kind } }]));
    await model.during(createCollection(name.value, { ...main.settings(), descriptors }));
    history.pushState(null, "", viewLink(name.value));
    announceChange();
  }

  main.control.addEventListener("change", offerExtras);
  offerExtras();
  const fields = [field("Name", name), main.element, extrasField, model.element];
  openForm({ title: "New collection", action: "Create", send }, ...fields);
}
