// Files from a chooser or a drop, with the ids and folders that `lookalike add` would give them.

import { el } from "./dom.js";

/** @typedef {{id: string, folder?: string, open: () => Promise<File>}} Found */

/** @param {string} path From the folder that was chosen, or a lone file's name. @param {boolean} alone
 * @param {Found["open"]} open @returns {Found} */
function found(path, alone, open) {
  // macOS spells accents apart from their letters, and keyboards do not.
  const parts = path.normalize("NFC").split("/").filter(Boolean);
  // Folders dropped together keep their names, or their files could replace each other.
  return { id: parts.slice(alone && parts.length > 1 ? 1 : 0).join("/"), folder: parts.at(-2), open };
}

/** @param {Iterable<File>} files */
export const fromFiles = (files) =>
  Array.from(files, (file) => found(file.webkitRelativePath || file.name, true, async () => file));

/** @param {{multiple?: boolean, webkitdirectory?: boolean}} kind @param {(files: File[]) => void} onchoose */
export function chooser(kind, onchoose) {
  const input = el("input", { type: "file", hidden: true, ...kind });
  input.onchange = () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length) onchoose(files);
  };
  return input;
}

/** It must be called during the drop event, after which the browser empties the transfer.
 * @param {DataTransfer} transfer */
export async function fromDrop(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  // A picture dragged from another page has no entry.
  if (entries.length === 0) return fromFiles(transfer.files);
  /** @type {Found[]} */
  const all = [];
  for (const entry of entries) await walk(entry, entries.length === 1, all);
  return all;
}

/** @param {FileSystemEntry} entry @param {boolean} alone @param {Found[]} all */
async function walk(entry, alone, all) {
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    all.push(found(entry.fullPath, alone, () => new Promise((resolve, reject) => file.file(resolve, reject))));
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** A folder is read a hundred entries at a time. @returns {Promise<FileSystemEntry[]>} */
  const more = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  try {
    for (let children = await more(); children.length; children = await more()) {
      for (const child of children) await walk(child, alone, all);
    }
  } catch (error) {
    // An unreadable folder is listed among the files that failed.
    all.push(found(entry.fullPath, alone, () => Promise.reject(error)));
  }
}
