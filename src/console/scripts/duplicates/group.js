// One group of duplicates, with what the user has decided about it.

import { looser } from "./levels.js";

/** @import { Group as Found, Match } from "../api.js" */

const ITEMS_A_PAGE = 12;

/** Its keeper is never selected, so every group keeps an item. */
export class Group {
  /** The keeper comes first. @type {string[]} */
  ids;
  /** @type {Set<string>} */
  selected = new Set();
  /** How many of the ids are on show. */
  shown = ITEMS_A_PAGE;
  /** The keeper that the server chose. */
  suggested;
  /** The pair by which each item joined the group. */
  #pairs;

  /** @param {Found} found */
  constructor({ ids, keep, pairs }) {
    this.ids = [keep, ...ids.filter((id) => id !== keep)];
    this.suggested = keep;
    this.#pairs = new Map(pairs.map((pair) => [pair.b, pair]));
  }

  get keeper() {
    return this.ids[0] ?? this.suggested;
  }

  get spares() {
    return this.ids.slice(1);
  }

  get onShow() {
    return this.ids.slice(0, this.shown);
  }

  showMore() {
    this.shown += ITEMS_A_PAGE;
  }

  /** @param {string[]} ids @param {boolean} on */
  select(ids, on) {
    for (const id of ids) {
      if (on && id !== this.keeper) this.selected.add(id);
      else this.selected.delete(id);
    }
  }

  /** The old keeper takes the new one's place, in the selection too. @param {string} id */
  keep(id) {
    const before = this.keeper;
    if (this.selected.delete(id)) this.selected.add(before);
    this.ids[this.ids.indexOf(id)] = before;
    this.ids[0] = id;
  }

  /** @param {string[]} ids */
  drop(ids) {
    const dropped = new Set(ids);
    this.ids = this.ids.filter((id) => !dropped.has(id));
    this.select([...ids, this.keeper], false);
  }

  /** Each was confirmed against the suggested keeper, so beside another it is at best the looser of the two.
   * @param {string} id @returns {Match} */
  matchOf(id) {
    const levelOf = (/** @type {string} */ member) => this.#pairs.get(member)?.match ?? "identical";
    return looser(levelOf(id), levelOf(this.keeper));
  }

  /** @param {string} id */
  pairOf(id) {
    return this.#pairs.get(id);
  }
}
