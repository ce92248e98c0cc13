// Joins an example, words and opinions into one query.

import { base64, getSpreads } from "../api.js";
import { DEFAULT } from "../collection.js";

/**
 * @import { Fields } from "../api.js"
 * @import { Collection } from "../collection.js"
 * @import { TitledQuery } from "./editor.js"
 * @typedef {Fields & {using?: string, weight: number}} Term
 * @typedef {object} Parts
 * @property {TitledQuery | undefined} example What an editor holds.
 * @property {{text: string, using: string | undefined, weight: number} | undefined} words
 * @property {import("./feedback.js").Opinion[]} opinions
 * @property {string[]} using The descriptors under which the example and the opinions are compared.
 */

/** What is disliked has this much say beside all that is sought. With more, hits would only be far from it. */
const DISLIKES_SHARE = 0.5;
/** The distances from words to pictures spread about this many times less than those between pictures, which
 * are what the server measures. */
const WORDS_NARROWER = 3;
/** The fields of a query that belong to what is sought. The rest are options of the whole search. */
const TERM_FIELDS = "signature vector series text set tree keypoints file id palette using crop aspect".split(" ");

/** @param {Parts} parts */
function titleOf({ example, words, opinions }) {
  const sought = [example?.title, words && `“${words.text}”`].filter(Boolean).join(" and ");
  const liked = opinions.filter(({ isLiked }) => isLiked).length;
  const disliked = opinions.length - liked;
  return [sought, liked && `more like ${liked}`, disliked && `less like ${disliked}`].filter(Boolean).join(", ");
}

/** @param {Parts} parts */
const isBlend = ({ example, words, opinions, using }) =>
  opinions.length > 0 || Boolean(example && (words || (using.length > 1 && !example.fields.using)));

/** One term for each descriptor, which together have this weight.
 * @param {Fields} sought @param {number} weight @param {string[]} using @returns {Term[]} */
const underEach = (sought, weight, using) =>
  using.map((name) => ({ ...sought, using: name, weight: weight / using.length }));

/** @param {TitledQuery} example @param {string[]} using @returns {Promise<Term[]>} */
async function exampleTerms({ fields, file }, using) {
  if (Array.isArray(fields.blend)) return fields.blend.map((term) => ({ weight: 1, using: fields.using, ...term }));
  const sought = Object.fromEntries(Object.entries(fields).filter(([name]) => TERM_FIELDS.includes(name)));
  if (file) sought.file = await base64(file);
  return underEach(sought, 1, typeof fields.using === "string" ? [fields.using] : using);
}

/** @param {Parts} parts @returns {Promise<Term[]>} */
async function termsOf({ example, words, opinions, using }) {
  const terms = example ? await exampleTerms(example, using) : [];
  const liked = opinions.filter(({ isLiked }) => isLiked);
  const disliked = opinions.filter(({ isLiked }) => !isLiked);
  const soughtWeight = (example ? 1 : 0) + (words?.weight ?? 0) + liked.length;
  const dislikeWeight = (-DISLIKES_SHARE * (soughtWeight || 1)) / disliked.length;
  if (words) terms.push({ ...words, weight: words.weight * WORDS_NARROWER });
  terms.push(...liked.flatMap(({ item }) => underEach({ id: item.id }, 1, using)));
  terms.push(...disliked.flatMap(({ item }) => underEach({ id: item.id }, dislikeWeight, using)));
  return terms;
}

/** Dividing by the spread of its distances gives each descriptor an equal say. A search key may not read spreads.
 * @param {Collection} collection @param {Term[]} terms */
async function weighed({ name, info }, terms) {
  const isMixed = new Set(terms.map(({ using = DEFAULT }) => using)).size > 1;
  const spreads = isMixed && info ? await getSpreads(name) : {};
  return terms.map((term) => {
    const deviation = spreads[term.using ?? DEFAULT]?.deviation || 1;
    return { ...term, weight: Number((term.weight / deviation).toPrecision(3)) };
  });
}

/** @param {Collection} collection @param {Parts} parts @param {Fields} options @returns {Promise<TitledQuery>} */
export async function compose(collection, parts, options) {
  const { example, words, using } = parts;
  const title = titleOf(parts);
  if (isBlend(parts)) {
    const own = Object.entries(example?.fields ?? {}).filter(([name]) => !TERM_FIELDS.includes(name));
    const blend = await weighed(collection, await termsOf(parts));
    return { title, fields: { ...options, ...Object.fromEntries(own), blend } };
  }
  if (!example) return { title, fields: { text: words?.text, using: words?.using, ...options } };
  // Without `using`, the server chooses the descriptor that reads words for a `text`.
  const named = using.find((name) => name !== DEFAULT);
  return { ...example, fields: { ...options, using: named, ...example.fields } };
}
