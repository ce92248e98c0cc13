// A long call, with a progress bar and a way to stop it.

import { button, problem } from "./controls.js";
import { el, fill } from "./dom.js";

/**
 * @param {HTMLElement} output Shows the progress, and then what `work` returns or throws.
 * @param {string} label
 * @param {AbortSignal} life
 * @param {(watcher: import("./api.js").Watcher) => Promise<Element>} work
 */
export async function runJob(output, label, life, work) {
  const stop = new AbortController();
  const signal = AbortSignal.any([life, stop.signal]);
  const bar = el("progress", { ariaLabel: label });
  fill(
    output,
    el(
      "div",
      "card spread",
      el("span", {}, label),
      bar,
      button("Stop", () => stop.abort()),
    ),
  );
  /** @type {import("./api.js").Watcher["report"]} */
  const report = (done, total) => {
    if (total) bar.value = done / total;
  };
  fill(output, await work({ signal, report }).catch((error) => !signal.aborted && problem(error)));
}
