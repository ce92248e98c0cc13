import { button, form, iconButton, submitButton } from "./controls.js";
import { el } from "./dom.js";

/** @import { Child } from "./dom.js" */

/** @param {string} title @param {Child[]} children */
export function openDialog(title, ...children) {
  // The close button comes last, so that the dialog's own first control takes the focus.
  const close = iconButton("close", "Close", () => dialog.close());
  const dialog = el("dialog", { ariaLabel: title }, el("h2", {}, title), ...children, close);
  dialog.setAttribute("closedby", "any");
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that closes once `send` succeeds.
 * @param {{title: string, action: string, kind?: string, send: () => unknown}} purpose @param {Child[]} children */
export function openForm({ title, action, kind, send }, ...children) {
  const actions = el("div", "actions");
  const sendAndClose = async () => {
    await send();
    dialog.close();
  };
  actions.append(
    button("Cancel", () => dialog.close()),
    submitButton(action, kind),
  );
  const dialog = openDialog(title, form("stack", sendAndClose, ...children, actions));
  return dialog;
}

/** @param {string} title @param {string} consequence @param {() => unknown} send */
export const confirmDeletion = (title, consequence, send) =>
  openForm({ title, action: "Delete", kind: "danger", send }, el("p", {}, consequence));

/** @param {string} title @param {string} consequence @param {() => unknown} send */
export const confirmRemoval = (title, consequence, send) =>
  openForm({ title, action: "Remove", kind: "danger", send }, el("p", {}, consequence));
