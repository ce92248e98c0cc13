"""What Python's transformers makes of the samples, in 32-bit floats. It takes minutes, so it is kept in a file."""

from pathlib import Path
from typing import Any

import numpy as np
import samples
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoModel, AutoProcessor

SIGLIP = "google/siglip-base-patch16-224"
Array = NDArray[Any]


def siglip_vectors(data: Path, kept: Path) -> dict[str, Array]:
    if not kept.exists():
        network: Any = AutoModel.from_pretrained(SIGLIP).eval()
        processor: Any = AutoProcessor.from_pretrained(SIGLIP)

        def of_picture(path: Path) -> Array:
            pixels = processor(images=Image.open(path).convert("RGB"), return_tensors="pt")
            return np.asarray(network.vision_model(**pixels).pooler_output[0].numpy())

        def of_text(text: str) -> Array:
            tokens = processor(text=[text], padding="max_length", return_tensors="pt").input_ids
            return np.asarray(network.text_model(tokens).pooler_output[0].numpy())

        with torch.inference_mode():
            np.savez(
                kept,
                texts=[of_text(text) for text in samples.texts(data)],
                labelled=[of_picture(path) for path in samples.labelled_pictures(data)],
                other=[of_picture(path) for path in samples.other_pictures(data)],
            )
    return dict(np.load(kept))
