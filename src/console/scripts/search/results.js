// Runs a query, and shows its descriptor, its cost and its hits.

import { extract, getItem, search } from "../api.js";
import { DEFAULT, descriptorNamed } from "../collection.js";
import { button, notice, problem } from "../controls.js";
import { el, fill } from "../dom.js";
import { drawDescriptor } from "../figure.js";
import { rough, whole } from "../format.js";
import { modelProgress } from "../models.js";
import { queryWithRegion, uncropped } from "../region.js";
import { copyAsCurl } from "./curl.js";
import { gallery } from "./gallery.js";

/** @import { Answer, Box, Item, Query } from "../api.js" */
/** @import { TitledQuery } from "./editor.js" */
/** @typedef {{made?: TitledQuery, answer?: Answer, drawn?: Element | null, remark: Element | null}} Outcome */

/** @param {string} name @param {Query} query @param {AbortSignal} signal */
async function drawQuery(name, { fields, file }, signal) {
  // A palette's centroids have no position, words look like any vector, and a blend is several things.
  if (fields.palette || fields.blend || fields.text !== undefined) return null;
  const using = String(fields.using ?? DEFAULT);
  if (typeof fields.id !== "string") {
    return drawDescriptor(await extract(name, { fields: { ...fields, using }, file }, signal));
  }
  const item = await getItem(name, fields.id, signal);
  return drawDescriptor(item.descriptors?.[using] ?? item);
}

/** @param {Answer} answer @param {boolean} isBlend Each of its terms counts its own comparisons. */
function drawStats({ hits, truncated, stats }, isBlend) {
  const distances = whole(stats.distance_computations);
  /** @param {string} term @param {string} value */
  const stat = (term, value) => el("div", {}, el("dt", {}, term), el("dd", {}, value));
  return [
    stat(truncated ? "Hits, of more" : "Hits", whole(hits.length)),
    stat("Search", `${rough(stats.search_ms)} ms`),
    stats.extract_ms > 0 && stat("Extraction", `${rough(stats.extract_ms)} ms`),
    // A key from which items are hidden is not told.
    stats.distance_computations > 0 &&
      (isBlend ? stat("Distances", distances) : stat("Compared", `${distances} of ${whole(stats.items)}`)),
  ];
}

/** @param {import("../collection.js").Collection} collection @param {HTMLElement} clear
 * @param {(hit: Item) => HTMLElement} feedbackButtons @param {AbortSignal} life */
export function results(collection, clear, feedbackButtons, life) {
  const hits = gallery(collection, life, adorn);
  const figure = el("div", "preview");
  const title = el("h1");
  const stats = el("dl", "stats");
  const message = el("div");
  const model = modelProgress();
  /** @type {TitledQuery | undefined} */
  let query;
  let running = new AbortController();
  /** The hit whose part is drawn on the query. @type {Item | undefined} */
  let pointedAt;
  const curl = button("Copy as curl", () => query && copyAsCurl(collection.name, query), { icon: "code" });
  const heading = el("div", { className: "heading", ariaLive: "polite" }, title, stats);
  const header = el("header", "card summary", figure, heading, el("div", "actions", hits.toggle, curl, clear));
  const element = el("section", "results stack", header, model.element, message, hits.grid.element);

  /** @param {HTMLElement} tile @param {Item} hit */
  function adorn(tile, hit) {
    if (!hit.region) return tile.append(feedbackButtons(hit));
    for (const type of ["pointerenter", "focusin"]) tile.addEventListener(type, () => pointAt(hit));
  }

  /** @param {Item | undefined} hit */
  async function pointAt(hit) {
    pointedAt = hit;
    if (!hit?.region || !query?.picture) return;
    // The server reads formats that the browser cannot show.
    const drawn = await queryWithRegion(query.picture, hit.region.query).catch(() => null);
    if (pointedAt === hit) fill(figure, drawn);
  }

  /** @param {() => Promise<TitledQuery>} make @param {AbortSignal} signal @returns {Promise<Outcome>} */
  async function attempt(make, signal) {
    /** @type {TitledQuery | undefined} */
    let made;
    try {
      made = await make();
      const isByParts = descriptorNamed(collection, String(made.fields.using ?? DEFAULT))?.kind === "keypoints";
      // The hits matter more than the figure, which a search key may not be allowed.
      const drawing = isByParts ? null : drawQuery(collection.name, made, signal).catch(() => null);
      const searching = search(collection.name, made, signal);
      const answer = await (collection.info ? model.during(searching) : searching);
      const crop = /** @type {Box | undefined} */ (made.fields.crop);
      if (crop) answer.hits = answer.hits.map((hit) => uncropped(hit, crop));
      const advice = isByParts ? "No stored picture shares a part with it." : "Try a wider radius or another filter.";
      return { made, answer, drawn: await drawing, remark: answer.hits.length ? null : notice("No hits", advice) };
    } catch (error) {
      return { made, remark: problem(error) };
    }
  }

  /** @param {() => Promise<TitledQuery>} make */
  async function run(make) {
    running.abort();
    running = new AbortController();
    const { signal } = running;
    element.ariaBusy = "true";
    const { made, answer, drawn, remark } = await attempt(make, signal);
    if (signal.aborted) return;
    query = made;
    hits.query.picture = query?.picture;
    curl.disabled = !query;
    title.textContent = query?.title ?? "Search";
    title.title = title.textContent;
    fill(figure, drawn);
    fill(stats, ...(answer ? drawStats(answer, Boolean(made?.fields.blend)) : []));
    fill(message, remark);
    hits.grid.show(answer?.hits ?? []);
    pointAt(answer?.hits[0]);
    element.ariaBusy = null;
  }
  return { element, search: run, cancel: () => running.abort() };
}
