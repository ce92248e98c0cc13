// Every call that the console makes. This file needs no other, so a front end of your own can start from it.

/**
 * @typedef {Record<string, unknown>} Fields
 * @typedef {{weights: number[], centroids: number[][]}} Signature
 * @typedef {{label: string, children?: Tree[]}} Tree
 * @typedef {{signature?: Signature, vector?: number[], series?: number[] | number[][], text?: string,
 *   set?: string[], tree?: Tree, keypoints?: string}} Descriptor
 * @typedef {[left: number, top: number, right: number, bottom: number]} Box In fractions of a picture.
 * @typedef {{hash: string, bytes: number, format?: string, width?: number, height?: number, taken?: string}} Source
 * @typedef {{id: string, metadata?: Fields, source?: Source, thumbnail?: string, distance?: number,
 *   orientation?: string, region?: {query: Box, item: Box}}} Item
 * @typedef {Item & Descriptor & {descriptors?: Record<string, Descriptor>}} StoredItem
 * @typedef {{kind: string, dims?: number, alpha?: number, similarity?: string}} Space
 * @typedef {{items: number, extractor: {kind: string} | null, space: Space,
 *   index: {state: string, method?: string}}} DescriptorInfo
 * @typedef {{metadata: string[], filter: Fields | null}} Public
 * @typedef {DescriptorInfo & {name: string, descriptors: Record<string, DescriptorInfo>, public: Public}} CollectionInfo
 * @typedef {Record<string, {mean: number, deviation: number}>} Spreads
 * @typedef {{name: string, state: string, done: number, total: number}} Model
 * @typedef {{fields: Fields, file?: Blob}} Query
 * @typedef {{items: number, distance_computations: number, search_ms: number, extract_ms: number}} Stats
 * @typedef {{hits: Item[], truncated: boolean, stats: Stats}} Answer
 * @typedef {"identical" | "copy" | "edited" | "similar"} Match
 * @typedef {{ids: string[], keep: string, pairs: {a: string, b: string, distance: number, match: Match}[]}} Group
 * @typedef {{match: Match, radius: number | null, undecided: number, groups: Group[]}} Duplicates
 * @typedef {{distance_computations: number, speedup: number}} Cost
 * @typedef {Cost & {search_ms: number, build_ms: number, bytes: number}} MethodCost
 * @typedef {{alpha: number | null, intrinsic_dimensionality: number | null, mean_average_precision: number | null,
 *   histogram: {bin_width: number, counts: number[]}, triangle_violations: number, triangle: Cost | null,
 *   projection: Cost | null, methods?: Record<string, MethodCost>}} AnalysisRow
 * @typedef {{rows: AnalysisRow[], recommended_alpha: number | null, items: number, sampled_items: number,
 *   similarity: string | null}} Analysis
 * @typedef {{signal: AbortSignal, report: (done: number, total: number | null) => void}} Watcher
 */

/** The server's address, with the path under which a proxy serves it, and no slash at the end. */
export const SERVER = new URL("../..", import.meta.url).href.slice(0, -1);

const NDJSON = "application/x-ndjson";
const BYTES = "application/octet-stream";
/** One origin may serve several servers, each with its own keys. */
const KEY = `lookalike-key ${SERVER}`;
const RETRIES = 3;
const LONGEST_WAIT_SECONDS = 10;

export class ApiError extends Error {
  /** @param {number} status @param {{code: string, message: string, field?: string}} body */
  constructor(status, { code, message, field }) {
    super(field && !message.includes(field) ? `${field}: ${message}` : message);
    this.status = status;
    this.code = code;
  }
}

/** Fires "unauthorized" when the server wants another key. */
export const events = new EventTarget();

export const key = () => sessionStorage.getItem(KEY) ?? "";

/** @param {string} value */
export const setKey = (value) => sessionStorage.setItem(KEY, value);

/** Like `JSON.parse`, but integers too long for a double keep their digits. @param {string} text */
export function parse(text) {
  /** @param {string} _name @param {unknown} value @param {{source?: string}} [context] */
  const keep = (_name, value, context) =>
    typeof value === "number" && /^-?\d{16,}$/.test(context?.source ?? "")
      ? Reflect.get(JSON, "rawJSON")(context?.source)
      : value;
  return JSON.parse(text, keep);
}

/** @param {string} method @param {string} path @param {RequestInit} [init] */
async function send(method, path, init = {}) {
  const headers = new Headers(init.headers);
  if (key()) headers.set("Authorization", `Bearer ${key()}`);
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(SERVER + path, { ...init, method, headers }).catch((error) => {
      if (init.signal?.aborted) throw error;
      throw new ApiError(0, { code: "unreachable", message: "the server did not answer" });
    });
    if (response.ok) return response;
    if (response.status === 401) events.dispatchEvent(new Event("unauthorized"));
    const wait = Number(response.headers.get("Retry-After")) || 1;
    if (response.status !== 503 || attempt === RETRIES || wait > LONGEST_WAIT_SECONDS) {
      // A proxy's own errors are not JSON.
      const other = { code: "http", message: `the server answered ${response.status} ${response.statusText}` };
      throw new ApiError(response.status, await response.json().catch(() => other));
    }
    await new Promise((resume) => setTimeout(resume, 1000 * wait));
  }
}

/** @param {string} method @param {string} path @param {RequestInit} [init] */
const call = async (method, path, init) => parse(await (await send(method, path, init)).text());

