// The levels at which two items can match, in plain words.

/** @import { Match } from "../api.js" */

/** From the strictest. @type {Record<Match, {label: string, badge: string, meaning: string}>} */
export const LEVELS = {
  identical: { label: "Identical", badge: "Identical", meaning: "The same, byte for byte." },
  copy: {
    label: "Copies",
    badge: "Copy",
    meaning: "The same picture, even if resized, recompressed, turned, mirrored, or with other plain margins.",
  },
  edited: {
    label: "Copies and edits",
    badge: "Edited",
    meaning: "Also recoloured, blurred, cropped or captioned. Each may show something that the other lacks.",
  },
  similar: {
    label: "Similar",
    badge: "Similar",
    meaning: "Joined by steps no longer than the radius. Nothing is confirmed, and a group's ends may be far apart.",
  },
};

/** @param {Match} a @param {Match} b */
export function looser(a, b) {
  const order = Object.keys(LEVELS);
  return order.indexOf(a) > order.indexOf(b) ? a : b;
}
