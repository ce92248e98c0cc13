import { svg } from "./dom.js";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const PATHS = {
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  code: "M5 7l5 5l-5 5M13 17h6",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  folder: "M3 6h6l2 2h10v11H3z",
  info: `${RING}M12 11v5M12 8v.01`,
  key: "M3 16a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M11 12.5L20 4M16.5 7.5l3 3",
  less: "M5 12h14",
  picture: "M3 5h18v14H3zM3 16l5-5l5 5l3-3l5 5M16 9v.01",
  search: "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l4 4",
  theme: `${RING}M12 3v18M12 8h7.5M12 12h9M12 16h7.5`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  upload: "M12 15V4M7 9l5-5l5 5M4 15v5h16v-5",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
