// Search by painting. What is left unpainted stays transparent, and the server leaves it out.

import { button } from "../controls.js";
import { el, pointerIn } from "../dom.js";
import { swatches } from "./editor.js";

const [WIDTH, HEIGHT] = [320, 240];

/** @typedef {{color: string, size: number, path: Path2D}} Stroke */

/** @param {string} using The descriptor that reads colours. @param {() => void} onchange
 * @returns {import("./editor.js").Editor} */
export function sketchEditor(using, onchange) {
  const canvas = el("canvas", { className: "sketch", width: WIDTH, height: HEIGHT, ariaLabel: "Sketch" });
  const brush = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const color = el("input", { type: "color", value: "#2277c9", ariaLabel: "Brush colour" });
  const size = el("input", { type: "range", min: "8", max: "120", value: "64", ariaLabel: "Brush size" });
  /** @type {Stroke[]} */
  const strokes = [];
  /** @type {Stroke | undefined} */
  let wet;

  function paint() {
    brush.clearRect(0, 0, WIDTH, HEIGHT);
    for (const stroke of strokes) {
      Object.assign(brush, { strokeStyle: stroke.color, lineWidth: stroke.size, lineCap: "round", lineJoin: "round" });
      brush.stroke(stroke.path);
    }
    undo.disabled = strokes.length === 0;
  }

  /** @param {PointerEvent} event */
  function extend(event) {
    if (!wet) return;
    const [x, y] = pointerIn(event, canvas);
    // A line of no length is not drawn, and a click should leave a dot.
    for (const nudge of [0, 0.01]) wet.path.lineTo(x * WIDTH + nudge, y * HEIGHT);
    paint();
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    wet = { color: color.value, size: size.valueAsNumber, path: new Path2D() };
    strokes.push(wet);
    extend(event);
  };
  canvas.onpointermove = extend;
  canvas.onlostpointercapture = () => {
    wet = undefined;
    onchange();
  };
  const undo = button("Undo", () => {
    strokes.pop();
    paint();
    onchange();
  });
  const pick = (/** @type {string} */ value) => {
    color.value = value;
  };

  paint();
  return {
    element: el("div", "editor", canvas, swatches(pick), el("div", "spread", color, size, undo)),
    isEmpty: () => strokes.length === 0,
    async query() {
      /** @type {Blob} */
      const file = await new Promise((resolve, reject) =>
        canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error("the sketch could not be saved")))),
      );
      return { title: "Similar to the sketch", file, fields: { using, aspect: "layout" } };
    },
    clear() {
      strokes.length = 0;
      paint();
    },
  };
}
