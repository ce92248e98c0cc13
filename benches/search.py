"""Measures search through HTTP on a spliced collection, against the scan in the same run.

    python3 benches/search.py FOLDER... [--items 72000] [--also PART...]

Times are the server's `search_ms`, with `--threads 1`. The queries are photographs that are not in the collection.
The parts are options, duplicates, http, trickle, peers, aspects, functions and drift.
`peers` needs opencv-contrib-python-headless, and `http` needs wrk.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spliced
from server import Client, Server, release_binary

NAME = "spliced"
ROUNDS = 5


@dataclass
class Run:
    server: Server
    photos: list[spliced.Photo]
    queries: list[spliced.Photo]
    items: int
    folder: Path
    scans: int
    scan_ms: float = 0.0

    def search(self, count: int = spliced.QUERIES, /, **options: object) -> list[Any]:
        bodies = [photo.query() | options for photo in self.queries[:count]]
        return [self.server.call("POST", f"{NAME}/search", body) for body in bodies]

    def warm(self, **options: object) -> list[Any]:
        """The first pass warms up, and the second counts."""
        self.search(**options)
        return self.search(**options)

    def measure(self, label: str, **options: object) -> None:
        """Takes turns with the plain query, so that a change in the machine's speed affects both alike."""
        answers, plain = [], []
        for _ in range(ROUNDS):
            answers += self.warm(**options)
            plain += self.warm()
        print(f"{row(label, answers)}  {mean_ms(answers) / mean_ms(plain):7.2f}x the time of k = 10")

    def beside_scan(self, label: str, **options: object) -> float:
        """Takes turns with the scan, and checks the index against it. Returns the speed-up."""
        self.search(1, **options)
        self.server.settle(NAME)
        answers, scanned = [], []
        for turn in range(ROUNDS):
            scanned += self.scan(turn, **options)
            answers += self.warm(**options)
        differ = sum(a["hits"] != b["hits"] for a, b in zip(scanned, answers, strict=False))
        self.scan_ms = mean_ms(scanned)
        speedup = self.scan_ms / mean_ms(answers)
        print(
            f"{row(label, answers)}  {speedup:7.1f}x the scan's {self.scan_ms:.1f} ms, {differ} of {len(scanned)} differ"
        )
        return speedup

    def scan(self, turn: int, **options: object) -> list[Any]:
        share = self.scans // ROUNDS
        bodies = [photo.query() | options | {"strategy": "scan"} for photo in self.queries[turn * share :][:share]]
        return [self.server.call("POST", f"{NAME}/search", body) for body in bodies]


def mean_ms(answers: list[Any]) -> float:
    return float(statistics.mean(answer["stats"]["search_ms"] for answer in answers))


def row(label: str, answers: list[Any]) -> str:
    p99 = statistics.quantiles((answer["stats"]["search_ms"] for answer in answers), n=100)[98]
    distances = statistics.mean(answer["stats"]["distance_computations"] for answer in answers)
    return f"{label:26} mean {mean_ms(answers):8.3f} ms  p99 {p99:8.3f} ms  {distances:9.1f} distances"


def options(run: Run) -> None:
    """Other sizes of answer, batches, filters and groups."""
    for k in (1, 100, 1000):
        run.measure(f"k = {k}", k=k)
    radius = statistics.median(answer["hits"][-1]["distance"] for answer in run.search())
    run.measure(f"radius {radius:.3f}", radius=radius)
    started = time.perf_counter()
    run.server.call("POST", f"{NAME}/search/batch", {"queries": [photo.query() for photo in run.queries]})
    print(f"a batch of {spliced.QUERIES}, at the client: {(time.perf_counter() - started) * 1e3:.1f} ms")
    for share in (0.5, 0.01, 0.0001):
        chosen = {"n": {"$gte": run.items * (1 - share)}}
        run.measure(f"filter matching {share:.2%}", filter=chosen)
    for field in ("n", "folder", "tenth"):
        run.measure(f"group_by {field}", group_by=field)


