// Stores files a few at a time, and shows the progress and each failure.

import { ApiError, importItems, putFile } from "./api.js";
import { announceChange } from "./collection.js";
import { button } from "./controls.js";
import { el, fill } from "./dom.js";
import { counted, sentence, whole } from "./format.js";
import { modelProgress } from "./models.js";
import { rememberOriginals } from "./originals.js";

/** @import { Collection } from "./collection.js" */
/** @import { Found } from "./files.js" */

/** Browsers open six connections to a host, and searches need some. */
const AT_ONCE = 4;
const MOST_LISTED = 200;
/** No key, the wrong key or no room: the remaining files would fail too. */
const FATAL = [401, 403, 507];
const MOST_UNANSWERED = 20;

export const uploads = el("div", "uploads");

/** A folder also holds hidden files and files of other kinds. The server judges those of no known type.
 * @param {Collection} collection @param {string} id @param {File} file */
const belongs = (collection, id, { type }) =>
  !/(^|\/)\./.test(id) && (type === "" || type.startsWith(collection.pictures ? "image/" : "audio/"));

/** @param {Collection} collection @param {Found[]} files */
export async function upload(collection, files) {
  const stop = new AbortController();
  const tally = { added: 0, replaced: 0, skipped: 0, failed: 0 };
  const title = el("strong", {}, `Adding ${counted(files.length, "file")} to ${collection.name}`);
  const bar = el("progress", { max: files.length, value: 0, ariaLabel: "Files done" });
  const [status, failures] = [el("p", "muted"), el("ul", "failures")];
  const head = el(
    "header",
    {},
    title,
    button("Stop", () => stop.abort(), { kind: "quiet" }),
  );
  const model = modelProgress();
  const card = el("section", "upload card", head, bar, status, model.element, failures);
  for (const earlier of uploads.querySelectorAll(".done")) earlier.remove();
  uploads.append(card);

  /** @param {string} id @param {unknown} error */
  function fail(id, error) {
    if (++tally.failed <= MOST_LISTED) failures.append(el("li", {}, el("b", {}, id), sentence(error)));
  }

  /** @param {Found} found */
  async function store({ id, folder, open }) {
    const file = await open();
    if (!folder && /\.(ndjson|jsonl)$/i.test(id)) {
      const { stored, errors } = await importItems(collection.name, file, stop.signal);
      tally.added += stored;
      for (const error of errors) fail(error.id ?? `${id}, item ${error.index + 1}`, error.message);
    } else if (folder && !belongs(collection, id, file)) {
      tally.skipped++;
    } else {
      const metadata = folder ? { folder } : undefined;
      tally[(await putFile(collection.name, id, file, metadata, stop.signal)) ? "added" : "replaced"]++;
    }
  }

  const queue = files.values();
  let unanswered = 0;
  async function work() {
    for (const found of queue) {
      if (stop.signal.aborted) return;
      try {
        await store(found);
        unanswered = 0;
      } catch (error) {
        if (stop.signal.aborted) return;
        fail(found.id, error);
        const code = error instanceof ApiError ? error.status : -1;
        if (FATAL.includes(code) || (code === 0 && ++unanswered === MOST_UNANSWERED)) stop.abort();
      }
      bar.value++;
      const counts = Object.entries(tally).filter(([, count]) => count > 0);
      status.textContent = counts.map(([what, count]) => `${whole(count)} ${what}`).join(" · ");
    }
  }

  const warn = (/** @type {Event} */ event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  rememberOriginals(collection.name, files);
  await model.during(Promise.all(Array.from({ length: AT_ONCE }, work)));
  removeEventListener("beforeunload", warn);

  const outcome = stop.signal.aborted ? "Stopped" : "Finished";
  const ending = files.length ? `${outcome} adding to ${collection.name}` : "No files were found";
  fill(
    head,
    el("strong", { role: "status" }, ending),
    button("Dismiss", () => card.remove(), { kind: "quiet" }),
  );
  card.classList.add("done");
  announceChange();
}
