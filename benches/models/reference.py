"""SigLIP in Python's transformers, in 32-bit floats: its vectors, and its towers for ONNX Runtime."""

from pathlib import Path
from typing import Any

import inputs
import numpy as np
import torch
from PIL import Image
from serving import KEPT, Array
from transformers import AutoModel, AutoProcessor

SIGLIP = "google/siglip-base-patch16-224"


class Reference:
    def __init__(self) -> None:
        self.network: Any = AutoModel.from_pretrained(SIGLIP).eval().requires_grad_(False)
        self.processor: Any = AutoProcessor.from_pretrained(SIGLIP)

    def token_ids(self, text: str) -> Any:
        return self.processor(text=[text], padding="max_length", return_tensors="pt").input_ids

    def picture_vector(self, picture: Image.Image) -> Array:
        pixels = self.processor(images=picture.convert("RGB"), return_tensors="pt")
        return np.asarray(self.network.vision_model(**pixels).pooler_output[0].numpy())

    def text_vector(self, text: str) -> Array:
        return np.asarray(self.network.text_model(self.token_ids(text)).pooler_output[0].numpy())


def vectors(data: Path) -> dict[str, Array]:
    kept = KEPT / "reference.npz"
    if not kept.exists():
        reference = Reference()
        KEPT.mkdir(parents=True, exist_ok=True)
        np.savez(
            kept,
            texts=[reference.text_vector(text) for text in inputs.texts(data)],
            labelled=[reference.picture_vector(Image.open(path)) for path in inputs.labelled_pictures(data)],
            other=[reference.picture_vector(Image.open(path)) for path in inputs.other_pictures(data)],
        )
    return dict(np.load(kept))


def export_towers() -> None:
    reference = Reference()
    KEPT.mkdir(parents=True, exist_ok=True)
    towers = {
        "picture": (reference.network.vision_model, torch.zeros(1, 3, 224, 224)),
        "text": (reference.network.text_model, reference.token_ids("a mug")),
    }
    for name, (tower, example) in towers.items():
        pooled = torch.nn.Sequential(tower)
        pooled.register_forward_hook(lambda _module, _inputs, output: output.pooler_output)
        torch.onnx.export(pooled.eval(), (example,), KEPT / f"{name}.onnx", input_names=["input"], dynamo=False)


if __name__ == "__main__":
    export_towers()
