// The setting `public`: what a search key or a token sees.

import { codeInput, field, jsonIn } from "../controls.js";
import { el, fill } from "../dom.js";
import { settingsCard } from "./card.js";

const LIST = new Intl.ListFormat("en");

/** @param {import("../api.js").Public} setting */
function inWords({ metadata, filter }) {
  const items = filter
    ? `only the items that pass ${JSON.stringify(filter)}. For it, the others do not exist`
    : "every item";
  const named = `${LIST.format(metadata.map((name) => `“${name}”`))}, by which it may also filter and group`;
  const fields = metadata.includes("*")
    ? "all its metadata, also fields that are added later, and the facts of its file"
    : metadata.length
      ? `${named}. It sees no other field`
      : "none of its metadata";
  return `A search key or token now finds ${items}. Of each hit it sees the id, the distance, the thumbnail, and ${fields}.`;
}

/** @param {import("../collection.js").Collection} collection */
export function publicCard(collection) {
  const fields = codeInput("public_metadata", "None. Try: title, price");
  const filter = codeInput("public_filter", 'All. Try: {"published": true}');
  const effect = el("p", "effect");

  // What was not edited is not sent, since a field's name may hold a comma, and a number more digits than a double.
  function read() {
    const names = fields.value.split(",").map((name) => name.trim());
    return {
      public: {
        metadata: fields.value === fields.defaultValue ? undefined : names.filter(Boolean),
        filter: filter.value === filter.defaultValue ? undefined : (jsonIn(filter) ?? null),
      },
    };
  }

  const element = settingsCard(
    collection.name,
    "What a search key sees",
    read,
    el("p", "muted", "A search key sits in a web page, where anyone can read it. This is the setting “public”."),
    effect,
    field("Fields, with commas between them, or * for all", fields),
    field("Items, as a filter", filter),
  );

  function show() {
    const setting = collection.info?.public;
    if (!setting) return;
    fill(effect, inWords(setting));
    fields.defaultValue = setting.metadata.join(", ");
    filter.defaultValue = setting.filter ? JSON.stringify(setting.filter) : "";
    element.reset();
  }
  return { element, show };
}
