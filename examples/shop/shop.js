import { COLLECTION, SEARCH_KEY, SERVER } from "./config.js";

/**
 * @typedef {{id: string, thumbnail: string, metadata: {product: string, title: string, price: number}}} Hit
 * @typedef {{heading: string, body: Blob | object, exceptProduct?: string}} Search The body is a photo or a query.
 */

const PRODUCTS_SHOWN = 12;
const MONEY = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

/** @template {Element} T @param {string} selector @param {new () => T} type @param {ParentNode} within */
function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page lacks ${selector}`);
  return element;
}

const words = find("#words", HTMLInputElement);
const photo = find("#photo", HTMLInputElement);
const price = find("#price", HTMLSelectElement);
const heading = find("#heading", HTMLElement);
const products = find("#products", HTMLElement);
const card = find("#card", HTMLTemplateElement);

/** A search key cannot list items, so the first page is a search too. @type {Search} */
let current = {
  heading: "Our prints",
  body: { palette: ["#f58a3c", "#1e9ac0", "#2f7d4f"].map((color) => ({ color })) },
};
let running = new AbortController();

/** @param {Search} search @param {AbortSignal} signal @returns {Promise<Hit[]>} */
async function fetchHits({ body, exceptProduct }, signal) {
  const filter = {
    ...(price.value && { price: { $lte: Number(price.value) } }),
    ...(exceptProduct && { product: { $ne: exceptProduct } }),
  };
  // A product may have several pictures, and grouping gives only its best one.
  const options = new URLSearchParams({
    k: String(PRODUCTS_SHOWN),
    group_by: "product",
    filter: JSON.stringify(filter),
  });
  const isPhoto = body instanceof Blob;
  const response = await fetch(`${SERVER}/v1/collections/${COLLECTION}/search?${options}`, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${SEARCH_KEY}`,
      "Content-Type": isPhoto ? "application/octet-stream" : "application/json",
    },
    body: isPhoto ? body : JSON.stringify(body),
    signal,
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer.hits;
}

/** Titles come from the catalogue, so they are set as text and never as HTML. @param {Hit} hit */
function drawCard({ id, thumbnail, metadata }) {
  const element = document.importNode(card.content, true);
  find("img", HTMLImageElement, element).src = new URL(thumbnail, SERVER).href;
  find("h3", HTMLElement, element).textContent = metadata.title;
  find("p", HTMLElement, element).textContent = MONEY.format(metadata.price);
  find("button", HTMLElement, element).onclick = () => {
    show({ heading: `More like ${metadata.title}`, body: { id }, exceptProduct: metadata.product });
    heading.scrollIntoView({ block: "nearest" });
  };
  return element;
}

/** @param {Search} search */
async function show(search) {
  current = search;
  running.abort();
  running = new AbortController();
  const { signal } = running;
  products.ariaBusy = "true";
  try {
    const hits = await fetchHits(search, signal);
    heading.textContent = hits.length ? search.heading : "Nothing at this price";
    products.replaceChildren(...hits.map(drawCard));
  } catch (error) {
    if (signal.aborted) return;
    heading.textContent = `The search failed: ${error instanceof Error ? error.message : error}`;
    products.replaceChildren();
  }
  products.ariaBusy = null;
}

find("#search", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  show({ heading: `Prints of “${words.value}”`, body: { text: words.value } });
};
photo.onchange = () => {
  const file = photo.files?.[0];
  if (file) show({ heading: "Prints like your photo", body: file });
  photo.value = "";
};
for (const swatch of find("#colours", HTMLElement).querySelectorAll("button")) {
  swatch.style.background = swatch.value;
  swatch.onclick = () => show({ heading: `${swatch.ariaLabel} prints`, body: { palette: [{ color: swatch.value }] } });
}
price.onchange = () => show(current);
show(current);