def aspects(run: Run) -> None:
    for aspect in ("color", "layout", "structure"):
        run.beside_scan(f"aspect {aspect}", aspect=aspect)
    for colors in (["#d02020"], ["#2040c0", "#f0e0a0"], ["#208020", "#804020", "#a0c0f0"]):
        run.beside_scan(f"palette of {len(colors)}", signature=None, palette=[{"color": color} for color in colors])


def duplicates(run: Run) -> None:
    started = time.perf_counter()
    found = run.server.call("POST", f"{NAME}/duplicates", {"match": "similar"})
    took = time.perf_counter() - started
    print(
        f"duplicates: {len(found['groups'])} groups in {took:.1f} s, the time of {took * 1e3 / run.scan_ms:.0f} scans"
    )


def peers(run: Run) -> None:
    """OpenCV's distance on the same signatures, and the paper's table on our kernel."""
    import cv2
    import numpy as np

    cv2.setNumThreads(1)
    space = run.server.call("GET", NAME)["space"]
    scales = np.array(space["scales"])
    rows = [np.column_stack([p.weights, p.centroids * scales]).astype(np.float32) for p in run.photos[:1000]]
    features = cv2.xfeatures2d  # type: ignore[attr-defined,unused-ignore]
    sqfd = features.PCTSignaturesSQFD_create(features.PCTSignatures_L2, features.PCTSignatures_GAUSSIAN, space["alpha"])
    theirs, scanned = 0.0, []
    for turn in range(ROUNDS):
        scanned += run.scan(turn)
        started = time.perf_counter()
        for a, b in itertools.product(rows[turn::200], rows):
            sqfd.computeQuadraticFormDistance(a, b)
        theirs += (time.perf_counter() - started) * 1e6 / (ROUNDS * len(rows[turn::200]) * len(rows))
    ours = mean_ms(scanned) * 1e3 / run.items
    print(f"one distance: OpenCV {theirs:.1f} us, our scan {ours:.3f} us, {theirs / ours:.0f}x")
    default = run.beside_scan("k = 10 again")
    run.server.call("PATCH", NAME, {"index": {"bound": "triangle", "pivots": 100}})
    print(f"the default index gains {default / run.beside_scan('triangle, 100 pivots'):.1f}x as much over the scan")
    run.server.call("PATCH", NAME, {"index": {"bound": "projection"}})


def functions(run: Run) -> None:
    space = run.server.call("GET", NAME)["space"]
    for similarity in ("heuristic", "minus"):
        run.server.call("PATCH", NAME, {"space": {"similarity": similarity, "alpha": 1}})
        run.beside_scan(similarity)
    run.server.call("PATCH", NAME, {"space": space})


def trickle(run: Run) -> None:
    """Median latency at the client, without and with 100 writes a second."""

    def median_ms(seconds: float) -> float:
        times, end = [], time.perf_counter() + seconds
        for body in itertools.cycle([json.dumps(photo.query()).encode() for photo in run.queries]):
            if (started := time.perf_counter()) > end:
                break
            run.server.send("POST", f"{NAME}/search", body, "application/json")
            times.append(time.perf_counter() - started)
        return statistics.median(times) * 1e3

    run.server.settle(NAME)
    quiet, file = median_ms(2), run.folder / "trickle.ndjson"
    file.write_text("".join(spliced.lines(run.photos, 1500, seed=1)))
    writer = threading.Thread(target=write_steadily, args=(run.server.address, file))
    writer.start()
    busy = median_ms(15)
    writer.join()
    print(f"median at the client: {quiet:.3f} ms quiet, {busy:.3f} ms with 100 writes a second")


