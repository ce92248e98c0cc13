// The options that apply to any query.

import { codeInput, field, filterInput, jsonIn, numberIn, radiusInput, select } from "../controls.js";
import { el } from "../dom.js";

/** @param {import("../collection.js").Collection} collection @param {() => void} onchange */
export function searchOptions(collection, onchange) {
  const k = el("input", { name: "k", type: "number", min: "1", max: "10000", value: "30", placeholder: "Default" });
  const [radius, filter, groupBy] = [radiusInput("Any"), filterInput(), codeInput("group_by", "Field")];
  const aspect = select("aspect", { "": "Everything", color: "Colour", layout: "Layout", structure: "Structure" });
  const orientations = select("orientations", { "": "As it is", mirror: "Also mirrored", all: "Any turn or flip" });
  const strategy = select("strategy", { "": "Index", scan: "Scan all" });
  const fields = el(
    "div",
    "options",
    field("Hits (k)", k),
    field("Radius", radius),
    collection.colors && field("Aspect", aspect),
    collection.pictures && field("Orientation", orientations),
    field("Filter", filter, "wide"),
    field("Group by", groupBy),
    collection.info && field("Strategy", strategy),
  );
  // On a phone they would push the hits off the screen.
  const open = matchMedia("(min-width: 761px)").matches;
  const element = el("details", { open, onchange }, el("summary", {}, "Options"), fields);

  const read = () => ({
    k: numberIn(k),
    radius: numberIn(radius),
    filter: jsonIn(filter),
    group_by: groupBy.value.trim() || undefined,
    strategy: strategy.value || undefined,
  });

  /** @param {HTMLSelectElement} control */
  const chosenIn = (control) => (control.disabled ? undefined : control.value || undefined);

  /** @returns {import("./editor.js").Framing} */
  const framing = () => ({ aspect: chosenIn(aspect), orientations: chosenIn(orientations) });

  /** @param {{aspect: boolean, orientations: boolean}} offered */
  function offer(offered) {
    aspect.disabled = !offered.aspect;
    orientations.disabled = !offered.orientations;
  }
  return { element, read, framing, offer };
}
