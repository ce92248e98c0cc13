// The selection as a file for `lookalike clean --plan`, with the commands to run.

import { key } from "../api.js";
import { openDialog } from "../dialog.js";
import { el } from "../dom.js";
import { lookalike } from "../shell.js";

/** A browser renames a second `plan.json`, and the command would then run the first. @param {string} collection */
function fileName(collection) {
  const time = new Date().toISOString().slice(0, "2000-01-01T00:00:00".length);
  return `plan-${collection}-${time.replace(/[-:]/g, "")}.json`;
}

/** @param {string} collection @param {import("../api.js").Match} match @param {import("./group.js").Group[]} groups
 * @param {string} selection It, in words. */
export function downloadPlan(collection, match, groups, selection) {
  const planned = groups
    .filter(({ selected }) => selected.size > 0)
    .map(({ keeper, spares, selected }) => ({
      keep: keeper,
      ids: [keeper, ...spares.filter((id) => selected.has(id))],
    }));
  const file = new Blob([JSON.stringify({ match, groups: planned }, null, 2)], { type: "application/json" });
  const name = fileName(collection);
  const link = el("a", { href: URL.createObjectURL(file), download: name });
  link.click();

  // No comparison can confirm this level, so `clean` wants to be told of it.
  const level = match === "similar" ? ["--match", match] : [];
  const list = lookalike("clean", collection, "FOLDER", "--plan", name, ...level);
  const steps = [
    el("p", {}, `${selection}. No file has been touched yet.`),
    el(
      "p",
      "muted",
      "Run these where your browser saved the plan, with the folder that you added in place of FOLDER.",
      key() && " Set LOOKALIKE_KEY to the admin key first.",
    ),
    step("List what would be moved", list),
    step("Move the spare files to the trash", `${list} --apply`),
    step("Put them back", lookalike("clean", "--undo")),
  ];
  const dialog = openDialog("The plan is downloaded", el("div", "stack", ...steps));
  dialog.addEventListener("close", () => URL.revokeObjectURL(link.href));
}

/** @param {string} purpose @param {string} command */
const step = (purpose, command) => el("div", "field", el("span", {}, purpose), el("pre", {}, command));
