// Finds groups of duplicates at the level that the user chooses.

import { findDuplicates } from "../api.js";
import { descriptorChoice } from "../choice.js";
import { field, filterInput, form, jsonIn, notice, numberIn, radiusInput, submitButton } from "../controls.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { runJob } from "../job.js";
import { LEVELS } from "./levels.js";
import { review } from "./review.js";

/** @import { Duplicates, Match } from "../api.js" */
/** @import { Collection } from "../collection.js" */

/** @param {Collection} collection @param {Duplicates} found */
function drawAnswer(collection, found) {
  const undecided =
    found.undecided > 0 &&
    el("p", "effect", `What is stored could not settle ${counted(found.undecided, "pair")}. Those are not grouped.`);
  const nothing =
    found.match === "similar"
      ? `No two items lie within ${found.radius} of each other.`
      : "No two items are confirmed to match at this level.";
  return el(
    "div",
    "stack",
    undecided,
    found.groups.length ? review(collection, found) : notice("No duplicates", nothing),
  );
}

/** @param {Collection} collection @param {AbortSignal} life */
export function duplicatesView(collection, life) {
  /** @type {Match[]} */
  const levels = collection.pictures ? ["identical", "copy", "edited", "similar"] : ["identical", "similar"];
  const level = el("select", { name: "match" }, ...levels.map((each) => new Option(LEVELS[each].label, each)));
  level.value = collection.pictures ? "copy" : "similar";
  const meaning = el("p", "muted meaning");
  const radius = radiusInput(collection.files ? "Default" : "");
  const radiusField = field("Radius", radius);
  const using = descriptorChoice(collection, "Compare by");
  const filter = filterInput();
  const output = el("div", "stack");

  function explainLevel() {
    meaning.textContent = LEVELS[/** @type {Match} */ (level.value)].meaning;
    radiusField.hidden = level.value !== "similar";
    using.element.hidden = radiusField.hidden || collection.descriptors.length === 1;
  }

  const find = () =>
    runJob(output, "Looking for duplicates", life, async (watcher) => {
      const distance = level.value === "similar" && { radius: numberIn(radius), using: using.control.value };
      const fields = { match: level.value, filter: jsonIn(filter), ...distance };
      return drawAnswer(collection, await findDuplicates(collection.name, fields, watcher));
    });

  level.onchange = explainLevel;
  explainLevel();
  const text = collection.files
    ? "The console never touches your files. Select the spare ones, and download a plan that moves them to the trash."
    : "Select the spare items, and remove them.";
  const controls = [field("Match", level), using.element, radiusField, field("Filter", filter, "wide")];
  const element = el(
    "section",
    "report",
    el("header", {}, el("h1", {}, "Duplicates"), el("p", "muted", text)),
    form("card row", find, ...controls, submitButton("Find duplicates"), meaning),
    output,
  );
  return { element, show() {} };
}
