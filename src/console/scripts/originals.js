// The files that the browser has been given, which show more than the server's thumbnails do.

/** @import { Found } from "./files.js" */

/** By collection and file name. @type {Map<string, Found[]>} */
const given = new Map();

/** @param {string} collection @param {string} path */
const keyOf = (collection, path) => `${collection}/${path.split("/").at(-1)}`;

/** @param {string} collection @param {Found[]} files */
export function rememberOriginals(collection, files) {
  for (const file of files) {
    const key = keyOf(collection, file.id);
    const namesakes = given.get(key) ?? [];
    namesakes.push(file);
    given.set(key, namesakes);
  }
}

/** The file that an item was made from. One that has changed in size since then is not it.
 * @param {string} collection @param {import("./api.js").Item} item */
export async function findOriginal(collection, { id, source }) {
  // The folder may lie above or below the one that was added, but then only the size can tell that it is the file.
  /** @param {Found} found */
  const isRelated = (found) => source && (id.endsWith(`/${found.id}`) || found.id.endsWith(`/${id}`));
  const namesakes = (given.get(keyOf(collection, id)) ?? []).toReversed();
  for (const found of [...namesakes.filter((each) => each.id === id), ...namesakes.filter(isRelated)]) {
    const file = await found.open().catch(() => undefined);
    if (file && (!source || file.size === source.bytes)) return file;
  }
  return undefined;
}
