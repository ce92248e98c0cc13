// The bar at the top of every page.

import { key, setKey } from "./api.js";
import { announceChange } from "./collection.js";
import { iconButton } from "./controls.js";
import { askForCollection } from "./create.js";
import { el, fill } from "./dom.js";
import { whole } from "./format.js";
import { viewLink } from "./route.js";
import { addButtons } from "./welcome.js";

const THEME = "lookalike-theme";
const TABS = { search: "Search", duplicates: "Duplicates", analysis: "Analysis", settings: "Settings" };

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem(THEME) ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
  root.style.colorScheme = next === system ? "" : next;
  localStorage.setItem(THEME, root.style.colorScheme);
}

function forgetKey() {
  setKey("");
  announceChange();
}

const picker = el("select", { name: "collections", ariaLabel: "Collection" });
picker.onchange = () => location.assign(viewLink(picker.value));
const create = iconButton("add", "New collection", askForCollection);
const tabs = Object.entries(TABS).map(([view, label]) => ({ view, link: el("a", {}, label) }));
const nav = el("nav", { ariaLabel: "Views", hidden: true }, ...tabs.map(({ link }) => link));
const [choice, adding] = [el("div", "picker", picker, create), el("div", "adding")];
const keyButton = iconButton("key", "Forget the key", forgetKey);
choice.hidden = keyButton.hidden = true;

export const header = el(
  "header",
  "top",
  el(
    "a",
    { className: "brand", href: "#/", ariaLabel: "lookalike" },
    el("img", { src: "console/icon.svg", alt: "" }),
    el("span", {}, "lookalike"),
  ),
  choice,
  nav,
  adding,
  el(
    "div",
    "tools",
    el("a", { className: "button quiet", href: "docs/", target: "_blank" }, "API"),
    keyButton,
    iconButton("theme", "Switch between light and dark", switchTheme),
  ),
);

/** The controls stay in place, so that they keep the focus.
 * @param {import("./api.js").CollectionInfo[] | undefined} all Absent without the admin key.
 * @param {import("./collection.js").Collection | undefined} collection @param {string} [shown] The view. */
export function updateHeader(all, collection, shown) {
  const info = collection?.info;
  fill(picker, ...(all ?? []).map(({ name, items }) => new Option(`${name} · ${whole(items)}`, name)));
  picker.value = collection?.name ?? "";
  choice.hidden = !all;
  picker.hidden = !all?.length;
  nav.hidden = !info;
  keyButton.hidden = !key();
  for (const { view, link } of tabs) {
    link.href = viewLink(collection?.name ?? "", view);
    link.ariaCurrent = view === shown ? "page" : null;
  }
  fill(adding, collection && Boolean(info?.items) && addButtons(collection));
  document.title = collection ? `${collection.name} · lookalike` : "lookalike";
}
