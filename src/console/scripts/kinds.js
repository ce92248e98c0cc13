// The kinds of descriptor, in plain words.

/**
 * @typedef {object} Extractor
 * @property {string} holds What a collection of it holds.
 * @property {string} by What a search with it compares.
 * @property {string} name The name to suggest for a further descriptor.
 * @property {"pictures" | "sound" | "notes"} reads
 */

/** @type {Record<string, Extractor>} */
export const EXTRACTORS = {
  color_texture: { holds: "Pictures", by: "colour and texture", name: "colours", reads: "pictures" },
  semantic: { holds: "Pictures", by: "what they show", name: "meaning", reads: "pictures" },
  siglip: { holds: "Pictures", by: "words that describe them", name: "words", reads: "pictures" },
  keypoints: { holds: "Pictures", by: "a part that they share", name: "parts", reads: "pictures" },
  scalable_color: { holds: "Pictures", by: "colour histogram", name: "histogram", reads: "pictures" },
  color_structure: { holds: "Pictures", by: "colour structure", name: "structure", reads: "pictures" },
  sift: { holds: "Pictures", by: "local features", name: "features", reads: "pictures" },
  shape: { holds: "Silhouettes", by: "outline", name: "outline", reads: "pictures" },
  audio: { holds: "Recordings", by: "how they sound", name: "sound", reads: "sound" },
  melody: { holds: "MIDI files", by: "melody", name: "melody", reads: "notes" },
};

/** The descriptors that users make themselves, each with a space to start from.
 * @type {Record<string, {holds: string, space: import("./api.js").Fields}>} */
export const RAW = {
  signature: { holds: "Your own signatures", space: { kind: "sqfd", dims: 7, similarity: "gaussian", alpha: 1 } },
  vector: { holds: "Vectors", space: { kind: "cosine", dims: 384 } },
  series: { holds: "Time series", space: { kind: "dtw" } },
  text: { holds: "Strings", space: { kind: "edit" } },
  set: { holds: "Sets", space: { kind: "jaccard" } },
  tree: { holds: "Trees", space: { kind: "tree_edit" } },
};

/** @param {string | undefined} kind Of an extractor. */
export function comparedBy(kind) {
  const by = kind ? (EXTRACTORS[kind]?.by ?? kind) : "your own data";
  return by.charAt(0).toUpperCase() + by.slice(1);
}
