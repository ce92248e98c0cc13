// Says why a file is the one to keep, as far as the facts of the files show it.

/** @import { Source } from "../api.js" */

const LOSSLESS = ["png", "bmp"];

/** @param {Source} source */
const pixels = ({ width = 0, height = 0 }) => width * height;

/** @param {Source} source */
const isLossless = ({ format = "" }) => LOSSLESS.includes(format);

/** A time without an offset is read as UTC, as the server does. @param {Source} source */
function instant({ taken }) {
  if (!taken) return Number.MAX_SAFE_INTEGER;
  return Date.parse(/(Z|[+-]\d\d:\d\d)$/i.test(taken) ? taken : `${taken}Z`);
}

/** @param {Source | undefined} keeper @param {(Source | undefined)[]} others */
export function whyKept(keeper, others) {
  const known = others.filter((other) => other !== undefined);
  if (!keeper || known.length < others.length) return "Judged without the facts of every file";
  if (known.every(({ hash }) => hash === keeper.hash)) return "The files are identical";

  /** No other file is better by this measure, and some file is worse. @param {(source: Source) => number} measure */
  const leads = (measure) =>
    known.every((other) => measure(other) <= measure(keeper)) &&
    known.some((other) => measure(other) < measure(keeper));

  const hasOnlyDate = known.every(({ taken }) => !taken);
  const reasons = [
    leads(pixels) && "Most pixels",
    leads(({ bytes }) => bytes) && "Largest file",
    leads((source) => Number(isLossless(source))) && "Lossless format",
    leads((source) => -instant(source)) && (hasOnlyDate ? "Has its date" : "Taken first"),
  ].filter(Boolean);
  // The server also sees enlargement, margins and recompression in the pixels.
  const isSmaller = known.some((other) => pixels(other) > pixels(keeper));
  const byPixels = isSmaller ? "Judged the best, though another has more pixels" : "Judged the best by its content";
  return [(isSmaller || reasons.length === 0) && byPixels, ...reasons].filter(Boolean).join(" · ");
}
