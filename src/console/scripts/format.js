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
export const distance = (value) => (Number.isInteger(value) || value >= 100 ? whole(value) : value.toPrecision(3));

/** @param {unknown} value */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Metadata on one line. @param {Record<string, unknown>} [metadata] */
export const summary = (metadata = {}) =>
  Object.entries(metadata)
    .slice(0, 8)
    .map(([name, value]) => `${name}: ${plain(value)}`.slice(0, 200))
    .join(" · ");

/** @param {unknown} error */
export function sentence(error) {
  const message = error instanceof Error ? error.message : String(error);
  // A field's name keeps its case.
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}
