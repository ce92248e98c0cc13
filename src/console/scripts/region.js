// Draws the part that a query and a hit share.

import { blobImage, el, svg } from "./dom.js";

/** @import { Box } from "./api.js" */

/** The picture under an outline of the box, with the rest dimmed. @param {HTMLImageElement} image @param {Box} box */
export async function withRegion(image, [left, top, right, bottom]) {
  await image.decode();
  const { naturalWidth: width, naturalHeight: height } = image;
  const part = { x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height };
  const around = `M0 0H${width}V${height}H0zM${part.x} ${part.y}h${part.width}v${part.height}h${-part.width}z`;
  // A view box of the picture's size is fitted into the frame just as the picture is.
  const overlay = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The shared part" },
    svg("path", { d: around }),
    svg("rect", part),
  );
  return el("div", "figure region", image, overlay);
}

/** @param {Blob} picture @param {Box} box */
export const queryWithRegion = (picture, box) => withRegion(blobImage(picture, "The query"), box);

/** The server gives the query's part as fractions of its crop, and the page shows all of the query.
 * @param {import("./api.js").Item} hit @param {Box} crop @returns {import("./api.js").Item} */
export function uncropped(hit, [left, top, right, bottom]) {
  if (!hit.region) return hit;
  const x = (/** @type {number} */ share) => left + share * (right - left);
  const y = (/** @type {number} */ share) => top + share * (bottom - top);
  const part = hit.region.query;
  return { ...hit, region: { ...hit.region, query: [x(part[0]), y(part[1]), x(part[2]), y(part[3])] } };
}
