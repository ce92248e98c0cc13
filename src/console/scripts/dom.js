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

/** Shows a blob without keeping it in memory afterwards. @param {Blob} blob @param {string} alt */
export function blobImage(blob, alt) {
  const image = el("img", { src: URL.createObjectURL(blob), alt, draggable: false });
  for (const end of ["load", "error"]) image.addEventListener(end, () => URL.revokeObjectURL(image.src));
  return image;
}
