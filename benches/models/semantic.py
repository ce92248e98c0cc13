"""Measures the semantic extractor through HTTP, beside PyTorch on the same threads.

    python3 benches/semantic.py DATA [--only quality agreement speed alternatives]

DATA holds wang/ and caltech101/, with a folder for each class. Needs torch, torchvision, transformers and scipy.
"""

import argparse
import io
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.vq import kmeans2
from server import Server, release_binary
from transformers import AutoImageProcessor, AutoModel

MODEL, FILE = "facebook/dinov2-small", "application/octet-stream"
Array = NDArray[Any]
network: Any = AutoModel.from_pretrained(MODEL).eval()
processor: Any = AutoImageProcessor.from_pretrained(MODEL)


def serve(folder: str, threads: int) -> Server:
    model = Path(hf_hub_download(MODEL, "model.safetensors")).parent
    server = Server(release_binary(), Path(folder), "--threads", str(threads), "--model-dir", str(model))
    server.call("PUT", "things", {"extractor": {"kind": "semantic"}})
    return server


def fitted(picture: Image.Image, patches: int = 140) -> Image.Image:
    """Resized as the extractor does."""
    ratio = min(max(picture.width / picture.height, 0.25), 4)
    size = round((patches * ratio) ** 0.5) * 14, round((patches / ratio) ** 0.5) * 14
    return picture.resize(size, Image.Resampling.BICUBIC)


def tokens(picture: Image.Image, patches: int | None) -> Array:
    """Without `patches`, the picture is prepared as the model's publisher does it: the middle, at 224 × 224."""
    whole = {"do_resize": False, "do_center_crop": False} if patches else {}
    pixels = processor(fitted(picture, patches) if patches else picture, return_tensors="pt", **whole)
    with torch.inference_mode():
        return np.asarray(network(**pixels).last_hidden_state[0].numpy())


def joined(tokens: Array) -> Array:
    return np.concatenate([tokens[0], tokens[1:].mean(axis=0)])


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def opened(file: bytes) -> Image.Image:
    return Image.open(io.BytesIO(file)).convert("RGB")


