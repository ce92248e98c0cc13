"""A lookalike server with one collection, and the measures that the benchmarks here share."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parent.parent))
from server import Server, release_binary

__all__ = ["Server", "release_binary"]

Array = NDArray[Any]
FILE = "application/octet-stream"
# What takes minutes to make is kept here.
KEPT = Path(__file__).resolve().parents[2] / "target/bench-models"


@contextmanager
def serving(threads: int, **collections: dict[str, object]) -> Iterator[Server]:
    """Each keyword names a collection, and gives its extractor."""
    flags = "--threads", str(threads)
    with tempfile.TemporaryDirectory() as folder, Server(release_binary(), Path(folder), *flags) as server:
        for name, extractor in collections.items():
            server.call("PUT", name, {"extractor": extractor})
        yield server


def picture_vector(server: Server, collection: str, file: bytes) -> Array:
    return np.array(server.send("POST", f"{collection}/extract", file, FILE)["vector"])


def text_vector(server: Server, collection: str, text: str) -> Array:
    return np.array(server.call("POST", f"{collection}/extract", {"text": text})["vector"])


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def mean_average_precision(similarities: Array, is_relevant: Array) -> float:
    """Both have a row for each query and a column for each item."""
    ranked = np.take_along_axis(is_relevant, np.argsort(-similarities), axis=1)
    precisions = ranked.cumsum(axis=1) / np.arange(1, ranked.shape[1] + 1)
    return float(np.mean((precisions * ranked).sum(axis=1) / ranked.sum(axis=1)))


def precision_among(vectors: Array, labels: Array) -> float:
    """The mAP when each item is a query against all the others."""
    itself = np.eye(len(labels), dtype=bool)
    similarities = np.where(itself, -np.inf, unit(vectors) @ unit(vectors).T)
    return mean_average_precision(similarities, (labels == labels[:, None]) & ~itself)


def median_milliseconds(sides: dict[str, Callable[[Any], object]], cases: Sequence[object]) -> dict[str, float]:
    """The sides take turns, so that noise hits them alike."""
    times: dict[str, list[float]] = {side: [] for side in sides}
    for case in cases:
        for side, run in sides.items():
            started = time.perf_counter()
            run(case)
            times[side].append((time.perf_counter() - started) * 1e3)
    return {side: statistics.median(each) for side, each in times.items()}
