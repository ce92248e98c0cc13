// All the items, in id order, loaded as the user scrolls.

import { listItems } from "../api.js";
import { button, notice, problem } from "../controls.js";
import { el, fill } from "../dom.js";
import { counted } from "../format.js";
import { gallery } from "./gallery.js";

const PAGE = 500;

/** A cursor just before the ids that start with this text. @param {string} text */
function before(text) {
  const points = Array.from(text, (character) => character.codePointAt(0) ?? 0);
  const last = points.pop();
  return last ? String.fromCodePoint(...points, last - 1, 0x10ffff) : undefined;
}

/** @param {import("../collection.js").Collection} collection @param {AbortSignal} life */
export function browser(collection, life) {
  if (!collection.info) {
    const text =
      "A search key cannot list items, so make a query. Its hits hold only the items and fields that the " +
      "collection's “public” setting shows, which the admin key can change under Settings.";
    const element = notice(`Search ${collection.name}`, text);
    return { element, show() {}, expire() {} };
  }
  const { grid, toggle } = gallery(collection, life);
  const [size, footer] = [el("p", "muted"), el("div", "stack")];
  const start = el("input", {
    type: "search",
    name: "start",
    placeholder: "Jump to an id",
    ariaLabel: "Jump to an id",
  });
  /** `next` is null after the last page. @type {{next: string | null | undefined, waiting: boolean} | undefined} */
  let listing;

  /** @param {boolean} first */
  async function loadPage(first) {
    const own = listing;
    if (!own || own.waiting || own.next === null) return;
    own.waiting = true;
    try {
      const { items, next } = await listItems(collection.name, own.next, PAGE);
      if (own !== listing) return;
      Object.assign(own, { next, waiting: false });
      if (first) grid.show(items);
      else grid.items.push(...items);
      grid.update();
      fill(footer, grid.items.length === 0 && notice("No items", "No id comes at or after that text."));
    } catch (error) {
      const retry = button("Try again", () => {
        own.waiting = false;
        loadPage(first);
      });
      if (own === listing) fill(footer, problem(error), retry);
    }
  }

  function restart() {
    listing = { next: before(start.value), waiting: false };
    loadPage(true);
  }

  start.oninput = restart;
  grid.onend = () => loadPage(false);
  const heading = el("div", "heading", el("h1", {}, collection.name), size);
  return {
    element: el(
      "section",
      "browse stack",
      el("header", "spread", heading, el("div", "actions", start, toggle)),
      grid.element,
      footer,
    ),
    show() {
      size.textContent = `${counted(collection.info?.items ?? 0, "item")}. Click one to find those like it.`;
      if (listing) grid.update();
      else restart();
    },
    expire() {
      listing = undefined;
    },
  };
}
