// What a review knows of its items: the facts of their files, and the best picture of each.

import { getItem } from "../api.js";
import { el, loadImage } from "../dom.js";
import { dimensions, dotted, fileSize, timeTaken } from "../format.js";
import { findOriginal } from "../originals.js";
import { frame, thumbnailOrFigure } from "../preview.js";

/** @import { Source } from "../api.js" */

export class Library {
  collection;
  /** The sizes that have arrived. @type {Map<string, number>} */
  bytes = new Map();
  /** @type {Map<string, Promise<Source | undefined>>} */
  #sources = new Map();

  /** @param {import("../collection.js").Collection} collection */
  constructor(collection) {
    this.collection = collection;
  }

  /** Nothing for an item that was not made from a file, or that cannot be read now. @param {string} id */
  source(id) {
    const source = this.#sources.get(id) ?? this.#fetchSource(id);
    this.#sources.set(id, source);
    return source;
  }

  /** @param {string} id */
  async #fetchSource(id) {
    const item = await getItem(this.collection.name, id).catch(() => undefined);
    if (item?.source) this.bytes.set(id, item.source.bytes);
    return item?.source;
  }

  /** @param {string} id */
  async original(id) {
    return findOriginal(this.collection.name, { id, source: await this.source(id) });
  }

  /** The original if the browser has it and can show it, and otherwise the thumbnail. @param {string} id */
  preview(id) {
    return frame(async () => {
      const file = this.collection.pictures && (await this.original(id));
      const original = file && (await loadImage(file, ""));
      if (!original) return thumbnailOrFigure(this.collection, id);
      original.className = "original";
      return original;
    });
  }

  /** Two lines: the pixels and bytes, then the format and date. @param {string} id */
  facts(id) {
    const element = el("div", "file-facts muted");
    this.source(id).then((source) => {
      if (!source) return;
      element.append(el("p", {}, dotted(dimensions(source), fileSize(source.bytes))));
      element.append(el("p", {}, dotted(source.format?.toUpperCase(), timeTaken(source))));
    });
    return element;
  }
}
