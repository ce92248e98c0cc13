// The address holds the collection, the view and the stored item being searched for, so links and Back work.

/** @typedef {{collection: string, view: string, id: string | null}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [path = "", query] = location.hash.split("?");
  const [, collection = "", view = ""] = path.split("/");
  return { collection, view: view || "search", id: new URLSearchParams(query).get("id") };
}

/** @param {string} collection @param {string} [view] */
export const viewLink = (collection, view = "search") => `#/${collection}/${view}`;

/** @param {string} collection @param {string} id */
export const similarLink = (collection, id) => `${viewLink(collection)}?${new URLSearchParams({ id })}`;
