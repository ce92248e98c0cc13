// Two items of a group, large: side by side, or in one place to flick between them.

import { button, checkField, segments } from "../controls.js";
import { openDialog } from "../dialog.js";
import { el, fill, pathLabel, pointerIn } from "../dom.js";

/** @import { Card } from "./card.js" */
/** @import { Library } from "./library.js" */

const SIDE_BY_SIDE = "Side by side";
const FLICK = "Flick";

/** @param {Card} card @param {Library} library @param {string} label @param {() => void} onchange */
function pane(card, library, label, onchange) {
  const { group } = card;
  const choice = el("select", { name: label.toLowerCase(), ariaLabel: `${label} item`, onchange: load });
  choice.append(...group.onShow.map((id) => new Option(id, id)));
  // A list of choices would cut off the end of a long path, so a label lies over it.
  const path = el("div", { className: "path", ariaHidden: "true" });
  const stage = el("div", "canvas");
  const facts = el("div");
  const box = el("input", { type: "checkbox", onchange: () => select(box.checked) });
  const pick = checkField(box, "Spare");
  const keepButton = button("Keep this", keep);
  const badge = el("span", "badge keep", "Keep");
  const footer = el("div", "spread", facts, el("div", "actions", badge, pick, keepButton));

  function showDecision() {
    const isKeeper = choice.value === group.keeper;
    badge.hidden = !isKeeper;
    pick.hidden = isKeeper;
    keepButton.hidden = isKeeper;
    box.checked = group.selected.has(choice.value);
  }

  function load() {
    fill(path, pathLabel(choice.value));
    fill(stage, library.preview(choice.value));
    fill(facts, library.facts(choice.value));
    showDecision();
  }

  /** @param {boolean} on */
  function select(on) {
    card.select([choice.value], on);
    onchange();
  }

  function keep() {
    card.keep(choice.value);
    onchange();
  }

  /** @param {string} id */
  function show(id) {
    choice.value = id;
    load();
  }

  const element = el("div", "pane", choice, path, stage, footer);
  return { element, stage, show, showDecision, keep, toggle: () => select(!box.checked), id: () => choice.value };
}

/** @param {Card} card @param {Library} library @param {string} id It is shown beside the keeper. */
export function compare(card, library, id) {
  const { group } = card;
  const ids = group.onShow;
  const first = pane(card, library, "First", showDecisions);
  const second = pane(card, library, "Second", showDecisions);
  const panes = el("div", { className: "panes", tabIndex: 0, autofocus: true }, first.element, second.element);
  const modes = segments("Layout", [SIDE_BY_SIDE, FLICK], arrange);
  const flickButton = button("Show the other", flick);
  const zoomButton = button("Zoom", zoom);
  /** The pane that keys act on, and the one that shows while flicking. */
  let front = second;

  function showDecisions() {
    first.showDecision();
    second.showDecision();
    // A button that has just been hidden would take the focus with it.
    panes.focus();
  }

  /** @param {string} mode */
  function arrange(mode) {
    modes.press(mode);
    panes.classList.toggle("flicking", mode === FLICK);
    flickButton.hidden = mode !== FLICK;
    if (mode !== FLICK) front = second;
    for (const each of [first, second]) each.element.classList.toggle("behind", each !== front);
  }

  function flick() {
    front = front === first ? second : first;
    arrange(FLICK);
  }

  function zoom() {
    zoomButton.ariaPressed = String(panes.classList.toggle("zoomed"));
  }

  /** @param {number} by */
  function step(by) {
    const other = front === first ? second : first;
    const choices = ids.filter((each) => each !== other.id());
    front.show(choices.at((choices.indexOf(front.id()) + by) % choices.length) ?? front.id());
  }

  for (const { stage } of [first, second]) {
    stage.onclick = () => (panes.classList.contains("flicking") ? flick() : zoom());
    // Both pictures are enlarged around the same point.
    stage.onpointermove = (event) => {
      const origin = pointerIn(event, stage).map((share) => `${100 * share}%`);
      panes.style.setProperty("--origin", origin.join(" "));
    };
  }
  /** @type {Record<string, () => void>} */
  const commands = {
    f: flick,
    s: () => arrange(SIDE_BY_SIDE),
    z: zoom,
    k: () => front.keep(),
    " ": () => front.toggle(),
    arrowleft: () => step(-1),
    arrowright: () => step(1),
  };
  const keys = "F flicks · S side by side · Z zooms · ← → another item · K keeps it · Space selects it";
  const tools = el("div", "actions", el("span", "keys muted", keys), flickButton, zoomButton, modes.element);
  const dialog = openDialog("Compare", el("div", "stack", panes, tools));
  dialog.classList.add("compare");
  dialog.onkeydown = (event) => {
    const command = commands[event.key.toLowerCase()];
    const isForControl = event.target instanceof HTMLSelectElement || (event.key === " " && event.target !== panes);
    if (!command || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    command();
  };
  dialog.addEventListener("close", () => card.focus(second.id()));
  first.show(group.keeper);
  second.show(id === group.keeper ? (group.spares[0] ?? id) : id);
  arrange(SIDE_BY_SIDE);
}
