"""Times this build beside an earlier binary, on spliced signatures, and what only this build can do.

    python3 benches/releases.py EARLIER_BINARY ITEMS FOLDER...

Both servers run on one thread. Their turns alternate, and each figure is the median of its turns. Times are those
of the wall clock at the client, except where they say `search_ms`. The earlier binary's data folder is then opened by
this build, which must give the same hits.
"""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import spliced
from server import Server, release_binary

IMPORTS = 3
RESTARTS = 7
SEARCH_ROUNDS = 7
BLENDS = 30
OPTIONS: dict[str, dict[str, Any]] = {
    "10-NN": {},
    "100-NN": {"k": 100},
    "10-NN in a tenth": {"filter": {"tenth": 3}},
    "10-NN by folder": {"group_by": "folder"},
}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report(name: str, earlier: list[float], this: list[float], unit: str) -> None:
    before, now = statistics.median(earlier), statistics.median(this)
    print(f"{name:32} {before:9.3f} {now:9.3f} {unit:3} {now / before:5.2f}x the time", flush=True)


def start(binary: str, data: Path) -> Server:
    return Server(binary, data, "--threads", "1")


def fill(server: Server, items: Path) -> None:
    server.call("PUT", "c", {})
    server.load("c", items)
    server.settle("c")


def restart(binary: str, data: Path, query: dict[str, object]) -> None:
    with start(binary, data) as server:
        server.call("POST", "c/search", query)


def compare_searches(servers: list[Server], queries: list[dict[str, object]]) -> None:
    for name, options in OPTIONS.items():
        inside: list[list[float]] = [[], []]
        at_client: list[list[float]] = [[], []]
        for _ in range(SEARCH_ROUNDS):
            for side, server in enumerate(servers):
                started = time.perf_counter()
                answers = [server.call("POST", "c/search", query | options) for query in queries]
                at_client[side].append((time.perf_counter() - started) * 1e3 / len(queries))
                inside[side].append(statistics.mean(answer["stats"]["search_ms"] for answer in answers))
        report(f"{name}, search_ms", inside[0], inside[1], "ms")
        report(f"{name}, at the client", at_client[0], at_client[1], "ms")


def time_blends(server: Server, queries: list[dict[str, object]]) -> None:
    totals = {"index": 0.0, "scan": 0.0}
    for first, second in zip(queries[:BLENDS], queries[BLENDS:], strict=False):
        hits = []
        for strategy in totals:
            answer = server.call("POST", "c/search", {"blend": [first, second], "strategy": strategy})
            totals[strategy] += answer["stats"]["search_ms"] / BLENDS
            hits.append(answer["hits"])
        if hits[0] != hits[1]:
            sys.exit("a blend differs from its scan")
    print(f"a blend of two: {totals['index']:.2f} ms, {totals['scan'] / totals['index']:.0f}x its scan", flush=True)


def time_prices(server: Server, count: int) -> None:
    lines = "".join(json.dumps({"id": f"0-{n}", "metadata": {"price": n}}) + "\n" for n in range(count))

    def patch() -> None:
        if server.send("PATCH", "c/items", lines.encode(), "application/x-ndjson")["stored"] != count:
            sys.exit("some prices were not changed")
        server.settle("c")

    print(f"changing every price: {seconds(patch):.2f} s", flush=True)


def main(earlier: str, count: int, folders: list[Path], scratch: Path) -> None:
    binaries = [earlier, release_binary()]
    with start(binaries[1], scratch / "extracting") as server:
        photos = spliced.extract(server, folders)
    queries = [photo.query() for photo in photos[: spliced.QUERIES]]
    items = scratch / "items.ndjson"
    spliced.write(items, photos[spliced.QUERIES :], count)

    times: list[list[float]] = [[], []]
    for turn in range(IMPORTS):
        for side, binary in enumerate(binaries):
            with start(binary, scratch / f"{side}-{turn}") as server:
                times[side].append(seconds(partial(fill, server, items)))
                server.call("POST", "c/snapshot")
    report("import until indexed", times[0], times[1], "s")

    data = [scratch / "0-0", scratch / "1-0"]
    times = [[], []]
    for _ in range(RESTARTS):
        for side, binary in enumerate(binaries):
            times[side].append(seconds(partial(restart, binary, data[side], queries[0])))
    report("restart until a first answer", times[0], times[1], "s")

    with start(earlier, data[0]) as before, start(binaries[1], data[1]) as now:
        compare_searches([before, now], queries)
        expected = [before.call("POST", "c/search", query)["hits"] for query in queries]
        time_blends(now, queries)
        time_prices(now, count)
    with start(binaries[1], data[0]) as upgraded:
        print(f"upgrade until indexed: {seconds(partial(upgraded.settle, 'c')):.2f} s")
        if [upgraded.call("POST", "c/search", query)["hits"] for query in queries] != expected:
            sys.exit("the upgraded folder gives other hits")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], int(sys.argv[2]), [Path(name) for name in sys.argv[3:]], Path(folder))
