"""Times 10-NN search in each space beside exact peers, all on one thread, and checks that the distances agree.

pip install apted dtaidistance faiss-cpu numpy opencv-python pot rapidfuzz requests scipy tslearn
lookalike --threads 1 &
OMP_NUM_THREADS=1 python benches/spaces.py DATA [SPACE ...]

DATA holds wang/, ucr/ and words/enable1.txt. The server's times are its own `search_ms`.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import requests
import spaces_cases as cases
from spaces_cases import Case, Json, K, Peer

ROUNDS = 5
# A contender gets no further round once it has taken this many seconds.
PATIENCE = 1.0


class Collection:
    """A collection that exists only while it is in use."""

    def __init__(self, server: str, settings: Json) -> None:
        self.session, self.url = requests.Session(), f"{server}/v1/collections/bench-{time.time_ns()}"
        self.settings = self.call("PUT", "", settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.delete(self.url).raise_for_status()

    def call(self, method: str, path: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body, default=np.ndarray.tolist)
        answer = self.session.request(method, self.url + path, data=data, headers={"Content-Type": "application/json"})
        answer.raise_for_status()
        return answer.json()

    def fill(self, field: str, items: Any) -> None:
        for start in range(0, len(items), 5000):
            batch = [{"id": str(start + at), field: item} for at, item in enumerate(items[start : start + 5000])]
            assert self.call("POST", "/items", batch)["stored"] == len(batch)
        while self.call("GET", "")["index"]["state"] != "ready":
            time.sleep(0.1)


def wang_signatures(server: str, data: Path) -> tuple[list[Json], list[float]]:
    with Collection(server, {}) as pictures:
        extract = f"{pictures.url}/extract"
        answers = (pictures.session.post(extract, data=path.read_bytes()) for path in sorted(data.glob("wang/*/*")))
        return [answer.json()["signature"] for answer in answers], pictures.settings["space"]["scales"]


def race(collection: Collection, case: Case, peers: dict[str, Peer], batched: bool) -> None:
    """Prints one row: the best of several rounds, in each of which every contender answers every query."""
    times: dict[str, list[float]] = {name: [] for name in ("index", "scan", *peers)}

    def due(name: str) -> bool:
        return sum(times[name]) * len(case.queries) < 1000 * PATIENCE

    for _ in range(ROUNDS):
        for strategy in filter(due, ("scan", "index")):
            queries = [{case.field: query, "k": K, "strategy": strategy} for query in case.queries]
            if batched:
                answers = collection.call("POST", "/search/batch", {"queries": queries})["results"]
            else:
                answers = [collection.call("POST", "/search", query) for query in queries]
            times[strategy].append(float(np.mean([answer["stats"]["search_ms"] for answer in answers])))
        distances = [[hit["distance"] for hit in answer["hits"]] for answer in answers]
        for name in filter(due, peers):
            start = time.perf_counter()
            found = peers[name](case.queries)
            times[name].append(1000 * (time.perf_counter() - start) / len(case.queries))
            # FAISS works in 32-bit floats.
            np.testing.assert_allclose(found, distances, rtol=1e-3, atol=1e-5, err_msg=name)
    best = {name: min(rounds) for name, rounds in times.items()}
    peer = min(peers, key=best.__getitem__)
    shown = [f"{key} {case.space[key]}" for key in ("p", "window") if case.space.get(key)]
    cells = [", ".join([f"`{case.space['kind']}`", *shown, *["batch"] * batched]), case.data, f"{len(case.items):,}"]
    cells += [f"{best['index']:.3g}", f"{best['scan']:.3g}", peer, f"{best[peer]:.3g}"]
    print("|", " | ".join(cells), f"| {best[peer] / best['index']:.1f}× |", flush=True)


def measure(server: str, case: Case) -> None:
    with Collection(server, {"space": case.space}) as collection:
        collection.fill(case.field, case.items)
        race(collection, case, case.peers, batched=False)
        if case.batch_peers:
            race(collection, case, case.batch_peers, batched=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("spaces", nargs="*")
    parser.add_argument("--url", default="http://127.0.0.1:7373")
    arguments = parser.parse_args()
    data, server = arguments.data, arguments.url
    groups: dict[str, Callable[[], Iterator[Case]]] = {
        "l2": lambda: cases.vectors("lp", data),
        "cosine": lambda: cases.vectors("cosine", data),
        "qfd": lambda: cases.vectors("qfd", data),
        "l1": lambda: cases.minkowski(1, data),
        "linf": lambda: cases.minkowski("inf", data),
        "emd": lambda: cases.signatures("emd", *wang_signatures(server, data)),
        "ptd": lambda: cases.signatures("ptd", *wang_signatures(server, data)),
        "hausdorff": lambda: cases.signatures("hausdorff", *wang_signatures(server, data)),
        "dtw": lambda: cases.warping(data),
        "lcss": lambda: cases.subsequences(data),
        "edit": lambda: cases.texts("edit", data),
        "hamming": lambda: cases.texts("hamming", data),
        "jaccard": lambda: cases.sets(data),
        "tree_edit": cases.trees,
        "noise": cases.noise,
    }
    print("| Space | Data | Items | Index, ms | Scan, ms | Fastest peer | Peer, ms | Ratio |")
    print("| --- | --- | --: | --: | --: | --- | --: | --: |")
    for name in arguments.spaces or groups:
        for case in groups[name]():
            measure(server, case)


if __name__ == "__main__":
    main()
