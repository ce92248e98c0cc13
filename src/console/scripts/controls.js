// Buttons, fields and messages that several views use.

import { parse } from "./api.js";
import { el } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/** @param {string} label @param {() => unknown} onclick @param {{kind?: string, icon?: IconName}} [look] */
export const button = (label, onclick, look = {}) =>
  el(
    "button",
    { type: "button", className: `button ${look.kind ?? ""}`, onclick: () => void onclick() },
    look.icon && icon(look.icon),
    el("span", {}, label),
  );

/** @param {IconName} name @param {string} label @param {() => unknown} onclick */
export const iconButton = (name, label, onclick) =>
  el("button", { type: "button", className: "icon-button", title: label, ariaLabel: label, onclick }, icon(name));

/** @param {string} label @param {string} [kind] */
export const submitButton = (label, kind = "primary") => el("button", `button ${kind}`, label);

/** @param {string} label @param {HTMLElement} control @param {string} [className] */
export const field = (label, control, className = "") =>
  el("label", `field ${className}`, el("span", {}, label), control);

/** @param {string} name @param {Record<string, string>} labels By value. */
export const select = (name, labels) =>
  el("select", { name }, ...Object.entries(labels).map(([value, label]) => new Option(label, value)));

/** @param {HTMLInputElement} box @param {string} label @param {string} [hint] */
export const checkField = (box, label, hint) =>
  el("label", "check", box, el("span", {}, label, hint && el("small", "muted", hint)));

/** @param {string} name @param {string} placeholder */
export const codeInput = (name, placeholder) =>
  el("input", { name, placeholder, className: "code", spellcheck: false, autocomplete: "off", autocapitalize: "off" });

/** @param {string} name @param {number} rows @param {string} [value] */
export const codeArea = (name, rows, value = "") =>
  el("textarea", { name, rows, value, className: "code", spellcheck: false, autocapitalize: "off" });

/** @param {string} placeholder */
export const radiusInput = (placeholder) =>
  el("input", { name: "radius", type: "number", min: "0", step: "any", placeholder });

export const filterInput = () => codeInput("filter", '{"folder": "holiday"}');

/** For the name of a collection or a descriptor. @param {string} name */
export const nameInput = (name) =>
  el("input", {
    name,
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    pattern: "[a-zA-Z0-9_\\-]{1,64}",
    title: "1 to 64 letters, digits, hyphens or underscores",
  });

/** @param {HTMLInputElement} input */
export const numberIn = (input) => (input.value === "" ? undefined : input.valueAsNumber);

/** Nothing for an empty control. @param {HTMLInputElement | HTMLTextAreaElement} control */
export function jsonIn(control) {
  try {
    return control.value.trim() ? parse(control.value) : undefined;
  } catch (error) {
    throw new Error(`the ${control.name.replace("_", " ")} is not valid JSON: ${sentence(error)}`);
  }
}

/** @param {unknown} error */
export const problem = (error) => el("p", { className: "problem", role: "alert" }, sentence(error));

/** @param {string} title @param {string} text @param {Child[]} more */
export const notice = (title, text, ...more) => el("div", "notice", el("h2", {}, title), el("p", {}, text), ...more);

/** A form that is locked while it is being sent, and then shows what went wrong.
 * @param {string} className @param {() => unknown} send @param {Child[]} children */
export function form(className, send, ...children) {
  const element = el("form", className, ...children);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.querySelector(".problem")?.remove();
    element.ariaBusy = "true";
    try {
      await send();
    } catch (error) {
      element.append(problem(error));
    }
    element.ariaBusy = null;
  };
  return element;
}

/** Buttons of which one is pressed. @param {string} label @param {string[]} choices
 * @param {(choice: string) => void} onchoose */
export function segments(label, choices, onchoose) {
  const buttons = choices.map((choice) =>
    button(choice, () => {
      press(choice);
      onchoose(choice);
    }),
  );
  /** @param {string | undefined} choice */
  function press(choice) {
    for (const each of buttons) each.ariaPressed = String(each.textContent === choice);
  }
  press(choices[0]);
  return { element: el("div", { className: "segments", role: "group", ariaLabel: label }, ...buttons), press };
}
