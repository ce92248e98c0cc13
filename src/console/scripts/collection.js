// What a collection can do, as its settings tell.

import { EXTRACTORS } from "./kinds.js";

/**
 * @import { CollectionInfo, DescriptorInfo, Fields } from "./api.js"
 * @typedef {{name: string, kind: string | undefined, info?: DescriptorInfo}} Named A descriptor, and its extractor's kind.
 * @typedef {object} Collection
 * @property {string} name
 * @property {CollectionInfo | undefined} info Absent under a search key, which may not read it.
 * @property {Named[]} descriptors The default one comes first.
 * @property {boolean} files Whether it has an extractor.
 * @property {boolean} pictures
 * @property {string | undefined} colors The descriptor that can be searched by palette, sketch and aspect.
 * @property {string | undefined} words The descriptor that reads words.
 */

/** The descriptor that a collection's top-level settings describe. */
export const DEFAULT = "default";

/** What an upload gives a new collection, and so the best guess at one that may not be read. */
const USUAL = [{ name: DEFAULT, kind: "color_texture" }];

/** @param {CollectionInfo} info @returns {Named[]} */
function descriptorsOf(info) {
  /** @param {[string, DescriptorInfo]} entry */
  const named = ([name, own]) => ({ name, kind: own.extractor?.kind, info: own });
  return [named([DEFAULT, info]), ...Object.entries(info.descriptors).map(named)];
}

/** @param {string} name @param {CollectionInfo} [info] @returns {Collection} */
export function describe(name, info) {
  const descriptors = info ? descriptorsOf(info) : USUAL;
  const madeBy = (/** @type {string} */ kind) => descriptors.find((each) => each.kind === kind)?.name;
  return {
    name,
    info,
    descriptors,
    files: descriptors.some(({ kind }) => kind),
    pictures: descriptors.some(({ kind = "" }) => EXTRACTORS[kind]?.reads === "pictures"),
    colors: madeBy("color_texture"),
    words: madeBy("siglip"),
  };
}

/** Whether the views that were made for one fit the other. @param {Collection} a @param {Collection} b */
export function hasSameViews(a, b) {
  /** @param {Collection} collection */
  const outline = ({ name, info, descriptors }) =>
    JSON.stringify([name, Boolean(info), descriptors.map((each) => [each.name, each.kind])]);
  return outline(a) === outline(b);
}

/** @param {Collection} collection @param {string} name */
export const descriptorNamed = ({ descriptors }, name) => descriptors.find((each) => each.name === name);

/** A collection's settings that hold these for one descriptor. @param {string} name @param {Fields} settings */
export const settingsFor = (name, settings) => (name === DEFAULT ? settings : { descriptors: { [name]: settings } });

/** Fires "change" after the console has written to the server. */
export const changes = new EventTarget();

export const announceChange = () => changes.dispatchEvent(new Event("change"));
