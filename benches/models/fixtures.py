"""Writes what the tests expect of SigLIP, from Python's transformers."""

import json
from collections.abc import Iterable
from pathlib import Path

import inputs
import numpy as np
from PIL import Image
from reference import Reference
from serving import Array

ROOT = Path(__file__).resolve().parents[2]
# Accents that are only half joined, or that follow a character of another width.
MORE_TEXTS = ["Vi\u00ea\u0323t", "ｶﾞｲﾄﾞ～", "\uff48\u0301", "τι\u037e", "a <pad>\u200b"]


def pattern(width: int, height: int) -> Image.Image:
    """As in tests/api/semantic.rs."""
    y, x = np.mgrid[:height, :width]
    return Image.fromarray(np.dstack([x * y // 64, (x // 20 + y // 30) % 2 * 200, x + 2 * y]).astype(np.uint8))


def rounded(vector: Array) -> list[float]:
    return [round(number, 3) for number in vector.tolist()]


def write(path: str, rows: Iterable[object]) -> None:
    (ROOT / path).write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


if __name__ == "__main__":
    reference = Reference()
    texts = inputs.AWKWARD_TEXTS + MORE_TEXTS
    write("src/extract/siglip/tokens.ndjson", ([text, reference.processor.tokenizer(text).input_ids] for text in texts))
    sizes = [(384, 256), (100, 150), (1920, 256)]
    write(
        "tests/api/siglip-pictures.ndjson",
        ([*size, rounded(reference.picture_vector(pattern(*size)))] for size in sizes),
    )
    texts = ["a red mug", "Crème brûlée!", inputs.AWKWARD_TEXTS[-1]]
    write("tests/api/siglip-texts.ndjson", ([text, rounded(reference.text_vector(text))] for text in texts))
