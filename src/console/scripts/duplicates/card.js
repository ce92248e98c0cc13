// Draws a group: its keeper, and then the items that may be spare.

import { button, iconButton } from "../controls.js";
import { showDetails } from "../details.js";
import { el, fill, pathLabel } from "../dom.js";
import { counted, distance, whole } from "../format.js";
import { LEVELS } from "./levels.js";
import { whyKept } from "./reasons.js";

/**
 * @import { Group } from "./group.js"
 * @import { Library } from "./library.js"
 * @typedef {object} Actions What a card asks of its review.
 * @property {() => void} recount
 * @property {(card: Card, id: string) => void} compare
 * @property {(card: Card, id?: string) => void} markDistinct One item, or else all of them.
 */

export class Card {
  element = el("section", "card group");
  group;
  #library;
  #actions;
  /** @type {Map<string, HTMLElement>} */
  #tiles = new Map();

  /** @param {Group} group @param {Library} library @param {Actions} actions */
  constructor(group, library, actions) {
    this.group = group;
    this.#library = library;
    this.#actions = actions;
    this.draw();
  }

  draw() {
    const { group } = this;
    const quiet = { kind: "quiet" };
    const buttons = [
      button("Compare", () => this.#actions.compare(this, group.keeper), quiet),
      button(`Select ${counted(group.spares.length, "spare")}`, () => this.select(group.spares, true), quiet),
      button("Not duplicates", () => this.#actions.markDistinct(this), quiet),
    ];
    const left = group.ids.length - group.shown;
    const showMore = () => {
      const next = group.ids[group.shown];
      group.showMore();
      this.draw();
      this.focus(next);
      this.#actions.recount();
    };
    this.#tiles = new Map(group.onShow.map((id) => [id, this.#drawMember(id)]));
    fill(
      this.element,
      el("header", "spread", el("h3", {}, counted(group.ids.length, "item")), el("div", "actions", ...buttons)),
      el("ul", "members", ...this.#tiles.values()),
      left > 0 && button(`Show more (${whole(left)} left)`, showMore, quiet),
    );
  }

  /** @param {string} [id] */
  focus(id = this.group.keeper) {
    (this.#tiles.get(id) ?? this.#tiles.get(this.group.keeper))?.focus();
  }

  showSelection() {
    for (const box of this.element.querySelectorAll("input")) box.checked = this.group.selected.has(box.value);
  }

  /** @param {string[]} ids @param {boolean} on */
  select(ids, on) {
    this.group.select(ids, on);
    this.showSelection();
    this.#actions.recount();
  }

  /** @param {string} id */
  keep(id) {
    this.group.keep(id);
    this.draw();
    this.focus(id);
    this.#actions.recount();
  }

  /** @param {string} id */
  #drawMember(id) {
    const { group } = this;
    const isKeeper = id === group.keeper;
    const picture = this.#library.preview(id);
    picture.onclick = () => this.#actions.compare(this, id);
    const about = el("div", "about", pathLabel(id), this.#library.facts(id));
    const details = iconButton("info", `Details of ${id}`, () => showDetails(this.#library.collection, { id }));
    const tile = el("li", { className: "tile", tabIndex: 0, ariaLabel: id }, picture, about, details);
    tile.classList.toggle("keeper", isKeeper);
    about.after(...(isKeeper ? this.#keeperParts() : this.#spareParts(id)));
    tile.onkeydown = (event) => this.#takeKey(event, id);
    return tile;
  }

  #keeperParts() {
    const why = el("p", "why");
    this.#why().then((text) => why.append(text));
    return [el("span", "badge keep", "Keep"), why];
  }

  async #why() {
    const { group } = this;
    if (group.keeper !== group.suggested) return "Your choice";
    if (!this.#library.collection.files) return "";
    const [keeper, ...others] = await Promise.all(group.onShow.map((id) => this.#library.source(id)));
    return whyKept(keeper, others) + (group.ids.length > group.shown ? ", among those on show" : "");
  }

  /** @param {string} id */
  #spareParts(id) {
    const { group } = this;
    const box = el("input", {
      type: "checkbox",
      value: id,
      checked: group.selected.has(id),
      ariaLabel: `Select ${id}`,
    });
    box.onchange = () => this.select([id], box.checked);
    const level = group.matchOf(id);
    const pair = level === "similar" ? group.pairOf(id) : undefined;
    const badge = el("span", "badge", LEVELS[level].badge, pair && ` ${distance(pair.distance)}`);
    badge.title = pair ? `The distance from ${pair.a}` : LEVELS[level].meaning;
    const keep = button("Keep this", () => this.keep(id), { kind: "quiet" });
    const apart = button("Not a copy", () => this.#actions.markDistinct(this, id), { kind: "quiet" });
    return [el("label", "pick", box), badge, el("div", "choices", keep, apart)];
  }

  /** @param {KeyboardEvent} event @param {string} id */
  #takeKey(event, id) {
    const { group } = this;
    /** @type {Record<string, () => void>} */
    const commands = {
      k: () => this.keep(id),
      n: () => this.#actions.markDistinct(this, id === group.keeper ? undefined : id),
      a: () => this.select(group.spares, group.selected.size < group.spares.length),
    };
    // On a control inside the tile, these two keys belong to that control.
    if (event.target === event.currentTarget) {
      commands[" "] = () => this.select([id], !group.selected.has(id));
      commands.enter = () => this.#actions.compare(this, id);
    }
    const command = commands[event.key.toLowerCase()];
    if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    command();
  }
}
