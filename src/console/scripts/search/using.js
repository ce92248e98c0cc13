// The choice of the descriptor that a search compares.

import { descriptorChoice } from "../choice.js";
import { DEFAULT } from "../collection.js";
import { codeInput, field } from "../controls.js";

/** No descriptor can have this name. */
const TOGETHER = "*";

/** @param {import("../collection.js").Collection} collection @param {() => void} onchange
 * @returns {{element: HTMLElement, read: () => string[]}} */
export function usingChoice(collection, onchange) {
  if (!collection.info) {
    // A search key cannot list them.
    const name = codeInput("using", DEFAULT);
    name.onchange = onchange;
    return { element: field("Descriptor", name), read: () => [name.value.trim() || DEFAULT] };
  }
  const { element, control } = descriptorChoice(collection, "Compare by");
  // Under keypoints nearly every pair is equally far apart, which leaves nothing to weigh.
  const graded = collection.descriptors.filter(({ kind }) => kind && kind !== "keypoints").map(({ name }) => name);
  if (graded.length > 1) control.append(new Option(`${graded.join(" + ")}, with an equal say`, TOGETHER));
  control.onchange = onchange;
  return { element, read: () => (control.value === TOGETHER ? graded : [control.value]) };
}
