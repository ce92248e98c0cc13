// The page of a server or a collection that holds nothing yet.

import { SERVER } from "./api.js";
import { button } from "./controls.js";
import { el } from "./dom.js";
import { chooser, fromFiles } from "./files.js";
import { lookalike } from "./shell.js";
import { upload } from "./upload.js";

/** @import { Collection } from "./collection.js" */

/** @param {Collection} collection */
export function addButtons(collection) {
  const add = (/** @type {File[]} */ files) => upload(collection, fromFiles(files));
  const [files, folder] = [chooser({ multiple: true }, add), chooser({ webkitdirectory: true }, add)];
  return el(
    "div",
    "add",
    files,
    folder,
    collection.files && button("Add folder", () => folder.click(), { icon: "folder" }),
    button("Add files", () => files.click(), { kind: "primary", icon: "upload" }),
  );
}

/** @param {Collection} collection */
export function welcome(collection) {
  const { name, files, pictures } = collection;
  const items = `${SERVER}/v1/collections/${name}/items`;
  const [title, command] = files
    ? [
        `Drop ${pictures ? "pictures" : "files"} or a folder here`,
        lookalike("add", name, pictures ? "~/Pictures" : "~/Music"),
      ]
    : ["Drop an NDJSON file here", `curl ${items} -H 'Content-Type: application/x-ndjson' --data-binary @items.ndjson`];
  const text = files
    ? ["They go into the collection ", el("b", {}, name), ". Then pick any one to find those most like it."]
    : ["Each line holds an id, a descriptor and any metadata. They go into ", el("b", {}, name), "."];
  return el(
    "section",
    "welcome",
    el("img", { src: "console/icon.svg", alt: "", width: 72, height: 72 }),
    el("h1", {}, title),
    el("p", {}, ...text),
    addButtons(collection),
    el("p", "muted", "Or from a terminal:"),
    el("pre", {}, command),
  );
}
