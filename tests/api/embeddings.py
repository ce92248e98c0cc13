"""Writes embeddings.ndjson: what Python's transformers makes of patterns whose size needs no resizing."""

import json
from pathlib import Path

import torch
from transformers import AutoModel

model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
with Path(__file__).with_suffix(".ndjson").open("w") as file, torch.inference_mode():
    for width, height in (168, 168), (196, 140), (84, 336):
        y, x = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
        pixels = torch.stack([x * y // 64, (x // 20 + y // 30) % 2 * 200, x + 2 * y]) % 256
        tokens = model(((pixels / 255 - mean) / deviation)[None]).last_hidden_state[0]
        vector = [round(number, 4) for number in torch.cat([tokens[0], tokens[1:].mean(0)]).tolist()]
        print(json.dumps([width, height, vector], separators=(",", ":")), file=file)
