// The search page: a query on one side, and on the other its hits, or all the items while there is none.

import { descriptorNamed } from "../collection.js";
import { button, segments } from "../controls.js";
import { el, fill } from "../dom.js";
import { viewLink } from "../route.js";
import { compose } from "./blend.js";
import { browser } from "./browse.js";
import { descriptorEditor } from "./descriptor.js";
import { exampleEditor } from "./example.js";
import { feedback } from "./feedback.js";
import { searchOptions } from "./options.js";
import { paletteEditor } from "./palette.js";
import { results } from "./results.js";
import { sketchEditor } from "./sketch.js";
import { usingChoice } from "./using.js";
import { wordsBox } from "./words.js";

/** @import { Editor } from "./editor.js" */
/** @typedef {{mode: string, words: string, opinions: import("./feedback.js").Opinion[]}} PanelState */

/** @param {import("../collection.js").Collection} collection @param {AbortSignal} life */
export function searchView(collection, life) {
  const example = exampleEditor(collection, run, (file) => {
    useFile(file);
    location.assign(viewLink(collection.name));
    show(null);
  });
  const exampleMode = collection.pictures ? "Picture" : collection.files ? "File" : "Item";
  /** @type {Map<string, Editor>} */
  const editors = new Map([[exampleMode, example]]);
  if (collection.colors) {
    editors.set("Colours", paletteEditor(collection.colors, run));
    editors.set("Sketch", sketchEditor(collection.colors, run));
  }
  editors.set("JSON", descriptorEditor(collection, run));

  const words = wordsBox(collection, run);
  const using = usingChoice(collection, run);
  const likes = feedback(collection, run);
  const options = searchOptions(collection, run);
  const modes = segments("Search by", [...editors.keys()], (choice) => {
    choose(choice);
    likes.set([]);
    run();
  });
  const slot = el("div");
  const output = el("div", "output");
  const items = browser(collection, life);
  const hits = results(collection, button("Clear", clear, { icon: "close" }), likes.buttons, life);
  /** @type {Editor} */
  let editor = example;
  let mode = exampleMode;
  /** @type {PanelState} */
  const fresh = { mode, words: "", opinions: [] };
  /** What to go back to when the address stops naming an item. */
  let stateBefore = fresh;
  /** @type {string | null} */
  let shownId = null;
  let stale = true;
  let browsedTo = 0;

  /** @param {string} choice */
  function choose(choice) {
    mode = choice;
    editor = editors.get(choice) ?? example;
    modes.press(choice);
    fill(slot, editor.element);
  }

  /** @param {PanelState} state */
  function restore(state) {
    choose(state.mode);
    words.set(state.words);
    likes.set(state.opinions);
  }

  function offerWhatApplies() {
    const [first, ...others] = using.read();
    const isPicture = editor === example && others.length === 0;
    const isAlone = !words.text() && likes.opinions().length === 0;
    const kind = descriptorNamed(collection, first ?? "")?.kind;
    options.offer({
      aspect: isPicture && kind === "color_texture",
      // Keypoints find any turn by themselves.
      orientations: isPicture && isAlone && kind !== "keypoints",
    });
    words.offerBalance(Boolean(words.text()) && (!editor.isEmpty() || likes.opinions().length > 0));
  }

  async function makeQuery() {
    const names = using.read();
    const reader = names.find((name) => descriptorNamed(collection, name)?.kind === "siglip") ?? collection.words;
    const parts = {
      example: editor.isEmpty() ? undefined : await editor.query(options.framing()),
      words: words.text() ? { text: words.text(), using: reader, weight: words.weight() } : undefined,
      opinions: likes.opinions(),
      using: names,
    };
    return compose(collection, parts, options.read());
  }

  function run() {
    offerWhatApplies();
    const browsing = output.firstChild === items.element;
    if (editor.isEmpty() && !words.text() && likes.opinions().length === 0) {
      hits.cancel();
      if (!browsing) fill(output, items.element);
      items.show();
      if (!browsing) scrollTo(0, browsedTo);
      return;
    }
    if (browsing) browsedTo = scrollY;
    if (output.firstChild !== hits.element) fill(output, hits.element);
    if (browsing) scrollTo(0, 0);
    hits.search(makeQuery);
  }

  function clear() {
    for (const each of editors.values()) each.clear();
    restore({ ...fresh, mode });
    shownId = null;
    location.assign(viewLink(collection.name));
    run();
  }

  /** @param {string | null} id The stored item to search for. */
  function show(id) {
    if (id !== shownId) {
      if (shownId === null) stateBefore = { mode, words: words.text(), opinions: likes.opinions() };
      example.useItem(id);
      restore(id === null ? stateBefore : fresh);
      if (output.firstChild === hits.element) scrollTo(0, 0);
    }
    if (stale || id !== shownId) run();
    stale = false;
    shownId = id;
  }

  /** @param {Blob} file */
  function useFile(file) {
    example.useFile(file);
    restore({ ...fresh, words: words.text() });
    stale = true;
    shownId = null;
  }

  function expire() {
    stale = true;
    items.expire();
  }

  choose(mode);
  const controls = [words.element, modes.element, slot, likes.element, using.element, options.element];
  const panel = el("aside", { className: "panel card", ariaLabel: "Query" }, ...controls);
  return { element: el("div", "search", panel, output), show, useFile, expire };
}
