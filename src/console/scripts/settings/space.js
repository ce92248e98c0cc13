// The distance under which a descriptor is compared.

import { descriptorChoice } from "../choice.js";
import { descriptorNamed, settingsFor } from "../collection.js";
import { codeArea, field, jsonIn } from "../controls.js";
import { el } from "../dom.js";
import { settingsCard } from "./card.js";

/** Indented, with each list of numbers on one line. @param {unknown} value */
const pretty = (value) =>
  JSON.stringify(value, null, 2).replace(/\[[^[\]{}"]*\]/g, (list) => list.replace(/\s+/g, " "));

/** @param {import("../collection.js").Collection} collection */
export function spaceCard(collection) {
  const using = descriptorChoice(collection, "Descriptor");
  const space = codeArea("space", 8);
  const read = () => settingsFor(using.control.value, { space: jsonIn(space) });
  const note = el("p", "muted", "A change rebuilds the index from the stored descriptors. Nothing is uploaded again.");

  function show() {
    space.value = pretty(descriptorNamed(collection, using.control.value)?.info?.space);
  }

  using.control.onchange = show;
  return { element: settingsCard(collection.name, "Distance", read, using.element, field("Space", space), note), show };
}
