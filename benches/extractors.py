"""Measures the extractors of docs/extractors.md through HTTP.

    python3 benches/extractors.py quality|speed DATA [--only KIND...] [--copies 345]

DATA holds wang/, mpeg7-shapes/ and spoken-digits/, with a folder for each class, and nottingham/.
Needs opencv-contrib-python-headless, scipy, soundfile, soxr, mido, dtaidistance, POT and threadpoolctl.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import extractor_files as files
import extractor_peers as peers
import numpy as np
from server import Client, Server, release_binary
from threadpoolctl import threadpool_limits

T = TypeVar("T")
FILE = "application/octet-stream"


@dataclass
class Trial:
    folder: str
    edits: list[Callable[[bytes, np.random.Generator], bytes]]
    enlarge: Callable[[bytes], bytes]
    peer: Callable[[bytes], object] | None
    scanner: peers.Scanner


TRIALS = {
    "scalable_color": Trial("wang", [files.recompressed], files.large_photograph, peers.histogram, peers.l1_scan),
    "color_structure": Trial("wang", [files.recompressed], files.large_photograph, None, peers.l1_scan),
    "sift": Trial(
        "wang", [files.recompressed, files.turned_and_rescaled], files.large_photograph, peers.sift, peers.sqfd_scan
    ),
    "surf": Trial(
        "wang", [files.recompressed, files.turned_and_rescaled], files.large_photograph, None, peers.sqfd_scan
    ),
    "shape": Trial("mpeg7-shapes", [files.moved_silhouette], files.large_silhouette, peers.contour, peers.dtw_scan),
    "audio": Trial(
        "spoken-digits",
        [files.resampled, files.quieter, files.lossy],
        files.long_recording,
        peers.spectrogram,
        peers.dtw_scan,
    ),
    "melody": Trial("nottingham", [files.varied], files.long_tune, peers.midi, peers.ptd_scan),
}


def spread(count: int, wanted: int) -> list[int]:
    return [index * count // min(wanted, count) for index in range(min(wanted, count))]


def search(server: Client, kind: str, item: int, k: int) -> Any:
    return server.call("POST", f"{kind}/search", {"id": str(item), "k": k})


def retrieval(server: Client, kind: str, paths: list[Path]) -> None:
    """Every item is a query, and is left out of its own hits."""
    ranks_all = TRIALS[kind].folder == "wang"
    scores = []
    for item, path in enumerate(paths):
        hits = search(server, kind, item, len(paths) if ranks_all else 1)["hits"]
        relevant = np.flatnonzero([paths[int(hit["id"])].parent == path.parent for hit in hits])
        scores.append(float(np.mean(np.arange(1, len(relevant) + 1) / (relevant + 1))) if len(relevant) else 0.0)
    print(f"{kind}: {'mAP' if ranks_all else '1-NN accuracy'} {np.mean(scores):.4f}")


def copies(server: Client, kind: str, paths: list[Path], count: int) -> None:
    duplicates = server.call("POST", f"{kind}/duplicates", {"match": "similar"})
    radius, grouped = duplicates["radius"], sum(len(group["ids"]) for group in duplicates["groups"])
    print(f"{kind}: {grouped} of {len(paths)} originals have another within the radius, {radius}")
    for edit in TRIALS[kind].edits:
        random, first, distances, others = np.random.default_rng(1), [], [], []
        for item in spread(len(paths), count):
            copy = edit(paths[item].read_bytes(), random)
            hits = server.send("POST", f"{kind}/search?k=2", copy, FILE)["hits"]
            first.append(hits[0]["id"] == str(item))
            distances.append(next((hit["distance"] for hit in hits if hit["id"] == str(item)), 1e9))
            others.append(next(hit["distance"] for hit in hits if hit["id"] != str(item)))
        within = np.mean(np.array(distances) <= radius)
        print(f"{kind}: {edit.__name__}: {sum(first)} of {len(first)} find the original first, {within:.1%} within it")
        print(f"    to the original, percentiles 50, 75, 90, 99: {np.percentile(distances, [50, 75, 90, 99]).round(3)}")
        print(f"    to the nearest other, 1, 5, 10, 50: {np.percentile(others, [1, 5, 10, 50]).round(3)}")


def milliseconds(work: Callable[[T], object], inputs: Sequence[T]) -> float:
    work(inputs[0])
    start = time.perf_counter()
    for each in inputs:
        work(each)
    return (time.perf_counter() - start) * 1e3 / len(inputs)


def report(label: str, own: list[float], peer: float | None) -> None:
    mean = statistics.mean(own)
    print(f"{label}: {mean:.2f} ms" + (f", peer {peer:.2f} ms, ratio {peer / mean:.1f}" if peer else ""))


def speed(server: Client, kind: str, paths: list[Path]) -> None:
    trial = TRIALS[kind]
    small = [paths[item].read_bytes() for item in spread(len(paths), 40)]
    for size, inputs in ("small", small), ("large", [trial.enlarge(small[0])] * 3):
        own = [server.send("POST", f"{kind}/search?k=1", file, FILE)["stats"]["extract_ms"] for file in inputs]
        report(f"{kind}: extract {size}", own, milliseconds(trial.peer, inputs) if trial.peer else None)
    items = [server.call("GET", f"{kind}/items/{item}") for item in range(len(paths))]
    scan, queries = trial.scanner(server.call("GET", kind)["space"], items), spread(len(paths), 10)
    own = [search(server, kind, item, 10)["stats"]["search_ms"] for item in queries]
    report(f"{kind}: 10-NN among {len(paths)}", own, milliseconds(scan, queries))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "speed"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=[kind for kind in TRIALS if kind != "surf"])
    parser.add_argument("--copies", type=int, default=345)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    with tempfile.TemporaryDirectory() as data, Server(release_binary(), Path(data), "--threads", "1") as server:
        for kind in arguments.only:
            paths = sorted(path for path in (arguments.data / TRIALS[kind].folder).rglob("*") if path.is_file())
            server.call("PUT", kind, {"extractor": {"kind": kind}})
            for item, path in enumerate(paths):
                server.send("PUT", f"{kind}/items/{item}", path.read_bytes(), FILE)
            server.settle(kind)
            if arguments.measure == "speed":
                speed(server, kind, paths)
                continue
            if len({path.parent for path in paths}) > 1:
                retrieval(server, kind, paths)
            copies(server, kind, paths, arguments.copies)


if __name__ == "__main__":
    main()
