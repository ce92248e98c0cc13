// Asks for the folder that was added, so that a review can show its files.

import { button } from "../controls.js";
import { el } from "../dom.js";
import { chooser, fromFiles } from "../files.js";
import { counted, whole } from "../format.js";
import { rememberOriginals } from "../originals.js";

/** @param {import("./library.js").Library} library @param {() => string[]} idsOnShow @param {() => void} onchange */
export function folderChooser(library, idsOnShow, onchange) {
  const outcome = el("span", { className: "muted", ariaLive: "polite" });
  const input = chooser({ webkitdirectory: true }, async (files) => {
    rememberOriginals(library.collection.name, fromFiles(files));
    onchange();
    const originals = await Promise.all(idsOnShow().map((id) => library.original(id)));
    const found = originals.filter(Boolean).length;
    outcome.textContent = `Found ${whole(found)} of the ${counted(originals.length, "file")} on show`;
  });
  const choose = button("Show originals", () => input.click(), { kind: "quiet", icon: "folder" });
  choose.title = "Choose the folder that you added. Its files are read in this browser, and nothing is uploaded.";
  return el("div", "actions", input, outcome, choose);
}
