// The search page: a query on one side, and on the other its hits, or all the items while there is none.

import { button, segments } from "../controls.js";
import { el, fill } from "../dom.js";
import { viewLink } from "../route.js";
import { browser } from "./browse.js";
import { descriptorEditor } from "./descriptor.js";
import { exampleEditor } from "./example.js";
import { searchOptions } from "./options.js";
import { paletteEditor } from "./palette.js";
import { results } from "./results.js";
import { sketchEditor } from "./sketch.js";

/** @import { Editor } from "./editor.js" */

/** @param {import("../collection.js").Collection} collection @param {AbortSignal} life */
export function searchView(collection, life) {
  const example = exampleEditor(collection, run);
  const exampleMode = collection.pictures ? "Picture" : collection.files ? "File" : "Item";
  /** @type {Map<string, Editor>} */
  const editors = new Map([[exampleMode, example]]);
  if (collection.colors) editors.set("Colours", paletteEditor(run)).set("Sketch", sketchEditor(run));
  editors.set("JSON", descriptorEditor(collection, run));

  const options = searchOptions(collection, run);
  const modes = segments("Search by", [...editors.keys()], (choice) => {
    choose(choice);
    run();
  });
  const [slot, output] = [el("div"), el("div", "output")];
  const [items, hits] = [
    browser(collection, life),
    results(collection, button("Clear", clear, { icon: "close" }), life),
  ];
  /** @type {Editor} */
  let editor = example;
  let mode = exampleMode;
  /** The mode to go back to when the address stops naming an item. */
  let modeBefore = mode;
  /** @type {string | null} */
  let shownId = null;
  let [stale, browsedTo] = [true, 0];

  /** @param {string} choice */
  function choose(choice) {
    mode = choice;
    editor = editors.get(choice) ?? example;
    modes.press(choice);
    options.offerPictureOptions(editor === example);
    fill(slot, editor.element);
  }

  function run() {
    const browsing = output.firstChild === items.element;
    if (editor.isEmpty()) {
      hits.cancel();
      if (!browsing) fill(output, items.element);
      items.show();
      if (!browsing) scrollTo(0, browsedTo);
      return;
    }
    if (browsing) browsedTo = scrollY;
    if (output.firstChild !== hits.element) fill(output, hits.element);
    if (browsing) scrollTo(0, 0);
    hits.search(() => editor.query(options.read()));
  }

  function clear() {
    for (const each of editors.values()) each.clear();
    shownId = null;
    location.assign(viewLink(collection.name));
    run();
  }

  /** @param {string | null} id The stored item to search for. */
  function show(id) {
    if (id !== shownId) {
      if (shownId === null) modeBefore = mode;
      example.useItem(id);
      choose(id === null ? modeBefore : exampleMode);
      if (output.firstChild === hits.element) scrollTo(0, 0);
    }
    if (stale || id !== shownId) run();
    [stale, shownId] = [false, id];
  }

  /** @param {Blob} file */
  function useFile(file) {
    example.useFile(file);
    choose(exampleMode);
    [stale, shownId] = [true, null];
  }

  function expire() {
    stale = true;
    items.expire();
  }

  choose(mode);
  const panel = el("aside", { className: "panel card", ariaLabel: "Query" }, modes.element, slot, options.element);
  return { element: el("div", "search", panel, output), show, useFile, expire };
}
