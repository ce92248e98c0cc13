import { changeCollection } from "../api.js";
import { announceChange } from "../collection.js";
import { form, submitButton } from "../controls.js";
import { el } from "../dom.js";

/** A form that changes some of a collection's settings.
 * @param {string} collection @param {string} title @param {() => import("../api.js").Fields} read
 * @param {import("../dom.js").Child[]} children */
export function settingsCard(collection, title, read, ...children) {
  const saved = el("span", { role: "status" });
  const save = async () => {
    saved.textContent = "";
    await changeCollection(collection, read());
    saved.textContent = "Saved";
    announceChange();
  };
  const actions = el("div", "actions", saved, submitButton("Save"));
  const element = form("card stack", save, el("h2", {}, title), ...children, actions);
  element.oninput = () => saved.replaceChildren();
  return element;
}
