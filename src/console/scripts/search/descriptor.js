// Search by a query object written as JSON, which reaches every kind of descriptor.

import { codeArea, field, form, jsonIn, submitButton } from "../controls.js";

const EXAMPLES = [
  { kinds: ["lp", "cosine", "qfd"], text: '{"vector": [0.1, 0.7, 0.2]}' },
  { kinds: ["dtw", "lcss"], text: '{"series": [1, 2, 4, 2]}' },
  { kinds: ["edit", "hamming"], text: '{"text": "kitten"}' },
  { kinds: ["jaccard"], text: '{"set": ["red", "green"]}' },
  { kinds: ["tree_edit"], text: '{"tree": {"label": "a", "children": []}}' },
];
const SIGNATURE = '{"signature": {"weights": [1], "centroids": [[…]]}}';

/** @param {import("../collection.js").Collection} collection @param {() => void} onchange
 * @returns {import("./editor.js").Editor} */
export function descriptorEditor({ info }, onchange) {
  const text = codeArea("query", 7);
  const example = EXAMPLES.find(({ kinds }) => kinds.includes(info?.space.kind ?? ""))?.text ?? SIGNATURE;
  text.placeholder = `${example}\n\nor {"id": "a stored item"}`;
  return {
    element: form("editor", onchange, field("Query object", text), submitButton("Search")),
    isEmpty: () => text.value.trim() === "",
    query: async () => ({ title: "Nearest to the query", fields: { ...jsonIn(text) } }),
    clear() {
      text.value = "";
    },
  };
}
