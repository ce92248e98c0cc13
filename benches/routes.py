"""Times each route and subcommand in every space, at one size and at ten times that.

    python3 benches/routes.py [--items 2000] [--only KIND...]

Prints milliseconds at the client. Items are edited copies of random ones, fifty to a family.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from server import Server, release_binary

Json = dict[str, Any]
PATIENCE = 20
FAMILY = 50
SPACES: dict[str, Json] = {
    **{kind: {"dims": 4} for kind in ("sqfd", "emd", "ptd", "hausdorff")},
    "lp": {"dims": 64},
    "cosine": {"dims": 64},
    "qfd": {"dims": 64, "matrix": [[0.5 ** abs(i - j) for i in range(64)] for j in range(64)]},
    "dtw": {"window": 6},
    "lcss": {"epsilon": 0.1, "window": 6},
    **{kind: {} for kind in ("edit", "hamming", "jaccard", "tree_edit")},
}


def descriptor(kind: str, number: int) -> Json:
    family, own = random.Random(number // FAMILY), random.Random(-1 - number)
    numbers = [round(family.random() + own.gauss(0, 0.05), 4) for _ in range(64)]
    letters = [chr(97 + int(number * 6) % 26 + at % 4 * 5) for at, number in enumerate(numbers[:24])]
    match kind:
        case "sqfd" | "emd" | "ptd" | "hausdorff":
            return {"signature": {"weights": [1] * 16, "centroids": [numbers[at::16] for at in range(16)]}}
        case "lp" | "cosine" | "qfd":
            return {"vector": numbers}
        case "dtw" | "lcss":
            return {"series": numbers}
        case "edit" | "hamming":
            return {"text": "".join(letters)}
        case "jaccard":
            return {"set": [f"{at}{letter}" for at, letter in enumerate(letters)]}
    branches = [{"label": letters[at], "children": [{"label": x} for x in letters[at + 6 :: 6]]} for at in range(6)]
    return {"tree": {"label": "root", "children": branches}}


def measure(binary: str, folder: Path, kind: str, items: int) -> dict[str, float]:
    times: dict[str, float] = {}

    def timed(name: str, work: Callable[[int], object], runs: int = 1) -> None:
        each = []
        for run in range(runs):
            started = time.perf_counter()
            try:
                work(run)
            except subprocess.TimeoutExpired:
                started = -float("inf")
            each.append((time.perf_counter() - started) * 1e3)
        times[name] = statistics.median(each)

    lines, snapshot = folder / "items.ndjson", str(folder / "snapshot")
    with lines.open("w") as file:
        for n in range(items):
            print(json.dumps({"id": str(n), "metadata": {"n": n, "tenth": n % 10}} | descriptor(kind, n)), file=file)
    queries = [descriptor(kind, n * items // 20) for n in range(20)]
    with Server(binary, folder / "data") as server:

        def route(name: str, method: str, path: str, body: Callable[[int], object] = lambda _: None) -> None:
            timed(name, lambda run: server.call(method, f"c{path.format(run)}", body(run)), len(queries))

        def command(name: str, *words: str) -> None:
            line = [binary, *words, "--url", server.address]
            timed(name, lambda _: subprocess.run(line, check=True, stdout=subprocess.PIPE, timeout=PATIENCE))

        timed("create", lambda _: server.call("PUT", "c", {"space": {"kind": kind} | SPACES[kind]}))
        command("import", "import", "c", str(lines))
        server.settle("c")
        radius = min(server.call("POST", "c/search", query | {"k": 3})["hits"][-1]["distance"] for query in queries)
        route("get", "GET", "/items/{}")
        route("list", "GET", "/items?after={}")
        route("search", "POST", "/search", lambda run: queries[run])
        route("radius", "POST", "/search", lambda run: queries[run] | {"radius": radius})
        route("new filter", "POST", "/search", lambda run: queries[run] | {"filter": {"n": {"$gt": run}}})
        route("group_by", "POST", "/search", lambda run: queries[run] | {"group_by": "tenth"})
        timed("batch of 20", lambda _: server.call("POST", "c/search/batch", {"queries": queries}))
        route("compare", "POST", "/compare", lambda run: {"a": queries[run], "b": {"id": "0"}})
        command("search command", "search", "c", "--id", "0")
        command("duplicates", "duplicates", "c", "--radius", str(radius))
        command("analyze", "analyze", "c")
        command("export", "export", "c")
        command("download", "snapshot", "download", "c", snapshot)
        command("restore", "snapshot", "restore", "copy", snapshot)
        server.settle("copy")
        route("put", "PUT", "/items/new-{}?unless_within=0", lambda run: descriptor(kind, items + run * FAMILY))
        route("edit", "PATCH", "/items/{}", lambda run: {"metadata": {"run": run}})
        route("delete", "DELETE", "/items/{}")
        timed("delete a tenth", lambda _: server.call("POST", "c/items/delete", {"filter": {"tenth": 1}}))
        timed("change bound", lambda _: server.call("PATCH", "c", {"index": {"bound": "none"}}))
        timed("drop", lambda _: server.call("DELETE", "c"))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--only", nargs="+", choices=SPACES, default=list(SPACES))
    arguments, binary = parser.parse_args(), release_binary()
    for kind in arguments.only:
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            small = measure(binary, Path(first), kind, arguments.items)
            large = measure(binary, Path(second), kind, 10 * arguments.items)
        print(f"{kind}:", "; ".join(f"{name} {ms:.1f} → {large[name]:.1f}" for name, ms in small.items()), flush=True)


if __name__ == "__main__":
    main()
