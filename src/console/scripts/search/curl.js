// The current query as a command for a POSIX shell.

import { base64, key, queryPath, SERVER } from "../api.js";
import { openDialog } from "../dialog.js";
import { el } from "../dom.js";
import { quoted } from "../shell.js";

/** @import { Query } from "../api.js" */

/** Longer bodies go through standard input, since systems limit the length of an argument. */
const LONGEST_ARGUMENT = 4096;

/** @param {string} name @param {Query} query */
async function command(name, { fields, file }) {
  // A sketch, a thumbnail or a pasted picture is not on disk, so it travels inside the JSON.
  const onDisk = file instanceof File ? file : undefined;
  const parts = [`curl ${quoted(SERVER + queryPath(name, "search", { fields, file: onDisk }))}`];
  if (key()) parts.push('-H "Authorization: Bearer $LOOKALIKE_KEY"');
  if (onDisk) {
    parts.push(`--data-binary ${quoted(`@./${onDisk.name}`)}`);
  } else {
    const body = JSON.stringify(file ? { ...fields, file: await base64(file) } : fields);
    parts.push("-H 'Content-Type: application/json'");
    parts.push(body.length > LONGEST_ARGUMENT ? `-d @- <<'JSON'\n${body}\nJSON` : `-d ${quoted(body)}`);
  }
  return parts.join(" \\\n  ");
}

/** @param {string} name @param {Query} query */
export async function copyAsCurl(name, query) {
  const value = await command(name, query);
  const text = el("textarea", { className: "code", value, rows: 8, readOnly: true, ariaLabel: "Command" });
  const status = el("p", { role: "status" });
  const needs = [
    query.file instanceof File && `Run it in the folder that holds ${query.file.name}.`,
    key() && "Set LOOKALIKE_KEY to your key first. A search key sees only what the “public” setting shows.",
  ];
  openDialog("Copy as curl", el("div", "stack", text, status));
  try {
    await navigator.clipboard.writeText(value);
    needs.unshift("Copied to the clipboard.");
  } catch {
    // Browsers offer the clipboard only to HTTPS and localhost.
    text.select();
    needs.unshift("Press Ctrl+C or ⌘C to copy it.");
  }
  status.textContent = needs.filter(Boolean).join(" ");
}