/** @param {BodyInit} body @param {string} type */
const typed = (body, type) => ({ body, headers: { "Content-Type": type } });

/** @param {unknown} value */
const json = (value) => typed(JSON.stringify(value), "application/json");

/** A file as it goes inside JSON. @param {Blob} blob @returns {Promise<string>} */
export function base64(blob) {
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.onerror = () => reject(reader.error);
  });
}

/** A long call sends progress lines, and then its answer or error. @param {string} path @param {Fields} fields
 * @param {Watcher} watcher */
async function longCall(path, fields, { signal, report }) {
  const { body, headers } = json(fields);
  const response = await send("POST", path, { body, signal, headers: { ...headers, Accept: NDJSON } });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines.map((text) => JSON.parse(text))) {
      if (line.code) throw new ApiError(response.status, line);
      if (!line.progress) return line;
      report(line.progress.done, line.progress.total);
    }
  }
  throw new ApiError(0, { code: "unreachable", message: "the connection closed before the answer" });
}

/** @param {string} name */
const collectionPath = (name) => `/v1/collections/${encodeURIComponent(name)}`;

/** @param {string} name @param {string} id */
const itemPath = (name, id) => `${collectionPath(name)}/items/${encodeURIComponent(id)}`;

/** @param {Fields} fields */
function queryString(fields) {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  const text = (/** @type {unknown} */ value) =>
    typeof value === "object" && !Array.isArray(value) ? JSON.stringify(value) : String(value);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, text(value)]))}` : "";
}

/** Beside a file, the options go in the query string. @param {string} name @param {string} action
 * @param {Query} query */
export const queryPath = (name, action, { fields, file }) =>
  `${collectionPath(name)}/${action}${file ? queryString(fields) : ""}`;

/** @param {string} name @param {string} action @param {Query} query @param {AbortSignal} signal */
const ask = (name, action, query, signal) =>
  call("POST", queryPath(name, action, query), {
    ...(query.file ? typed(query.file, BYTES) : json(query.fields)),
    signal,
  });

/** @type {(name: string, query: Query, signal: AbortSignal) => Promise<Answer>} */
export const search = (name, query, signal) => ask(name, "search", query, signal);

/** @type {(name: string, query: Query, signal: AbortSignal) => Promise<Descriptor>} */
export const extract = (name, query, signal) => ask(name, "extract", query, signal);

/** @type {() => Promise<CollectionInfo[]>} */
export const listCollections = async () => (await call("GET", "/v1/collections")).collections;

/** @type {(name: string, settings: Fields) => Promise<CollectionInfo>} */
export const createCollection = (name, settings) => call("PUT", collectionPath(name), json(settings));

/** @type {(name: string, settings: Fields) => Promise<CollectionInfo>} */
export const changeCollection = (name, settings) => call("PATCH", collectionPath(name), json(settings));

/** @param {string} name */
export const dropCollection = (name) => send("DELETE", collectionPath(name));

/** @type {(name: string, after: string | undefined, limit: number) => Promise<{items: Item[], next: string | null}>} */
export const listItems = (name, after, limit) =>
  call("GET", `${collectionPath(name)}/items${queryString({ after, limit, descriptors: false })}`);

/** @type {(name: string, id: string, signal?: AbortSignal) => Promise<StoredItem>} */
export const getItem = (name, id, signal) => call("GET", itemPath(name, id), { signal });

/** @param {string} name @param {string} id */
export const getThumbnail = async (name, id) => (await send("GET", `${itemPath(name, id)}/thumbnail`)).blob();

/** A hit's link starts with a proxy's path only if the proxy has told the server of it. @param {string} link */
export const thumbnailUrl = (link) => SERVER + link.slice(link.lastIndexOf("/v1/collections/"));

/** Says whether the id was new.
 * @type {(name: string, id: string, file: Blob, metadata: Fields | undefined, signal: AbortSignal) => Promise<boolean>} */
export const putFile = async (name, id, file, metadata, signal) =>
  (await send("PUT", itemPath(name, id) + queryString({ metadata }), { ...typed(file, BYTES), signal })).status === 201;

/** @type {(name: string, lines: Blob, signal: AbortSignal) =>
 *   Promise<{stored: number, errors: {index: number, id: string | null, message: string}[]}>} */
export const importItems = (name, lines, signal) =>
  call("POST", `${collectionPath(name)}/items`, { ...typed(lines, NDJSON), signal });

/** @type {(name: string, ids: string[]) => Promise<{deleted: number}>} */
export const deleteItems = (name, ids) => call("POST", `${collectionPath(name)}/items/delete`, json({ ids }));

/** @type {(name: string, fields: Fields, watcher: Watcher) => Promise<Duplicates>} */
export const findDuplicates = (name, fields, watcher) =>
  longCall(`${collectionPath(name)}/duplicates`, fields, watcher);

/** @param {string} name @param {string[]} ids */
export const markDistinct = (name, ids) => send("POST", `${collectionPath(name)}/distinct`, json({ ids }));

/** @type {(name: string) => Promise<Spreads>} */
export const getSpreads = (name) => call("GET", `${collectionPath(name)}/spreads`);

/** @type {() => Promise<Model[]>} */
export const listModels = async () => (await call("GET", "/v1/models")).models;

/** @type {(name: string, fields: Fields, watcher: Watcher) => Promise<Analysis>} */
export const analyse = (name, fields, watcher) => longCall(`${collectionPath(name)}/analysis`, fields, watcher);
