// "More like this" and "less like this": the buttons on a hit, and the list of what they have added to the query.

import { iconButton } from "../controls.js";
import { el, fill, pathLabel } from "../dom.js";
import { preview } from "../preview.js";

/**
 * @import { Item } from "../api.js"
 * @typedef {{item: Item, isLiked: boolean}} Opinion
 */

/** @param {import("../collection.js").Collection} collection @param {() => void} onchange */
export function feedback(collection, onchange) {
  const element = el("ul", { className: "opinions", ariaLabel: "More and less like" });
  /** @type {Opinion[]} */
  let opinions = [];

  /** @param {Opinion[]} next */
  function set(next) {
    opinions = next;
    fill(element, ...opinions.map(draw));
    element.hidden = opinions.length === 0;
  }

  /** @param {Item} item */
  const without = ({ id }) => opinions.filter(({ item }) => item.id !== id);

  /** @param {Opinion} opinion */
  function draw({ item, isLiked }) {
    const forget = iconButton("close", `Forget ${item.id}`, () => {
      set(without(item));
      onchange();
    });
    const words = el("div", {}, el("small", isLiked ? "liked" : "disliked", isLiked ? "More like" : "Less like"));
    words.append(pathLabel(item.id));
    return el("li", {}, preview(collection, item), words, forget);
  }

  /** @param {Item} item */
  function buttons(item) {
    /** @param {boolean} isLiked */
    const add = (isLiked) => {
      set([...without(item), { item, isLiked }]);
      onchange();
    };
    const more = iconButton("add", "More like this", () => add(true));
    const less = iconButton("less", "Less like this", () => add(false));
    return el("div", "feedback", more, less);
  }

  set([]);
  return { element, buttons, set, opinions: () => opinions };
}
