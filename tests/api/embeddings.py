"""Writes what Python's transformers makes of patterns, for each version of the semantic extractor."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

HERE = Path(__file__).parent
model = AutoModel.from_pretrained("facebook/dinov2-small").eval().requires_grad_(False)
mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


def pattern(width: int, height: int) -> Image.Image:
    y, x = np.mgrid[:height, :width]
    return Image.fromarray(np.dstack([x * y // 64, (x // 20 + y // 30) % 2 * 200, x + 2 * y]).astype(np.uint8))


def tokens_of(picture: Image.Image) -> torch.Tensor:
    pixels = torch.tensor(np.array(picture)).permute(2, 0, 1)
    return model(((pixels / 255 - mean) / deviation)[None]).last_hidden_state[0]


def joined(*parts: torch.Tensor) -> list[float]:
    return [round(number, 4) for number in torch.cat(parts).tolist()]


# Version 1, on sizes that need no resizing.
with (HERE / "embeddings.ndjson").open("w") as file:
    for width, height in (168, 168), (196, 140), (84, 336):
        tokens = tokens_of(pattern(width, height))
        print(json.dumps([width, height, joined(tokens[0], tokens[1:].mean(0))], separators=(",", ":")), file=file)

tokens = tokens_of(pattern(384, 256).resize((196, 196), Image.Resampling.BICUBIC))
window = torch.sin(torch.pi * (torch.arange(14) + 0.5) / 14) ** 2
middle = torch.outer(window, window).flatten() @ tokens[1:]
vector = joined(tokens[0] / tokens[0].norm(), middle / middle.norm())
(HERE / "embedding-2.json").write_text(json.dumps(vector, separators=(",", ":")) + "\n")
