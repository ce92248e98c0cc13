"""Public implementations of the main steps of each extractor and of its distance, for extractors.py."""

import io
from collections.abc import Callable
from typing import Any

import cv2
import mido
import numpy as np
import ot
import soundfile
from dtaidistance import dtw_ndim
from extractor_files import pixels
from scipy import signal
from scipy.spatial.distance import cdist

# Takes a collection's space and descriptors. Gives a function from a position to its distances from all of them.
Scanner = Callable[[Any, list[Any]], Callable[[int], object]]


def histogram(file: bytes) -> object:
    return cv2.calcHist([cv2.cvtColor(pixels(file), cv2.COLOR_BGR2HSV_FULL)], [0, 1, 2], None, [16, 4, 4], [0, 256] * 3)


def sift(file: bytes) -> object:
    """At the size that lookalike works at, and with as many centroids and rounds."""
    picture = pixels(file, cv2.IMREAD_GRAYSCALE)
    factor = 384 / max(picture.shape)
    picture = cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    features = cv2.SIFT.create(1000).detectAndCompute(picture, None)[1]
    rounds, labels = (cv2.TERM_CRITERIA_MAX_ITER, 3, 0), np.zeros(len(features), np.int32)
    return cv2.kmeans(features, min(16, len(features)), labels, rounds, 1, cv2.KMEANS_RANDOM_CENTERS)


def contour(file: bytes) -> object:
    mask = cv2.threshold(pixels(file, cv2.IMREAD_GRAYSCALE), 0, 255, cv2.THRESH_OTSU)[1]
    return max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)


def spectrogram(file: bytes) -> object:
    samples, rate = soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True)
    window = round(0.032 * rate)
    size = 1 << (window - 1).bit_length()
    return signal.spectrogram(samples.mean(axis=1), rate, "hann", window, window - rate // 100, size, detrend=False)


def midi(file: bytes) -> object:
    return mido.MidiFile(file=io.BytesIO(file))


def l1_scan(_: Any, items: list[Any]) -> Callable[[int], object]:
    vectors = np.array([item["vector"] for item in items])
    return lambda query: cdist(vectors[query : query + 1], vectors, "cityblock")


def dtw_scan(space: Any, items: list[Any]) -> Callable[[int], object]:
    series = np.array([item["series"] for item in items])
    window = None if space.get("window") is None else space["window"] + 1
    return lambda query: dtw_ndim.distance_matrix_fast(
        np.concatenate([series[query : query + 1], series]),
        window=window,
        block=((0, 1), (1, len(series) + 1)),
        compact=True,
        parallel=False,
    )


def signatures(space: Any, items: list[Any]) -> list[tuple[Any, Any]]:
    parts = [(np.array(item["signature"]["weights"]), np.array(item["signature"]["centroids"])) for item in items]
    return [(w / w.sum() if space.get("normalize", True) else w, c * space["scales"]) for w, c in parts]


def ptd_scan(space: Any, items: list[Any]) -> Callable[[int], object]:
    tunes = signatures(space, items)
    return lambda query: [ot.emd2(tunes[query][0], w, cdist(tunes[query][1], points)) for w, points in tunes]


def sqfd_scan(space: Any, items: list[Any]) -> Callable[[int], object]:
    """One 32-bit matrix product a query, with each signature's product with itself worked out beforehand."""
    parts, alpha = signatures(space, items), space["alpha"]
    own = np.array([w @ np.exp(-alpha * cdist(c, c, "sqeuclidean")) @ w for w, c in parts])
    starts = np.cumsum([0] + [len(w) for w, _ in parts])
    centroids = np.concatenate([c for _, c in parts], dtype=np.float32)
    weights = np.concatenate([w for w, _ in parts], dtype=np.float32) * np.exp(-alpha * (centroids**2).sum(axis=1))

    def scan(query: int) -> object:
        rows = slice(starts[query], starts[query + 1])
        products = weights[rows] @ np.exp(2 * alpha * centroids[rows] @ centroids.T) * weights
        return own[query] + own - 2 * np.add.reduceat(products, starts[:-1])

    return scan
