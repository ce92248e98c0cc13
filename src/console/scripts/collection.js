// What a collection can do, as its settings tell.

/**
 * @import { CollectionInfo } from "./api.js"
 * @typedef {object} Collection
 * @property {string} name
 * @property {CollectionInfo | undefined} info Absent under a search key, which may not read it.
 * @property {boolean} files Whether it has an extractor.
 * @property {boolean} pictures
 * @property {boolean} colors Whether it can be searched by palette, sketch and aspect.
 */

/** @type {Record<string, {label: string, pictures: boolean}>} */
export const EXTRACTORS = {
  color_texture: { label: "Pictures, by colour and texture", pictures: true },
  semantic: { label: "Pictures, by what they show", pictures: true },
  scalable_color: { label: "Pictures, by colour histogram", pictures: true },
  color_structure: { label: "Pictures, by colour structure", pictures: true },
  sift: { label: "Pictures, by local features", pictures: true },
  shape: { label: "Silhouettes, by outline", pictures: true },
  audio: { label: "Sound recordings", pictures: false },
  melody: { label: "Melodies in MIDI files", pictures: false },
};

/** @param {string} name @param {CollectionInfo} [info] @returns {Collection} */
export function describe(name, info) {
  const kind = info ? (info.extractor?.kind ?? "") : "color_texture";
  const colors = kind === "color_texture";
  return { name, info, files: kind !== "", pictures: EXTRACTORS[kind]?.pictures ?? false, colors };
}

/** Fires "change" after the console has written to the server. */
export const changes = new EventTarget();

export const announceChange = () => changes.dispatchEvent(new Event("change"));
