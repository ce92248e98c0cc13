"""The collections and peers of spaces.py. Queries are never among the items."""

import ast
import functools
import heapq
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import faiss
import numpy as np
import ot
from apted import APTED, Config
from dtaidistance import dtw
from dtaidistance.subsequence.subsequencesearch import subsequence_search
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Hamming, Levenshtein
from scipy.spatial import distance
from sklearn.preprocessing import MultiLabelBinarizer
from tslearn.metrics import lcss

K = 10
Json = dict[str, Any]
Array = NDArray[Any]
# Gives, for each query, its K least distances in rising order.
Peer = Callable[[Any], Any]


@dataclass
class Case:
    space: Json
    data: str
    field: str
    items: Any
    queries: Any
    peers: dict[str, Peer]
    # Peers that gain from taking all the queries in one call.
    batch_peers: dict[str, Peer] | None = None


def each(nearest: Callable[[Any], Any]) -> Peer:
    return lambda queries: [nearest(query) for query in queries]


def least(distances: Array) -> Array:
    return np.sort(np.partition(distances, K)[:K])


def loop(measure: Callable[[Any, Any], float], items: Any) -> Peer:
    return each(lambda query: heapq.nsmallest(K, (measure(query, item) for item in items)))


def split(items: Sequence[Any], queries: int, *sizes: int) -> Iterator[tuple[list[Any], list[Any]]]:
    shuffled = [items[index] for index in np.random.default_rng(0).permutation(len(items))]
    return ((shuffled[queries : queries + size], shuffled[:queries]) for size in sizes)


@functools.cache
def sift(data: Path) -> tuple[Array, Array]:
    """100,000 descriptors from two fifths of the Wang pictures, and 500 from other pictures."""
    paths, detector, random = sorted(data.glob("wang/*/*")), cv2.SIFT.create(), np.random.default_rng(0)

    def describe(chosen: list[Path], count: int) -> Array:
        found = [detector.detectAndCompute(np.asarray(cv2.imread(str(path))), None)[1] for path in chosen]
        return random.permutation(np.concatenate([rows for rows in found if rows is not None]))[:count]

    return describe(paths[0::5] + paths[1::5], 100_000), describe(paths[3::20], 500)


def flat_indexes(
    items: Array, prepare: Callable[[Array], Array], finish: Callable[[Array], Array]
) -> tuple[dict[str, Peer], dict[str, Peer]]:
    """FAISS's exact Euclidean indexes, given queries one at a time and all at once."""
    # By default only much larger batches go to BLAS, which is ten times as fast.
    faiss.cvar.distance_compute_blas_threshold = 129

    def build(recipe: str) -> Peer:
        index = faiss.index_factory(128, recipe)
        index.train(prepare(items))
        index.add(prepare(items))
        return lambda queries: finish(index.search(prepare(queries), K)[0])

    def singly(search: Peer) -> Peer:
        return each(lambda query: search(query[None])[0])

    batched = {"FAISS Flat": build("Flat"), "FAISS Panorama": build("PCA128,FlatL2Panorama8_512")}
    return {name: singly(search) for name, search in batched.items()}, batched


def vectors(kind: str, data: Path) -> Iterator[Case]:
    every, queries = sift(data)
    for items in (every[:2000], every):
        space: Json = {"kind": kind, "dims": 128}
        if kind == "lp":
            peers = flat_indexes(items, np.asarray, np.sqrt)
        elif kind == "cosine":
            peers = flat_indexes(items, lambda x: x / np.linalg.norm(x, axis=1, keepdims=True), lambda d: d / 2)
        else:
            space["matrix"] = np.exp(-np.abs(np.subtract.outer(np.arange(128), np.arange(128))) / 2)
            factor = np.linalg.cholesky(space["matrix"]).astype(np.float32)
            peers = flat_indexes(items, factor.__rmatmul__, np.sqrt)
        yield Case(space, "SIFT", "vector", items, queries, *peers)


def noise() -> Iterator[Case]:
    """Uniform vectors, among which the table rules out next to nothing."""
    rows = np.random.default_rng(0).random((30_100, 128), dtype=np.float32)
    for items in (rows[100:2100], rows[100:]):
        peers = flat_indexes(items, np.asarray, np.sqrt)
        yield Case({"kind": "lp", "dims": 128}, "uniform noise", "vector", items, rows[:100], *peers)


def minkowski(p: int | str, data: Path) -> Iterator[Case]:
    every, queries = sift(data)
    for items in (every[:2000], every):
        index = faiss.IndexFlat(128, faiss.METRIC_L1 if p == 1 else faiss.METRIC_Linf)
        index.add(items)
        peers = {"FAISS Flat": functools.partial(lambda index, queries: index.search(queries, K)[0], index)}
        yield Case({"kind": "lp", "dims": 128, "p": p}, "SIFT", "vector", items, queries[:50], dict(peers))


def signatures(kind: str, wang: list[Json], scales: list[float]) -> Iterator[Case]:
    def arrays(signature: Json) -> tuple[Array, Array]:
        weights = np.array(signature["weights"])
        return weights / weights.sum(), np.array(signature["centroids"]) * scales

    def transport(a: tuple[Array, Array], b: tuple[Array, Array]) -> float:
        return float(ot.emd2(a[0], b[0], distance.cdist(a[1], b[1]), check_marginals=False))

    def hausdorff(a: tuple[Array, Array], b: tuple[Array, Array]) -> float:
        between = distance.cdist(a[1], b[1])
        return float(max(between.min(axis=0).max(), between.min(axis=1).max()))

    def peer(items: list[Json]) -> Peer:
        search = loop(hausdorff if kind == "hausdorff" else transport, list(map(arrays, items)))
        return lambda queries: search(map(arrays, queries))

    for items, queries in split(wang, 20, 100, 980):
        peers = {"SciPy loop" if kind == "hausdorff" else "POT loop": peer(items)}
        yield Case({"kind": kind, "dims": len(scales), "scales": scales}, "Wang", "signature", items, queries, peers)


