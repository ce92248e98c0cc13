// The dialog that asks for a key.

import { ApiError, key, listCollections, setKey } from "./api.js";
import { announceChange } from "./collection.js";
import { field } from "./controls.js";
import { openForm } from "./dialog.js";
import { el } from "./dom.js";

/** A search key is refused the list of collections. @param {unknown} error */
export const isSearchKey = (error) => error instanceof ApiError && error.code === "admin_key_needed";

/** @type {HTMLDialogElement | undefined} */
let dialog;

export function askForKey() {
  if (dialog?.open) return;
  const input = el("input", { name: "key", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const send = async () => {
    const before = key();
    setKey(input.value.trim());
    await listCollections().catch((error) => {
      if (isSearchKey(error)) return;
      setKey(before);
      throw error;
    });
    announceChange();
  };
  const text =
    "The admin key allows everything. A search key or a token only searches, and sees only what a collection's " +
    "“public” setting shows. The key is kept until this tab closes.";
  dialog = openForm({ title: "Enter a key", action: "Continue", send }, el("p", "muted", text), field("Key", input));
}
