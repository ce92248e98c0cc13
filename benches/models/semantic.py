"""Measures the versions of the semantic extractor through HTTP.

    python3 benches/models/semantic.py DATA [--only quality speed] [--versions 1 2]

DATA holds wang/ and caltech101/, with a folder for each class. Needs NumPy and Pillow.
"""

import argparse
import io
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from serving import Array, Server, median_milliseconds, picture_vector, precision_among, serving, unit

COPIES = 200


def jpeg(picture: Image.Image, quality: int) -> bytes:
    file = io.BytesIO()
    picture.convert("RGB").save(file, "JPEG", quality=quality)
    return file.getvalue()


def smaller_copy(path: Path, random: np.random.Generator) -> bytes:
    picture = Image.open(path)
    scale = random.uniform(0.5, 1)
    size = round(picture.width * scale), round(picture.height * scale)
    return jpeg(picture.resize(size), int(random.integers(60, 91)))


def report_copies(server: Server, paths: list[Path], vectors: Array) -> None:
    radius = server.call("POST", "things/duplicates", {"match": "similar"})["radius"]
    random = np.random.default_rng(1)
    originals = np.arange(COPIES) * (len(paths) // COPIES)
    copies = np.array([picture_vector(server, "things", smaller_copy(paths[at], random)) for at in originals])
    distances = 1 - unit(copies) @ vectors.T
    first = np.mean(distances.argmin(axis=1) == originals)
    within = np.mean(distances[np.arange(COPIES), originals] <= radius)
    crowded = np.mean((1 - vectors @ vectors.T <= radius).sum(axis=1) > 1)
    print(f"    copies find their original first {first:.1%}, and lie within {radius} of it {within:.1%}")
    print(f"    originals with another within that radius: {crowded:.1%}")


def quality(data: Path, versions: list[int]) -> None:
    """Every picture is a query. Then smaller copies look for their originals."""
    for version in versions:
        with serving(2, things={"kind": "semantic", "version": version}) as server:
            for name in "wang", "caltech101":
                paths = sorted((data / name).glob("*/*"))
                vectors = unit(np.array([picture_vector(server, "things", path.read_bytes()) for path in paths]))
                labels = np.array([path.parent.name for path in paths])
                print(f"version {version}, {name}: mAP {precision_among(vectors, labels):.4f}")
                report_copies(server, paths, vectors)


def speed(data: Path, versions: list[int]) -> None:
    """From a file's bytes to its vector, one picture at a time."""
    paths = sorted((data / "wang").glob("*/*"))[::20]
    small = [path.read_bytes() for path in paths]
    large = [jpeg(Image.open(path).resize((4000, 3000)), 90) for path in paths[:11]]
    collections: dict[str, dict[str, object]] = {
        f"version-{version}": {"kind": "semantic", "version": version} for version in versions
    }
    for threads in 1, 2:
        with serving(threads, **collections) as server:
            for size, files in ("Wang", small), ("12 megapixels", large):
                medians = median_milliseconds(
                    {name: partial(picture_vector, server, name) for name in collections}, files
                )
                print(f"{threads} threads, {size}:", ", ".join(f"{name} {ms:.1f} ms" for name, ms in medians.items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--versions", nargs="+", type=int, default=[1, 2])
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments.data, arguments.versions)
