// Decides what the page shows, from the address and from what the server holds.

import { analysisView } from "./analysis.js";
import { ApiError, events, listCollections } from "./api.js";
import { changes, describe, hasSameViews } from "./collection.js";
import { button, field, form, nameInput, notice, submitButton } from "./controls.js";
import { el, fill } from "./dom.js";
import { dropZones } from "./drop.js";
import { duplicatesView } from "./duplicates/view.js";
import { fromDrop, fromFiles } from "./files.js";
import { sentence } from "./format.js";
import { header, updateHeader } from "./header.js";
import { askForKey, isSearchKey } from "./key.js";
import { currentRoute, viewLink } from "./route.js";
import { searchView } from "./search/view.js";
import { settingsView } from "./settings/view.js";
import { upload, uploads } from "./upload.js";
import { welcome } from "./welcome.js";

/** @import { Collection } from "./collection.js" */

const FIRST_COLLECTION = "photos";

const main = el("main");
/** Absent under a search key. @type {import("./api.js").CollectionInfo[] | undefined} */
let all;
/** The collection in use. @type {ReturnType<typeof open> | undefined} */
let current;
let loads = 0;

/** Its views last while it is open, so that each tab keeps its state. @param {Collection} collection */
function open(collection) {
  const life = new AbortController();
  const search = searchView(collection, life.signal);
  const views = new Map([
    ["duplicates", duplicatesView(collection, life.signal)],
    ["analysis", analysisView(collection, life.signal)],
    ["settings", settingsView(collection)],
  ]);
  return { collection, life, search, views };
}

/** @param {Element} page */
function present(page) {
  if (main.firstChild === page) return;
  fill(main, page);
  scrollTo(0, 0);
}

function close() {
  current?.life.abort();
  current = undefined;
}

/** @param {Element} page */
function presentAlone(page) {
  close();
  updateHeader(all, undefined);
  present(page);
}

function askForName() {
  const name = nameInput("collection");
  const go = () => location.assign(viewLink(name.value));
  const text = "A search key cannot list collections, so give the name of one.";
  return notice("Which collection?", text, form("row", go, field("Collection", name), submitButton("Open")));
}

function show() {
  const route = currentRoute();
  const name = route.collection || (all && (all[0]?.name ?? FIRST_COLLECTION));
  if (!name) return presentAlone(askForName());
  const info = all?.find((each) => each.name === name);
  const collection = describe(name, info);
  if (current && !hasSameViews(current.collection, collection)) close();
  current ??= open(collection);
  Object.assign(current.collection, collection);
  // Without this, adding a collection that sorts earlier would change what the page shows.
  if (info && !route.collection) history.replaceState(null, "", viewLink(name));
  updateHeader(all, collection, route.view);
  const view = info && current.views.get(route.view);
  if (view) {
    present(view.element);
    view.show();
  } else if (all && !info?.items) {
    present(welcome(collection));
  } else {
    present(current.search.element);
    current.search.show(route.id);
  }
}

/** @param {boolean} changed Whether what the views show may be out of date. */
async function load(changed) {
  const turn = ++loads;
  if (changed) current?.search.expire();
  const outcome = await listCollections().then(
    (collections) => ({ collections, error: undefined }),
    (error) => ({ collections: undefined, error }),
  );
  if (turn !== loads) return;
  all = outcome.collections;
  if (all || isSearchKey(outcome.error)) return show();
  const locked = outcome.error instanceof ApiError && outcome.error.status === 401;
  presentAlone(
    locked
      ? notice("This server needs a key", "It was started with --admin-key.", button("Enter a key", askForKey))
      : notice(
          "The collections could not be loaded",
          sentence(outcome.error),
          button("Try again", () => load(true)),
        ),
  );
}

const searchable = () => current?.collection.files && (!all || current.collection.info?.items);

/** @param {Blob | undefined} file */
function searchWith(file) {
  if (!file || !current) return;
  current.search.useFile(file);
  history.pushState(null, "", viewLink(current.collection.name));
  show();
}

function zones() {
  /** @type {import("./drop.js").Zone[]} */
  const offered = [];
  const collection = current?.collection;
  if (searchable())
    offered.push({ icon: "search", label: "Search with it", take: ({ files }) => searchWith(files[0]) });
  if (all && collection) {
    const take = async (/** @type {DataTransfer} */ transfer) => upload(collection, await fromDrop(transfer));
    offered.push({ icon: "upload", label: `Add to ${collection.name}`, take });
  }
  return offered;
}

document.addEventListener("paste", (event) => {
  const file = event.clipboardData?.files[0];
  if (!file || !current?.collection.files) return;
  event.preventDefault();
  // A pasted picture has a name but is not on disk, so it is passed on without one.
  if (searchable()) searchWith(file.slice(0, file.size, file.type));
  else upload(current.collection, fromFiles([file]));
});
addEventListener("hashchange", () => load(false));
changes.addEventListener("change", () => load(true));
events.addEventListener("unauthorized", askForKey);
history.scrollRestoration = "manual";
document.body.append(header, main, uploads, dropZones(zones));
load(false);
