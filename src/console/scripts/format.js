// Numbers and values as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const whole = (value) => WHOLE.format(value);

/** @param {number | null | undefined} value */
export const rough = (value) => (typeof value === "number" ? ROUGH.format(value) : "–");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value */
export const distance = (value) =>
  Number.isInteger(value) || Math.abs(value) >= 100 ? whole(value) : value.toPrecision(3);

/** @param {unknown} value */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const BYTE_UNITS = ["bytes", "KiB", "MiB", "GiB", "TiB"];

/** @param {number} bytes */
export function fileSize(bytes) {
  const power = Math.floor(Math.log2(bytes || 1) / 10);
  return `${rough(bytes / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

/** @param {import("./api.js").Source} source */
export const dimensions = ({ width, height }) => (width && height ? `${width} × ${height}` : undefined);

/** As the camera's clock showed it. @param {import("./api.js").Source} source */
export const timeTaken = ({ taken }) => taken?.slice(0, "2000-01-01T00:00".length).replace("T", " ");

/** @param {(string | false | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** Without the field by which `lookalike add` knows an unchanged file. @param {Record<string, unknown>} [metadata] */
export const readableFields = (metadata = {}) => Object.entries(metadata).filter(([name]) => name !== "fingerprint");

/** Metadata on one line, without the folder, which the id shows. @param {Record<string, unknown>} [metadata] */
export const summary = (metadata) =>
  readableFields(metadata)
    .filter(([name]) => name !== "folder")
    .slice(0, 8)
    .map(([name, value]) => `${name}: ${plain(value)}`.slice(0, 200))
    .join(" · ");

/** @param {unknown} error */
export function sentence(error) {
  const message = error instanceof Error ? error.message : String(error);
  // A field's name keeps its case.
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}