def ucr(data: Path, name: str) -> list[Array]:
    parts = (np.loadtxt(data / f"ucr/{name}_{part}.tsv", dtype=np.float32) for part in ("TRAIN", "TEST"))
    return [np.ascontiguousarray(part[:, 1:], dtype=np.float64) for part in parts]


def series_sets(data: Path) -> Iterator[tuple[str, Array, Array]]:
    """Each UCR set, then windows of 128 steps from all three."""
    sets = {name: ucr(data, name) for name in ("ArrowHead", "GunPoint", "Trace")}
    for name, (train, test) in sets.items():
        yield name, train, test[:50]
    train, test = (
        np.array([row[at : at + 128] for parts in sets.values() for row in parts[part] for at in range(len(row) - 127)])
        for part in (0, 1)
    )
    yield "UCR windows", train, np.random.default_rng(0).permutation(test)[:10]


def warping_peers(items: Array, window: int | None) -> dict[str, Peer]:
    # dtaidistance counts the diagonal in its window.
    band = {} if window is None else {"window": window + 1}

    def search(use_lb: bool, query: Array) -> list[float]:
        found = subsequence_search(query, items, dists_options={"use_c": True, **band}, use_lb=use_lb)
        return [match.distance for match in found.kbest_matches(k=K)]

    def block(query: Array) -> Array:
        rows, span = np.vstack([query, items]), ((0, 1), (1, len(items) + 1))
        return least(np.array(dtw.distance_matrix_fast(rows, block=span, compact=True, parallel=False, **band)))

    return {
        "dtaidistance search": each(functools.partial(search, False)),
        "dtaidistance search with LB_Keogh": each(functools.partial(search, True)),
        "dtaidistance matrix": each(block),
    }


def warping(data: Path) -> Iterator[Case]:
    for name, items, queries in series_sets(data):
        for window in (None, items.shape[1] // 10):
            yield Case({"kind": "dtw", "window": window}, name, "series", items, queries, warping_peers(items, window))


def subsequences(data: Path) -> Iterator[Case]:
    lcss([0.0], [0.0], eps=0.25)  # It is compiled on its first call.
    for name, items, queries in list(series_sets(data))[2:]:
        peers = {"tslearn loop": loop(lambda a, b: 1 - lcss(a, b, eps=0.25), items[:2000])}
        yield Case({"kind": "lcss", "epsilon": 0.25}, name, "series", items[:2000], queries[:5], peers)


def words(data: Path) -> Iterator[tuple[list[str], list[str]]]:
    return split((data / "words/enable1.txt").read_text().split(), 100, 2000, 200_000)


def texts(kind: str, data: Path) -> Iterator[Case]:
    scorer = Levenshtein.distance if kind == "edit" else Hamming.distance

    def extract(items: list[str], query: str) -> list[float]:
        return [hit[1] for hit in process.extract(query, items, scorer=scorer, limit=K)]

    for items, queries in words(data):
        peers = {"rapidfuzz extract": each(functools.partial(extract, items))}
        yield Case({"kind": kind}, "ENABLE", "text", items, queries, peers)


def sparse_product(items: list[list[str]]) -> Peer:
    encoder = MultiLabelBinarizer(sparse_output=True)
    matrix = encoder.fit_transform(items).T.tocsr()
    rows, sizes = {name: row for row, name in enumerate(encoder.classes_)}, np.array(list(map(len, items)))

    def nearest(query: list[str]) -> Array:
        shared = np.bincount(matrix[[rows[name] for name in query if name in rows]].indices, minlength=len(items))
        return least(1 - shared / (sizes + len(query) - shared))

    return each(nearest)


def sets(data: Path) -> Iterator[Case]:
    for parts in words(data):
        items, queries = ([sorted({f" {w} "[at : at + 3] for at in range(len(w))}) for w in part] for part in parts)
        peers = {"SciPy sparse matrix": sparse_product(items)}
        yield Case({"kind": "jaccard"}, "ENABLE trigrams", "set", items, queries, peers)


class JsonTrees(Config):  # type: ignore[misc]
    def rename(self, a: Json, b: Json) -> int:
        return int(a["label"] != b["label"])

    def children(self, node: Json) -> Any:
        return node["children"]


def trees() -> Iterator[Case]:
    """The syntax trees of small functions in Python's own library."""

    def convert(node: ast.AST) -> Json:
        return {"label": type(node).__name__, "children": list(map(convert, ast.iter_child_nodes(node)))}

    modules = (ast.parse(path.read_bytes()) for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    functions = (node for module in modules for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    small = [convert(function) for function in functions if len(list(ast.walk(function))) <= 40]
    for items, queries in split(small, 3, 100, 1000):
        peers = {"apted loop": loop(lambda a, b: APTED(a, b, JsonTrees()).compute_edit_distance(), items)}
        yield Case({"kind": "tree_edit"}, "Python functions", "tree", items, queries, peers)
