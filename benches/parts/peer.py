"""The usual pipeline: OpenCV's SIFT as RootSIFT, a FAISS inverted file, votes, and an affine RANSAC."""

from dataclasses import dataclass

import cv2
import faiss
import numpy as np
from numpy.typing import NDArray

STORED_FEATURES = 400
STORED_SIDE = 512
QUERY_FEATURES = 2000
QUERY_SIDE = 1024
INDEX = "PCAR64,IVF2048,PQ32x4fs"
PROBES = 4
NEIGHBOURS = 8
CHECKED = 10
LEAST_INLIERS = 8

cv2.setNumThreads(1)
faiss.omp_set_num_threads(1)


@dataclass
class Features:
    places: NDArray[np.float32]
    vectors: NDArray[np.float32]


def grey(file: bytes, side: int) -> NDArray[np.uint8]:
    picture = np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)
    factor = side / max(picture.shape)
    if factor >= 1:
        return picture
    return np.asarray(cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), np.uint8)


def features(picture: NDArray[np.uint8], most: int) -> Features:
    keypoints, vectors = cv2.SIFT.create(most).detectAndCompute(picture, None)
    if not keypoints:
        return Features(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    shares = vectors / np.maximum(vectors.sum(axis=1, keepdims=True), 1)
    return Features(np.asarray(cv2.KeyPoint.convert(keypoints), np.float32), np.sqrt(shares))


class Peer:
    """Holds everything in memory, and is not charged for training its vocabulary."""

    def __init__(self, sample: list[bytes]) -> None:
        self.index = faiss.index_factory(128, INDEX)
        lists = faiss.extract_index_ivf(self.index)
        lists.nprobe = PROBES
        lists.cp.min_points_per_centroid = 1
        self.index.train(np.vstack([features(grey(file, STORED_SIDE), STORED_FEATURES).vectors for file in sample]))
        self.ids: list[str] = []
        self.added: list[NDArray[np.float32]] = []
        self.places = np.empty((0, 2), np.float32)
        self.owners = np.empty(0, np.int64)

    def add(self, files: dict[str, bytes]) -> None:
        described = [features(grey(file, STORED_SIDE), STORED_FEATURES) for file in files.values()]
        self.index.add(np.vstack([each.vectors for each in described]))
        self.ids += files
        self.added += [each.places for each in described]

    def finish(self) -> None:
        self.places = np.vstack(self.added)
        self.owners = np.repeat(np.arange(len(self.ids)), [len(places) for places in self.added])

    def search(self, file: bytes) -> list[str]:
        """The confirmed ids, best first."""
        picture = grey(file, QUERY_SIDE)
        inliers: dict[int, int] = {}
        for view in (picture, np.ascontiguousarray(picture[:, ::-1])):
            for item, count in self.confirmed(features(view, QUERY_FEATURES)).items():
                inliers[item] = max(count, inliers.get(item, 0))
        return [self.ids[item] for item in sorted(inliers, key=lambda item: -inliers[item])]

    def confirmed(self, query: Features) -> dict[int, int]:
        """The count of inliers for each item that has enough."""
        if len(query.vectors) == 0:
            return {}
        neighbours = self.index.search(query.vectors, NEIGHBOURS)[1]
        askers = np.nonzero(neighbours >= 0)[0]
        found = neighbours[neighbours >= 0]
        owners = self.owners[found]
        items, votes = np.unique(owners, return_counts=True)
        inliers = {}
        for item in items[np.argsort(-votes)[:CHECKED]]:
            # A stored feature counts once, or a repeated pattern would confirm itself.
            stored, first = np.unique(found[owners == item], return_index=True)
            if len(stored) >= LEAST_INLIERS:
                seen = query.places[askers[owners == item][first]]
                mask = cv2.estimateAffine2D(self.places[stored], seen, ransacReprojThreshold=4)[1]
                inliers[int(item)] = len(np.unique(seen[mask.ravel() > 0], axis=0))
        return {item: count for item, count in inliers.items() if count >= LEAST_INLIERS}
