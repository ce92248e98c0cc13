// The dialog that creates a collection.

import { createCollection } from "./api.js";
import { announceChange, EXTRACTORS } from "./collection.js";
import { codeArea, field, jsonIn, nameInput, select } from "./controls.js";
import { openForm } from "./dialog.js";
import { viewLink } from "./route.js";

/** @type {Record<string, [label: string, space: import("./api.js").Fields]>} */
const RAW = {
  signature: ["Your own signatures", { kind: "sqfd", dims: 7, similarity: "gaussian", alpha: 1 }],
  vector: ["Vectors", { kind: "cosine", dims: 384 }],
  series: ["Time series", { kind: "dtw" }],
  text: ["Strings", { kind: "edit" }],
  set: ["Sets", { kind: "jaccard" }],
  tree: ["Trees", { kind: "tree_edit" }],
};

export function askForCollection() {
  const name = nameInput("");
  const kind = select(
    "kind",
    Object.fromEntries([
      ...Object.entries(EXTRACTORS).map(([value, { label }]) => [value, `${label} (${value})`]),
      ...Object.entries(RAW).map(([value, [label]]) => [value, label]),
    ]),
  );
  const space = codeArea("space", 3);
  const spaceField = field("Space", space);
  spaceField.hidden = true;
  kind.onchange = () => {
    spaceField.hidden = !(kind.value in RAW);
    space.value = JSON.stringify(RAW[kind.value]?.[1] ?? {});
  };
  const send = async () => {
    const settings = kind.value in RAW ? { space: jsonIn(space) } : { extractor: { kind: kind.value } };
    await createCollection(name.value, settings);
    history.pushState(null, "", viewLink(name.value));
    announceChange();
  };
  openForm({ title: "New collection", action: "Create", send }, field("Name", name), field("Holds", kind), spaceField);
}
