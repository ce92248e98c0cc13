// Search by example: a file, or a stored item.

import { getThumbnail } from "../api.js";
import { button } from "../controls.js";
import { el, fill, loadImage } from "../dom.js";
import { chooser } from "../files.js";
import { icon } from "../icons.js";
import { descriptorPreview } from "../preview.js";
import { cropper } from "./crop.js";

/** @param {import("../collection.js").Collection} collection @param {() => void} onchange
 * @param {(file: Blob) => void} onchoose */
export function exampleEditor(collection, onchange, onchoose) {
  /** @type {Blob | undefined} */
  let file;
  /** It hides the file, which returns when the user goes back. @type {string | null} */
  let id = null;
  /** The file, or the item's thumbnail. @type {Promise<Blob | undefined>} */
  let picture = Promise.resolve(undefined);
  /** @type {import("./crop.js").Crop | undefined} */
  let crop;

  const input = chooser({}, ([chosen]) => chosen && onchoose(chosen));
  const [stage, hint] = [el("div", "stage"), el("span", "muted")];
  const choose = button("Choose file", () => input.click(), { kind: "quiet" });
  const footer = el("div", "spread", hint, collection.files && choose);
  const noun = collection.pictures ? "picture" : "file";
  const invitation = collection.files
    ? el(
        "button",
        { type: "button", className: "invitation", onclick: () => input.click() },
        icon(collection.pictures ? "picture" : "file"),
        el("b", {}, `Drop, paste or choose a ${noun}`),
        "or click one in the collection",
      )
    : el("div", "invitation", icon("search"), el("b", {}, "Click an item"), "to find those nearest to it");

  const isEmpty = () => id === null && !file;
  const title = () => id ?? (file instanceof File ? file.name : `the pasted ${noun}`);
  const standIn = () =>
    id === null ? el("div", "invitation", icon("file"), title()) : descriptorPreview(collection, id);

  async function draw() {
    crop = undefined;
    hint.textContent = "";
    footer.hidden = isEmpty();
    const thumbnail = id !== null && collection.pictures && getThumbnail(collection.name, id).catch(() => undefined);
    const own = thumbnail || Promise.resolve(id === null ? file : undefined);
    picture = own;
    if (isEmpty()) return fill(stage, invitation);
    const blob = await own;
    const shown = blob && collection.pictures && (await loadImage(blob, title()));
    if (picture !== own) return;
    if (!shown) return fill(stage, standIn());
    const box = cropper(shown, (next) => {
      crop = next;
      hint.textContent = crop ? "Click it to use all of it" : "Drag on it to crop";
      onchange();
    });
    box.style.setProperty("--ratio", String(shown.naturalWidth / shown.naturalHeight));
    hint.textContent = "Drag on it to crop";
    fill(stage, box);
  }

  /** @param {Blob} [chosen] */
  function useFile(chosen) {
    [file, id] = [chosen, null];
    draw();
  }

  /** @param {string | null} chosen */
  function useItem(chosen) {
    id = chosen;
    draw();
  }

  /** @type {import("./editor.js").Editor["query"]} */
  async function query({ aspect, orientations }) {
    const shown = { title: `Similar to ${crop ? "a part of " : ""}${title()}`, picture: await picture };
    // Only a file can be cropped or turned. Originals are not kept, so a stored item's thumbnail stands in.
    const needsFile = id === null || crop || orientations;
    if (needsFile && shown.picture) return { ...shown, file: shown.picture, fields: { aspect, orientations, crop } };
    return { ...shown, fields: { id, aspect } };
  }

  draw();
  return {
    element: el("div", "editor", input, stage, footer),
    isEmpty,
    query,
    clear: () => useFile(),
    useFile,
    useItem,
  };
}
