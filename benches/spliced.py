"""Makes a large collection from the signatures of real photographs.

    python3 benches/spliced.py ITEMS OUT.ndjson FOLDER...

200 photographs are set aside as queries. The others come first. Each further item splices two different ones: the top
share t of one's centroids with the bottom share 1 - t of the other's, for t uniform in 0.2 to 0.8.
"""

from __future__ import annotations

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from server import Client, Server, release_binary

QUERIES = 200
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".heic", ".avif"}
Y_AXIS = 4


@dataclass
class Photo:
    """A signature, with its centroids from top to bottom."""

    folder: str
    weights: list[float]
    centroids: list[list[float]]

    def query(self) -> dict[str, object]:
        return {"signature": {"weights": self.weights, "centroids": self.centroids}}


def extract(client: Client, folders: list[Path]) -> list[Photo]:
    """Every photograph below the folders, shuffled."""
    client.call("PUT", "extracting", {})
    photos = []
    for file in sorted(file for folder in folders for file in folder.rglob("*") if file.suffix.lower() in SUFFIXES):
        signature = client.send("POST", "extracting/extract", file.read_bytes(), "image/jpeg")["signature"]
        parts = sorted(zip(signature["weights"], signature["centroids"], strict=True), key=lambda part: part[1][Y_AXIS])
        photos.append(Photo(file.parent.name, [part[0] for part in parts], [part[1] for part in parts]))
    client.call("DELETE", "extracting")
    if len(photos) < 2 * QUERIES:
        sys.exit(f"found {len(photos)} photographs, but the benchmark needs {2 * QUERIES}")
    random.Random(0).shuffle(photos)
    return photos


def lines(photos: list[Photo], count: int, seed: int = 0) -> Iterator[str]:
    """NDJSON lines. Seed 0 starts with the photographs themselves."""
    draw = random.Random(seed)
    texts = [[json.dumps(centroid, separators=(",", ":")) for centroid in photo.centroids] for photo in photos]
    for number in range(count):
        if seed == 0 and number < len(photos):
            top, weights, centroids = number, photos[number].weights, texts[number]
        else:
            (top, bottom), share = draw.sample(range(len(photos)), 2), draw.uniform(0.2, 0.8)
            end, start = round(share * len(texts[top])), round(share * len(texts[bottom]))
            weights = photos[top].weights[:end] + photos[bottom].weights[start:]
            centroids = texts[top][:end] + texts[bottom][start:]
            if not weights:
                weights, centroids = photos[top].weights, texts[top]
        total = sum(weights)
        numbers = ",".join(["%.7g"] * len(weights)) % tuple([weight / total for weight in weights])
        signature = f'{{"weights":[{numbers}],"centroids":[{",".join(centroids)}]}}'
        metadata = f'{{"n":{number},"tenth":{number % 10},"folder":{json.dumps(photos[top].folder)}}}'
        yield f'{{"id":"{seed}-{number}","signature":{signature},"metadata":{metadata}}}\n'


def write(path: Path, photos: list[Photo], count: int) -> None:
    with path.open("w") as file:
        file.writelines(lines(photos, count))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as data, Server(release_binary(), Path(data)) as server:
        found = extract(server, [Path(folder) for folder in sys.argv[3:]])
    write(Path(sys.argv[2]), found[QUERIES:], int(sys.argv[1]))
