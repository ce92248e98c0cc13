// Shows how far the server is with a model, while a call waits for one.

import { listModels } from "./api.js";
import { el, fill } from "./dom.js";
import { fileSize } from "./format.js";

/** Calls that are quicker than this ask the server nothing more. */
const POLL_MS = 500;

/** @param {import("./api.js").Model} model */
function drawModel({ name, state, done, total }) {
  const isFetching = state === "fetching";
  const text = isFetching ? `Downloading ${name}: ${fileSize(done)} of ${fileSize(total)}` : `Loading ${name}`;
  const bar = el("progress", { ariaLabel: name, ...(isFetching && { max: total, value: done }) });
  return el("div", {}, el("p", "muted", text), bar);
}

export function modelProgress() {
  const element = el("div", "models");

  /** @template T @param {Promise<T>} call */
  async function during(call) {
    let isWaiting = true;
    async function poll() {
      if (!isWaiting) return;
      // The call reports its own failure.
      const models = await listModels().catch(() => []);
      if (!isWaiting) return;
      fill(element, ...models.filter(({ state }) => state === "fetching" || state === "loading").map(drawModel));
      setTimeout(poll, POLL_MS);
    }
    setTimeout(poll, POLL_MS);
    try {
      return await call;
    } finally {
      isWaiting = false;
      fill(element);
    }
  }
  return { element, during };
}
