// The controls that choose a descriptor: one that a collection has, or a new one.

import { DEFAULT } from "./collection.js";
import { codeArea, field, jsonIn, select } from "./controls.js";
import { el } from "./dom.js";
import { comparedBy, EXTRACTORS, RAW } from "./kinds.js";

/** It is hidden where there is nothing to choose.
 * @param {import("./collection.js").Collection} collection @param {string} label */
export function descriptorChoice({ descriptors }, label) {
  const options = descriptors.map(
    ({ name, kind }) => new Option(name === DEFAULT ? comparedBy(kind) : `${comparedBy(kind)} (${name})`, name),
  );
  const control = el("select", { name: "using" }, ...options);
  const element = field(label, control);
  element.hidden = descriptors.length === 1;
  return { element, control };
}

/** @param {string} label @param {string[]} extractors The kinds to offer, beside raw descriptors. */
export function kindChoice(label, extractors) {
  const extracted = Object.entries(EXTRACTORS).filter(([kind]) => extractors.includes(kind));
  const control = select(
    "kind",
    Object.fromEntries([
      ...extracted.map(([kind, { holds, by }]) => [kind, `${holds}, by ${by} (${kind})`]),
      ...Object.entries(RAW).map(([kind, { holds }]) => [kind, holds]),
    ]),
  );
  const space = codeArea("space", 3);
  const spaceField = field("Space", space);

  function offerSpace() {
    spaceField.hidden = !(control.value in RAW);
    space.value = JSON.stringify(RAW[control.value]?.space ?? {});
  }

  control.addEventListener("change", offerSpace);
  offerSpace();
  const settings = () => (control.value in RAW ? { space: jsonIn(space) } : { extractor: { kind: control.value } });
  return { element: el("div", "stack", field(label, control), spaceField), control, settings };
}