def drift(run: Run) -> None:
    """A second collection starts with the darkest tenth of the photographs, and then gets the spliced items."""
    darkest = sorted(
        run.photos, key=lambda photo: sum(c[0] * w for c, w in zip(photo.centroids, photo.weights, strict=True))
    )
    file = run.folder / "drift.ndjson"
    run.server.call("DELETE", NAME)
    run.server.call("PUT", NAME, {})
    for photos, count, seed in (
        (darkest[: len(darkest) // 10], run.items // 10, 1),
        (run.photos, run.items * 9 // 10, 0),
    ):
        file.write_text("".join(spliced.lines(photos, count, seed)))
        run.server.load(NAME, file)
        run.server.settle(NAME)
    run.beside_scan("after a drift")


def write_steadily(address: str, file: Path) -> None:
    client, started = Client(address), time.perf_counter()
    for number, line in enumerate(file.read_bytes().splitlines()):
        time.sleep(max(0, started + number / 100 - time.perf_counter()))
        client.send("POST", f"{NAME}/items", line, "application/x-ndjson")


def http(run: Run) -> None:
    """Requests a second under wrk, which shares the machine."""
    run.server.settle(NAME)
    by_id: list[dict[str, object]] = [{"id": f"0-{number}"} for number in range(spliced.QUERIES)]
    for label, bodies in (("id", by_id), ("signature", [photo.query() for photo in run.queries])):
        script = run.folder / "wrk.lua"
        script.write_text(
            "local bodies, requests, n = {" + ",".join(f"[=[{json.dumps(body)}]=]" for body in bodies) + "}, {}, 0\n"
            "function init() for i, body in ipairs(bodies) do\n"
            '  requests[i] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body) end end\n'
            "function request() n = n % #requests + 1; return requests[n] end\n"
        )
        url = f"http://{run.server.address}/v1/collections/{NAME}/search"
        command = ["wrk", "-t1", "-c8", "-d4s", "--latency", "-s", str(script), url]
        before = run.server.cpu_seconds()
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
        requests = next(int(line.split()[0]) for line in report if "requests in" in line)
        figures = [" ".join(line.split()) for line in report if any(s in line for s in ("99%", "Requests/", "Non-2xx"))]
        cpu_ms = (run.server.cpu_seconds() - before) * 1e3 / requests
        print(f"wrk by {label}: {', '.join(figures)}, {cpu_ms:.3f} ms of the server's CPU a request")


PARTS: dict[str, Callable[[Run], None]] = {
    part.__name__: part for part in (options, duplicates, http, trickle, peers, aspects, functions, drift)
}


def load(server: Server, file: Path) -> tuple[float, int]:
    """Seconds until the items are durable and indexed, and the peak of anonymous memory."""
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            peak = max(peak, server.anonymous_memory())

    threading.Thread(target=watch, daemon=True).start()
    server.call("PUT", NAME, {})
    started = time.perf_counter()
    server.load(NAME, file)
    server.settle(NAME)
    done.set()
    return time.perf_counter() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--items", type=int, default=72_000)
    parser.add_argument("--scans", type=int, default=50, help="queries that are also scanned")
    parser.add_argument("--also", nargs="*", choices=PARTS, default=[])
    arguments, binary = parser.parse_args(), release_binary()
    with tempfile.TemporaryDirectory() as temporary:
        folder, items = Path(temporary), arguments.items
        with Server(binary, folder / "data", "--threads", "1") as server:
            photos = spliced.extract(server, arguments.folders)
            queries, photos = photos[: spliced.QUERIES], photos[spliced.QUERIES :]
            spliced.write(folder / "items.ndjson", photos, items)
            seconds, peak = load(server, folder / "items.ndjson")
            (folder / "items.ndjson").unlink()
            print(f"{items} items spliced from {len(photos)} photographs, {server.simd}")
            run = Run(server, photos, queries, items, folder, arguments.scans)
            run.beside_scan("k = 10")
            print(f"import: {seconds:.1f} s, the time of {seconds * 1e3 / run.scan_ms:.0f} scans")
            print(f"anonymous memory an item: {server.anonymous_memory() // items} bytes, {peak // items} at the peak")
        started = time.perf_counter()
        with Server(binary, folder / "data", "--threads", "1") as run.server:
            run.search(1)
            print(f"first answer {time.perf_counter() - started:.2f} s after a SIGKILL and restart")
            for name in (name for name in PARTS if name in arguments.also):
                PARTS[name](run)


if __name__ == "__main__":
    main()