def saved(picture: Image.Image, kind: str, **options: Any) -> bytes:
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def average_precision(relevant: Array) -> float:
    ranks = np.flatnonzero(relevant) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def quality(data: Path) -> None:
    """Every picture is a query. Then edited copies look for their originals."""
    for name in "wang", "caltech101":
        with tempfile.TemporaryDirectory() as folder, serve(folder, 2) as server:
            started, paths = time.perf_counter(), sorted((data / name).glob("*/*"))
            add = [release_binary(), "add", "things", str(data / name), "--url", server.address]
            subprocess.run(add, check=True, capture_output=True)
            print(f"{name}: `add` stores {len(paths) / (time.perf_counter() - started):.0f} pictures a second")
            scores = []
            for path in paths:
                query = {"id": f"{path.parent.name}/{path.name}", "k": len(paths)}
                labels = [hit["metadata"]["folder"] for hit in server.call("POST", "things/search", query)["hits"]]
                scores.append(average_precision(np.array(labels) == path.parent.name))
            print(f"{name}: mAP {np.mean(scores):.3f}")
            found = server.call("POST", "things/duplicates", {})
            grouped = sum(len(group["ids"]) for group in found["groups"])
            print(f"{name}: {grouped} of {len(paths)} have another within the radius, {found['radius']}")
            random, distances = np.random.default_rng(1), []
            for path in paths[:: len(paths) // 200]:
                picture, scale = opened(path.read_bytes()), random.uniform(0.5, 1)
                small = picture.resize((round(picture.width * scale), round(picture.height * scale)))
                copy = saved(small, "JPEG", quality=int(random.integers(60, 91)))
                hit = server.send("POST", "things/search?k=1", copy, FILE)["hits"][0]
                distances.append(hit["distance"] if hit["id"].endswith(f"{path.parent.name}/{path.name}") else 2)
            first, within = np.mean(np.array(distances) < 2), np.mean(np.array(distances) <= found["radius"])
            print(f"{name}: copies find the original first {first:.1%}, and lie within the radius {within:.1%}")
            print(f"    to the original, percentiles 50, 90, 99: {np.percentile(distances, [50, 90, 99]).round(3)}")


def agreement(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, serve(folder, 2) as server:
        same, from_file = list[float](), list[float]()
        for path in sorted((data / "wang").glob("*/*"))[::20] + sorted((data / "caltech101").glob("*/*"))[::92]:
            # Rounding to whole patches can change the shape enough to need another fitting.
            ready = saved(fitted(fitted(opened(path.read_bytes()))), "PNG")
            for cosines, file in (same, ready), (from_file, path.read_bytes()):
                theirs = unit(joined(tokens(opened(file), 140)))
                ours = unit(np.array(server.send("POST", "things/extract", file, FILE)["vector"]))
                cosines.append(float(theirs @ ours))
        print(f"least cosine of {len(same)}: {min(same):.7f} on the same pixels, {min(from_file):.4f} from the file")


def speed(data: Path) -> None:
    """From a file's bytes to its vector, one picture at a time. The sides take turns, so that noise hits them alike."""
    small = [path.read_bytes() for path in sorted((data / "wang").glob("*/*"))[::25]]
    large = [saved(opened(file).resize((4000, 3000)), "JPEG", quality=90) for file in small[:10]]
    for threads in 1, 2:
        torch.set_num_threads(threads)
        with tempfile.TemporaryDirectory() as folder, serve(folder, threads) as server:
            sides: dict[str, Callable[[bytes], object]] = {
                "lookalike": lambda file: server.send("POST", "things/extract", file, FILE),
                "PyTorch at 224 × 224": lambda file: joined(tokens(opened(file), None)),
                "PyTorch at our size": lambda file: joined(tokens(opened(file), 140)),
            }
            for size, files in ("Wang", small), ("12 megapixels", large):
                times: dict[str, list[float]] = {side: [] for side in sides}
                for _ in range(3):
                    for side, extract in sides.items():
                        for file in files:
                            started = time.perf_counter()
                            extract(file)
                            times[side].append((time.perf_counter() - started) * 1e3)
                medians = {side: statistics.median(each) for side, each in times.items()}
                figures = [f"{side} {ms:.1f} ms ({ms / medians['lookalike']:.2f}x)" for side, ms in medians.items()]
                print(f"{threads} threads, {size}: {', '.join(figures)}")


def alternatives(data: Path) -> None:
    """Other input sizes, and signatures of clustered patch tokens under SQFD, in PyTorch on every fourth picture."""
    for name in "wang", "caltech101":
        paths = sorted((data / name).glob("*/*"))[::4]
        labels = np.array([path.parent.name for path in paths])

        def mean_precision(products: Array, labels: Array = labels) -> str:
            squares = products.diagonal() - 2 * products - 9 * np.eye(len(labels))
            rankings = labels[squares.argsort()[:, 1:]] == labels[:, None]
            return f"{np.mean([average_precision(ranking) for ranking in rankings]):.3f}"

        for patches in None, 96, 140:
            every = [tokens(opened(path.read_bytes()), patches) for path in paths]
            vectors = unit(np.array([joined(each) for each in every]))
            print(f"{name}, {patches or 'the middle 256'} patches: mAP {mean_precision(vectors @ vectors.T)}")
        clusters = [kmeans2(unit(each[1:]), 8, minit="++", rng=0) for each in every]
        shares = np.array([np.bincount(members, minlength=8) / len(members) for _, members in clusters])
        centroids = np.array([[unit(each[0]), *means] for each, (means, _) in zip(every, clusters, strict=True)])
        flat = centroids.reshape(-1, centroids.shape[-1])
        lengths = (flat * flat).sum(axis=1)
        gaps = lengths + lengths[:, None] - 2 * flat @ flat.T
        for alpha in 0.1, 1, 4:
            similarities = np.exp(-alpha * gaps).reshape(len(paths), 9, len(paths), 9)
            for of_class in 0, 0.5:
                weights = np.column_stack([np.full(len(paths), of_class), (1 - of_class) * shares])
                products = np.einsum("ai,aibj,bj->ab", weights, similarities, weights)
                print(f"{name}, SQFD, α {alpha}, class token weighing {of_class}: mAP {mean_precision(products)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, agreement, speed, alternatives)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments.data)
