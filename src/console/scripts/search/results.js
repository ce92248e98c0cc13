// Runs a query, and shows its descriptor, its cost and its hits.

import { extract, getItem, search } from "../api.js";
import { button, notice, problem } from "../controls.js";
import { el, fill } from "../dom.js";
import { drawDescriptor } from "../figure.js";
import { rough, whole } from "../format.js";
import { copyAsCurl } from "./curl.js";
import { gallery } from "./gallery.js";

/** @import { Answer, Query } from "../api.js" */
/** @import { TitledQuery } from "./editor.js" */

/** @param {string} name @param {Query} query @param {AbortSignal} signal */
async function drawQuery(name, query, signal) {
  const { id, palette } = query.fields;
  // A palette's centroids have no position.
  if (palette) return null;
  return drawDescriptor(await (typeof id === "string" ? getItem(name, id, signal) : extract(name, query, signal)));
}

/** @param {Answer} answer */
function drawStats({ hits, truncated, stats }) {
  /** @param {string} term @param {string} value */
  const stat = (term, value) => el("div", {}, el("dt", {}, term), el("dd", {}, value));
  return [
    stat(truncated ? "Hits, of more" : "Hits", whole(hits.length)),
    stat("Search", `${rough(stats.search_ms)} ms`),
    stats.extract_ms > 0 && stat("Extraction", `${rough(stats.extract_ms)} ms`),
    stat("Compared", `${whole(stats.distance_computations)} of ${whole(stats.items)}`),
  ];
}

/** @param {import("../collection.js").Collection} collection @param {HTMLElement} clear @param {AbortSignal} life */
export function results(collection, clear, life) {
  const { grid, toggle } = gallery(collection, life);
  const [figure, title, stats, message] = [el("div", "preview"), el("h1"), el("dl", "stats"), el("div")];
  /** @type {TitledQuery | undefined} */
  let query;
  let running = new AbortController();
  const curl = button("Copy as curl", () => query && copyAsCurl(collection.name, query), { icon: "code" });
  const heading = el("div", { className: "heading", ariaLive: "polite" }, title, stats);
  const header = el("header", "card summary", figure, heading, el("div", "actions", toggle, curl, clear));
  const element = el("section", "results stack", header, message, grid.element);

  /** @param {() => Promise<TitledQuery>} make */
  async function run(make) {
    running.abort();
    running = new AbortController();
    const { signal } = running;
    element.ariaBusy = "true";
    /** @type {TitledQuery | undefined} */
    let made;
    /** @type {Answer | undefined} */
    let answer;
    let [drawn, failure] = [/** @type {Element | null} */ (null), /** @type {Element | null} */ (null)];
    try {
      made = await make();
      // The hits matter more than the figure, which a search key may not be allowed.
      const drawing = drawQuery(collection.name, made, signal).catch(() => null);
      [answer, drawn] = await Promise.all([search(collection.name, made, signal), drawing]);
    } catch (error) {
      failure = problem(error);
    }
    if (signal.aborted) return;
    query = made;
    curl.disabled = !query;
    title.textContent = query?.title ?? "Search";
    fill(figure, drawn);
    fill(stats, ...(answer ? drawStats(answer) : []));
    fill(message, failure, answer?.hits.length === 0 && notice("No hits", "Try a wider radius or another filter."));
    grid.show(answer?.hits ?? []);
    element.ariaBusy = null;
  }
  return { element, search: run, cancel: () => running.abort() };
}
