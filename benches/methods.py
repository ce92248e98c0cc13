"""Compares the seven access methods with each other, and with NMSLIB's VP-tree and scikit-learn's BallTree.

    OMP_NUM_THREADS=1 python3 benches/methods.py DATA [table] [spliced] [peers]

DATA holds wang/ and words/enable1.txt. It needs nmslib and the packages of spaces.py. All is on one thread.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import nmslib
import numpy as np
import spaces_cases as cases
import spliced
from server import Server, release_binary
from sklearn.neighbors import BallTree
from spaces_cases import Json, K

METHODS = ["pivot_table", "m_tree", "pm_tree", "gnat", "d_index", "m_index", "d_file"]
SAMPLE = 10_000
SPLICED = 72_000
LOW_ALPHA = 0.1
PEER_ITEMS = 50_000
QUERIES = 100
ROUNDS = 3

# Gives the distance of a query's K-th neighbour.
Peer = Callable[[Any], float]


def fill(server: Server, settings: Json, field: str, items: Sequence[Any]) -> None:
    server.call("PUT", "c", settings)
    lines = (json.dumps({"id": number, field: item}, default=np.ndarray.tolist) for number, item in enumerate(items))
    server.send("POST", "c/items", "\n".join(lines).encode(), "application/x-ndjson")
    server.settle("c")


def signatures(photos: list[spliced.Photo], count: int) -> list[Json]:
    return [json.loads(line)["signature"] for line in spliced.lines(photos[spliced.QUERIES :], count)]


def table(server: Server, data: Path, photos: list[spliced.Photo]) -> None:
    pictures = signatures(photos, SAMPLE)
    collections: list[tuple[str, Json, str, Sequence[Any]]] = [
        (
            "sqfd, low alpha",
            {"extractor": {"kind": "color_texture"}, "space": {"alpha": LOW_ALPHA}},
            "signature",
            pictures,
        ),
        ("sqfd", {}, "signature", pictures),
        ("ptd", {"extractor": {"kind": "color_texture"}, "space": {"kind": "ptd"}}, "signature", pictures[:800]),
        ("edit", {"space": {"kind": "edit"}}, "text", list(cases.words(data))[-1][0][:SAMPLE]),
        ("tree_edit", {"space": {"kind": "tree_edit"}}, "tree", list(cases.trees())[-1].items),
        ("L2", {"space": {"kind": "lp", "dims": 128}}, "vector", list(cases.sift(data)[0][:SAMPLE])),
    ]
    print("| Space | Items | Method | Distances | Search, ms | Build, ms | KiB |")
    for name, settings, field, items in collections:
        fill(server, settings, field, items)
        alpha = server.call("GET", "c")["space"].get("alpha")
        analysis = server.call("POST", "c/analysis", {"methods": True, "alphas": alpha and [alpha]})
        for method, cost in analysis["rows"][0]["methods"].items():
            figures = f"{cost['distance_computations']:,.0f} | {cost['search_ms']:.3f} | {cost['build_ms']:,.0f}"
            print(f"| {name} | {analysis['sampled_items']:,} | `{method}` | {figures} | {cost['bytes'] >> 10:,} |")
        server.call("DELETE", "c")


def search(server: Server, method: str, queries: list[Json]) -> list[Json]:
    server.call("PATCH", "c", {"index": {"method": method}})
    server.settle("c")
    return [server.call("POST", "c/search", query) for query in queries]


def mean_of(answers: list[Json], figure: str) -> float:
    return statistics.fmean(answer["stats"][figure] for answer in answers)


def large(server: Server, photos: list[spliced.Photo]) -> None:
    settings = {"extractor": {"kind": "color_texture"}, "space": {"alpha": LOW_ALPHA}}
    fill(server, settings, "signature", signatures(photos, SPLICED))
    queries = [photo.query() for photo in photos[: spliced.QUERIES]]
    expected = [answer["hits"] for answer in search(server, "pivot_table", queries)]
    for method in METHODS:
        answers = search(server, method, queries)
        if [answer["hits"] for answer in answers] != expected:
            sys.exit(f"{method} gives other hits")
        share = mean_of(answers, "distance_computations") / SPLICED
        print(f"{method}: {share:.2%} of the scan's distances, {mean_of(answers, 'search_ms'):.2f} ms", flush=True)
    server.call("DELETE", "c")


def vp_tree(items: Any, **space: Any) -> Peer:
    index = nmslib.init(method="vptree", **space)
    index.addDataPointBatch(items)
    index.createIndex()
    return lambda query: float(index.knnQuery(query, k=K)[1][-1])


def ball_tree(items: Any) -> Peer:
    tree = BallTree(items)
    return lambda query: float(tree.query(query[None], k=K)[0][0, -1])


def race(server: Server, name: str, field: str, queries: Sequence[Any], peers: dict[str, Peer]) -> None:
    """Each figure is the best of its rounds. The D-file gets one, as it would remember the queries."""
    bodies = [{field: np.asarray(query).tolist()} for query in queries]
    for method in METHODS:
        rounds = [search(server, method, bodies) for _ in range(1 if method == "d_file" else ROUNDS)]
        print(f"{name}: {method}: {min(map(partial(mean_of, figure='search_ms'), rounds)):.3f} ms", flush=True)
    expected = [answer["hits"][-1]["distance"] for answer in rounds[0]]
    for peer, nearest in peers.items():
        times = []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            found = [nearest(query) for query in queries]
            times.append((time.perf_counter() - started) * 1e3 / len(queries))
        np.testing.assert_allclose(found, expected, rtol=1e-4)
        print(f"{name}: {peer}: {min(times):.3f} ms", flush=True)
    server.call("DELETE", "c")


def beside_peers(server: Server, data: Path) -> None:
    vectors, queries = cases.sift(data)
    vectors = vectors[:PEER_ITEMS]
    fill(server, {"space": {"kind": "lp", "dims": 128}}, "vector", list(vectors))
    peers = {"VP-tree": vp_tree(vectors, space="l2"), "BallTree": ball_tree(vectors)}
    race(server, "L2", "vector", list(queries[:QUERIES]), peers)

    words, asked = list(cases.words(data))[-1]
    words = words[:PEER_ITEMS]
    fill(server, {"space": {"kind": "edit"}}, "text", words)
    strings = {"data_type": nmslib.DataType.OBJECT_AS_STRING, "dtype": nmslib.DistType.INT}
    race(server, "edit", "text", asked, {"VP-tree": vp_tree(words, space="leven", **strings)})


def main(data: Path, parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(release_binary(), Path(folder), "--threads", "1") as server:
        photos = spliced.extract(server, [data / "wang"])
        if "table" in parts:
            table(server, data, photos)
        if "spliced" in parts:
            large(server, photos)
        if "peers" in parts:
            beside_peers(server, data)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:] or ["table", "spliced", "peers"])
