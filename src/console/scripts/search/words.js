// The box for words, which search alone or together with a picture.

import { iconButton } from "../controls.js";
import { el } from "../dom.js";

/** Each step of the slider doubles or halves the say of the words. */
const STEPS = 3;

/** @param {import("../collection.js").Collection} collection @param {() => void} onchange */
export function wordsBox(collection, onchange) {
  const input = el("input", {
    type: "search",
    name: "words",
    placeholder: "Describe it: a red bicycle",
    ariaLabel: "Words",
    autocomplete: "off",
    enterKeyHint: "search",
  });
  const balance = el("input", {
    type: "range",
    name: "balance",
    min: String(-STEPS),
    max: String(STEPS),
    value: "0",
    ariaLabel: "The say of the words",
    onchange,
  });
  const slider = el("div", "spread balance muted", "Picture", balance, "Words");
  const element = el("form", "words-box", el("div", "spread", input, iconButton("search", "Search by words", submit)));
  element.append(slider);
  // A search key cannot tell whether the collection reads words. The server says so if it does not.
  element.hidden = Boolean(collection.info) && !collection.words;
  /** What was last submitted, so that half-typed words join no other search. */
  let text = "";

  function submit() {
    text = input.value.trim();
    onchange();
  }

  element.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  input.oninput = () => {
    if (text && input.value === "") submit();
  };
  return {
    element,
    text: () => text,
    weight: () => 2 ** balance.valueAsNumber,
    /** @param {string} words */
    set(words) {
      text = words;
      input.value = words;
    },
    /** @param {boolean} offered */
    offerBalance(offered) {
      slider.hidden = !offered;
    },
  };
}
