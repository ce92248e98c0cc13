// Commands for a POSIX shell.

import { SERVER } from "./api.js";

/** Where the command line looks for a server by itself. */
const USUAL_SERVERS = ["http://127.0.0.1:7373", "http://localhost:7373"];

/** @param {string} text */
export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A call of the command line that reaches this server. @param {string[]} words None of which needs quotes. */
export function lookalike(...words) {
  const url = USUAL_SERVERS.includes(SERVER) ? [] : ["--url", quoted(SERVER)];
  return ["lookalike", ...words, ...url].join(" ");
}
