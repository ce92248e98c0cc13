// Measures what each α does to quality and speed, and applies one.

import { analyse, changeCollection } from "./api.js";
import { descriptorChoice } from "./choice.js";
import { announceChange, descriptorNamed, settingsFor } from "./collection.js";
import { codeInput, field, form, select, submitButton } from "./controls.js";
import { el, fill } from "./dom.js";
import { counted, rough, whole } from "./format.js";
import { runJob } from "./job.js";
import { drawMethods } from "./methods.js";
import { drawHistogram, plot } from "./plot.js";

/** @import { Analysis, AnalysisRow } from "./api.js" */
/** @import { Collection } from "./collection.js" */

/** @param {string} text */
function numbers(text) {
  const words = text.split(/[\s,]+/).filter(Boolean);
  const wrong = words.find((word) => !(Number(word) > 0));
  if (wrong) throw new Error(`each α must be a positive number, which "${wrong}" is not`);
  return words.length ? words.map(Number) : undefined;
}

/** @param {Collection} collection @param {AbortSignal} life */
export function analysisView(collection, life) {
  const [alphas, label] = [codeInput("alphas", "Default, or 0.1, 1, 10"), codeInput("label", "Such as folder")];
  const similarity = select("similarity", { "": "As now", gaussian: "Gaussian", heuristic: "Heuristic" });
  const methods = select("methods", { "": "Skip", compare: "Compare" });
  const [output, tables] = [el("div", "stack"), el("div", "stack")];
  const using = descriptorChoice(collection, "Descriptor");
  using.control.onchange = () => {
    analysis = undefined;
    fill(output);
    show();
  };
  /** @type {Analysis | undefined} */
  let analysis;
  const run = () =>
    runJob(output, "Analysing", life, async (watcher) => {
      const chosen = { similarity: similarity.value || undefined, label: label.value.trim() || undefined };
      const fields = {
        using: using.control.value,
        alphas: numbers(alphas.value),
        methods: Boolean(methods.value),
        ...chosen,
      };
      // The rows must stay those of the descriptor on show, to which "Apply" applies them.
      using.control.disabled = true;
      analysis = await analyse(collection.name, fields, watcher).finally(() => {
        using.control.disabled = false;
      });
      analysis.rows.sort((a, b) => (a.alpha ?? 0) - (b.alpha ?? 0));
      drawTables(analysis);
      const sample = `Measured on ${whole(analysis.sampled_items)} of ${counted(analysis.items, "item")}.`;
      return el("div", "stack", drawPlots(analysis.rows), tables, el("p", "muted", sample));
    });
  const text = "Measures how well the distance ranks and indexes these items. Under SQFD, α changes both.";
  const heading = el("header", {}, el("h1", {}, "Analysis"), el("p", "muted", text));
  const tuning = [field("Values of α", alphas, "wide"), field("Similarity", similarity)];
  const controls = form(
    "card row",
    run,
    using.element,
    ...tuning,
    field("Class field, for quality", label),
    field("Access methods", methods),
    submitButton("Run analysis"),
  );
  const element = el("section", "report", heading, controls, output);
  /** @param {Analysis} analysis */
  function drawTables(analysis) {
    const compared = analysis.rows.map((row) => drawMethods(collection, using.control.value, row));
    fill(tables, el("div", "card scrolls", drawTable(collection, using.control.value, analysis)), ...compared);
  }
  function show() {
    const tunable = descriptorNamed(collection, using.control.value)?.info?.space.kind === "sqfd";
    for (const each of tuning) each.hidden = !tunable;
    if (!tunable) alphas.value = similarity.value = "";
    if (analysis) drawTables(analysis);
  }
  return { element, show };
}

/** @param {AnalysisRow[]} rows */
function drawPlots(rows) {
  const alphas = rows.flatMap((row) => row.alpha ?? []);
  if (alphas.length < 2) return null;
  /** @param {string} title @param {string} hint @param {"mean_average_precision" | "intrinsic_dimensionality"} measure */
  const single = (title, hint, measure) =>
    plot(title, hint, alphas, [{ name: title, values: rows.map((row) => row[measure]) }]);
  /** @param {string} title @param {string} hint @param {"distance_computations" | "speedup"} measure */
  const byBound = (title, hint, measure) =>
    plot(title, hint, alphas, [
      { name: "Projection", values: rows.map((row) => row.projection?.[measure]) },
      { name: "Triangle", values: rows.map((row) => row.triangle?.[measure]) },
    ]);
  return el(
    "div",
    "plots",
    single("Mean average precision", "Higher finds more of the same class", "mean_average_precision"),
    single("Intrinsic dimensionality", "Lower is easier to index", "intrinsic_dimensionality"),
    byBound("Distances a query", "Fewer is faster", "distance_computations"),
    byBound("Speed-up", "Times faster than a scan", "speedup"),
  );
}

/** @param {Collection} collection @param {string} using @param {Analysis} analysis */
function drawTable(collection, using, { rows, similarity, recommended_alpha }) {
  const info = descriptorNamed(collection, using)?.info;
  /** @param {import("./api.js").Cost | null} cost */
  const cost = (cost) => (cost ? `${whole(cost.distance_computations)} distances, ${rough(cost.speedup)}×` : "–");
  /** @param {AnalysisRow} row */
  const cells = (row) => {
    const apply = async () => {
      await changeCollection(collection.name, settingsFor(using, { space: { alpha: row.alpha, similarity } }));
      announceChange();
    };
    const best = row.alpha !== null && row.alpha === recommended_alpha;
    const inUse =
      similarity === (info?.space.similarity ?? null) && (row.alpha === null || row.alpha === info?.space.alpha);
    return [
      el("b", {}, String(row.alpha ?? "–"), best && el("span", "badge", "Recommended")),
      drawHistogram(row.histogram),
      rough(row.intrinsic_dimensionality),
      rough(row.mean_average_precision),
      cost(row.projection),
      cost(row.triangle),
      rough(row.triangle_violations),
      inUse ? el("span", "badge in-use", "In use") : form("", apply, submitButton("Apply", best ? "primary" : "")),
    ];
  };
  const titles = [
    "α",
    "Distances",
    "Dimensionality",
    "mAP",
    "Projection",
    "Triangle",
    "Triangle violations",
    "Setting",
  ];
  return el(
    "table",
    {},
    el("thead", {}, el("tr", {}, ...titles.map((title) => el("th", { scope: "col" }, title)))),
    el("tbody", {}, ...rows.map((row) => el("tr", {}, ...cells(row).map((cell) => el("td", {}, cell))))),
  );
}
