// Builds elements. Strings always become text nodes, and the page's policy forbids parsing any as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] A string is the class.
 * @param {Child[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  if (children.length) fill(element, ...children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

/** A path that is too long for its place loses its start. @param {string} path */
export const pathLabel = (path) => el("span", { className: "id", title: path }, el("bdi", { dir: "ltr" }, path));

/** Shows a blob without keeping it in memory afterwards. @param {Blob} blob @param {string} alt */
export function blobImage(blob, alt) {
  const image = el("img", { src: URL.createObjectURL(blob), alt, draggable: false });
  for (const end of ["load", "error"]) image.addEventListener(end, () => URL.revokeObjectURL(image.src));
  return image;
}

/** Nothing if the browser cannot show it, as with TIFF and camera raw files. @param {Blob} blob @param {string} alt
 * @returns {Promise<HTMLImageElement | undefined>} */
export function loadImage(blob, alt) {
  const image = blobImage(blob, alt);
  return new Promise((resolve) => {
    image.onload = () => resolve(image);
    image.onerror = () => resolve(undefined);
  });
}

/** Where the pointer is, as fractions of an element. @param {PointerEvent} event @param {Element} element
 * @returns {[number, number]} */
export function pointerIn(event, element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height];
}
