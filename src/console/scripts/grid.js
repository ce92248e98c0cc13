// A grid of any length that keeps only the rows near the screen in the page.

import { el } from "./dom.js";

/** @import { Item } from "./api.js" */

const [LEAST_WIDTH, GAP, CAPTION] = [168, 14, 52];
const SPARE_ROWS = 2;

export class Grid {
  element = el("ul", { className: "grid", onkeydown: (event) => this.#moveFocus(event) });
  /** @type {Item[]} */
  items = [];
  /** Called while the last rows are near. */
  onend = () => {};
  #draw;
  /** The index of the first tile in the page. */
  #first = 0;
  #columns = 1;
  #rowHeight = 1;

  /** @param {(item: Item) => HTMLElement} draw @param {AbortSignal} signal Ends its life. */
  constructor(draw, signal) {
    this.#draw = draw;
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.update(), { signal });
    // Changing the height inside the observer's own call would be reported as a loop.
    const observer = new ResizeObserver(() => requestAnimationFrame(() => this.update()));
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** @param {Item[]} items */
  show(items) {
    this.items = items;
    this.element.replaceChildren();
    this.update();
  }

  update() {
    const { element, items } = this;
    const { top, width } = element.getBoundingClientRect();
    if (width === 0) return;
    const columns = Math.max(2, Math.floor((width + GAP) / (LEAST_WIDTH + GAP)));
    const rowHeight = Math.round(((width + GAP) / columns - GAP) * 0.75) + CAPTION + GAP;
    [this.#columns, this.#rowHeight] = [columns, rowHeight];
    const rows = Math.ceil(items.length / columns);
    const rowAt = (/** @type {number} */ y) => Math.min(rows, Math.max(0, Math.floor((y - top) / rowHeight)));
    const [firstRow, endRow] = [rowAt(-SPARE_ROWS * rowHeight), rowAt(innerHeight + (SPARE_ROWS + 1) * rowHeight)];
    Object.assign(element.style, {
      gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
      gridAutoRows: `${rowHeight - GAP}px`,
      gap: `${GAP}px`,
      height: `${rows * rowHeight}px`,
      paddingTop: `${firstRow * rowHeight}px`,
    });
    this.#keep(firstRow * columns, Math.min(items.length, endRow * columns));
    if (rows - endRow < 4 * SPARE_ROWS) this.onend();
  }

  /** Tiles that stay are not touched, so they keep their focus. @param {number} first @param {number} end */
  #keep(first, end) {
    for (const [offset, tile] of [...this.element.children].entries()) {
      if (this.#first + offset < first || this.#first + offset >= end) tile.remove();
    }
    const kept = this.element.childElementCount;
    const firstKept = kept ? Math.max(first, this.#first) : first;
    this.element.prepend(...this.items.slice(first, firstKept).map(this.#draw));
    this.element.append(...this.items.slice(firstKept + kept, end).map(this.#draw));
    this.#first = first;
  }

  /** @param {KeyboardEvent} event */
  #moveFocus(event) {
    const from = this.#first + [...this.element.children].findIndex((tile) => tile.matches(":focus-within"));
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: from - 1,
      ArrowRight: from + 1,
      ArrowUp: from - this.#columns,
      ArrowDown: from + this.#columns,
      Home: 0,
      End: this.items.length - 1,
    };
    const to = targets[event.key] ?? -1;
    if (!this.items[to] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const tile = () => this.element.children[to - this.#first];
    if (!tile()) {
      scrollBy(0, this.element.getBoundingClientRect().top + Math.floor(to / this.#columns) * this.#rowHeight);
      this.update();
    }
    tile()?.querySelector("a")?.focus({ preventScroll: true });
    tile()?.scrollIntoView({ block: "nearest" });
  }
}
