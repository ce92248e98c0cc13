"""Writes oracle.ndjson: random pairs of descriptors, with the distances that independent libraries give them.

pip install apted numpy pot rapidfuzz scipy tslearn
python tests/spaces/make_oracle.py
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import ot
from apted import APTED, Config
from numpy.typing import NDArray
from rapidfuzz.distance import Hamming, Levenshtein
from scipy.spatial import distance
from tslearn import metrics

Array = NDArray[np.float64]
Json = dict[str, Any]
Case = tuple[Json, str, Any, Any, float]

random = np.random.default_rng(10)


def numbers(*shape: int) -> Array:
    """Sixty-fourths, which 32-bit floats hold exactly."""
    return np.asarray(np.round(random.normal(size=shape) * 64) / 64)


def size(most: int) -> int:
    return int(random.integers(1, most + 1))


def vectors() -> Iterator[Case]:
    for dims in (1, 3, 8, 21):
        a, b = numbers(dims), numbers(dims)
        for p in (1, 1.5, 2, 3, 20.5, "inf"):
            yield {"kind": "lp", "dims": dims, "p": p}, "vector", a, b, distance.minkowski(a, b, float(p))
        yield {"kind": "cosine", "dims": dims}, "vector", a, b, distance.cosine(a, b)
    for dims, rank in ((1, 1), (4, 4), (9, 9), (9, 3)):
        a, b, factor = numbers(dims), numbers(dims), numbers(rank, dims)
        matrix = factor.T @ factor
        yield {"kind": "qfd", "dims": dims, "matrix": matrix}, "vector", a, b, distance.mahalanobis(a, b, matrix)


def signatures() -> Iterator[Case]:
    for most in (1, 2, 5, 8, 9, 16, 30, 60):
        dims = size(3)
        scales = np.abs(numbers(dims))
        x, y = numbers(size(most), dims), numbers(most, dims)
        v, w = np.abs(numbers(len(x))) + 0.125, np.abs(numbers(len(y))) + 0.125
        costs, moved = distance.cdist(x * scales, y * scales), min(v.sum(), w.sum())
        directed = [distance.directed_hausdorff(p * scales, q * scales)[0] for p, q in ((x, y), (y, x))]
        for kind, value in (
            ("emd", ot.partial.partial_wasserstein2(v, w, costs, m=moved) / moved),
            ("ptd", ot.emd2(v / v.sum(), w / w.sum(), costs)),
            ("hausdorff", max(directed)),
        ):
            space = {"kind": kind, "dims": dims, "scales": scales}
            yield space, "signature", {"weights": v, "centroids": x}, {"weights": w, "centroids": y}, value


def series() -> Iterator[Case]:
    # Between unequal lengths tslearn's window is lopsided, so only its unlimited one is used there.
    for n, m, width, window in (
        (1, 1, 1, None),
        (1, 7, 1, None),
        (30, 11, 1, None),
        (70, 140, 1, None),
        (9, 14, 3, None),
        (20, 20, 1, 0),
        (25, 25, 2, 3),
        (140, 140, 1, 10),
    ):
        a, b = numbers(n, width), numbers(m, width)
        band = {} if window is None else {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": window}
        pair = (a[:, 0], b[:, 0]) if width == 1 else (a, b)
        yield {"kind": "dtw", "window": window}, "series", *pair, metrics.dtw(a, b, **band)
        epsilon = width / 4
        space = {"kind": "lcss", "epsilon": epsilon, "window": window}
        yield space, "series", *pair, 1 - metrics.lcss(a, b, eps=epsilon, **band)


def texts() -> Iterator[Case]:
    for n, m in ((0, 3), (5, 5), (9, 14), (64, 65), (150, 130)):
        a, b = ("".join(random.choice(list("abé猫🙂"), count)) for count in (n, m))
        yield {"kind": "edit"}, "text", a, b, Levenshtein.distance(a, b)
        yield {"kind": "hamming"}, "text", a, b, Hamming.distance(a, b)


def sets() -> Iterator[Case]:
    # The last two have the same CRC-32.
    universe = ["", "猫", *(f"w{number}" for number in range(20)), "plumless", "buckeroo"]
    pairs = [[list(map(str, random.choice(universe, size(most)))) for _ in "ab"] for most in (1, 5, 20, 40)]
    for a, b in [*pairs, [["plumless", "w1"], ["buckeroo", "w1"]]]:
        yield {"kind": "jaccard"}, "set", a, b, distance.jaccard(np.isin(universe, a), np.isin(universe, b))


class JsonTrees(Config):  # type: ignore[misc]
    def rename(self, a: Json, b: Json) -> int:
        return int(a["label"] != b["label"])

    def children(self, node: Json) -> Any:
        return node["children"]


def tree(count: int) -> Json:
    nodes: list[Json] = [{"label": str(random.choice(["a", "b", "猫", ""])), "children": []} for _ in range(count)]
    for index in range(1, count):
        nodes[random.integers(index)]["children"].append(nodes[index])
    return nodes[0]


def trees() -> Iterator[Case]:
    for n, m in ((1, 1), (1, 6), (7, 7), (12, 20), (30, 25)):
        a, b = tree(n), tree(m)
        yield {"kind": "tree_edit"}, "tree", a, b, APTED(a, b, JsonTrees()).compute_edit_distance()


def main() -> None:
    with Path(__file__).with_name("oracle.ndjson").open("w", encoding="utf-8") as out:
        for cases in (vectors, signatures, series, texts, sets, trees):
            for space, field, a, b, value in cases():
                case = {"space": space, "a": {field: a}, "b": {field: b}, "distance": float(value)}
                print(json.dumps(case, default=np.ndarray.tolist, ensure_ascii=False, separators=(",", ":")), file=out)


if __name__ == "__main__":
    main()
