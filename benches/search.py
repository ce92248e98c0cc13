"""Measures search through HTTP on a spliced collection, against the scan in the same run.

    python3 benches/search.py FOLDER... [--items 72000] [--also options duplicates http trickle peers aspects functions]

Times are the server's `search_ms`, with `--threads 1`. The queries are photographs that are not in the collection.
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


@dataclass
class Run:
    server: Server
    photos: list[spliced.Photo]
    queries: list[spliced.Photo]
    items: int
    folder: Path
    scans: int
    scan_ms: float = 0.0
    index_ms: float = 0.0

    def search(self, count: int = spliced.QUERIES, /, **options: object) -> list[Any]:
        bodies = [photo.query() | options for photo in self.queries[:count]]
        return [self.server.call("POST", f"{NAME}/search", body) for body in bodies]

    def measure(self, label: str, **options: object) -> float:
        """Prints one row. The first pass warms up, and the second is timed."""
        self.search(1, **options)
        self.server.settle(NAME)
        self.search(**options)
        answers = self.search(**options)
        times = sorted(answer["stats"]["search_ms"] for answer in answers)
        mean: float = statistics.mean(times)
        distances = statistics.mean(answer["stats"]["distance_computations"] for answer in answers)
        print(
            f"{label:32} mean {mean:8.3f} ms  p99 {times[len(times) * 99 // 100 - 1]:8.3f} ms  "
            f"{distances:9.1f} distances  {self.scan_ms / mean:7.1f}x the scan"
        )
        return mean

    def beside_scan(self, label: str, **options: object) -> float:
        """Times the scan, checks the index against it, and then measures the index."""
        self.search(1, **options)
        self.server.settle(NAME)
        scanned = self.search(self.scans, strategy="scan", **options)
        self.scan_ms = statistics.mean(answer["stats"]["search_ms"] for answer in scanned)
        differ = sum(a["hits"] != b["hits"] for a, b in zip(scanned, self.search(self.scans, **options), strict=True))
        print(f"{label + ', scan':32} mean {self.scan_ms:8.1f} ms  {differ} of {self.scans} answers differ")
        return self.measure(label, **options)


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
        print(f"  {run.measure(f'filter matching {share:.2%}', filter=chosen) / run.index_ms:.2f}x unfiltered")
    for field in ("n", "folder", "tenth"):
        print(f"  {run.measure(f'group_by {field}', group_by=field) / run.index_ms:.2f}x ungrouped")


def aspects(run: Run) -> None:
    for aspect in ("color", "layout", "structure"):
        run.beside_scan(f"aspect {aspect}", aspect=aspect)
    for colors in (["#d02020"], ["#2040c0", "#f0e0a0"], ["#208020", "#804020", "#a0c0f0"]):
        run.beside_scan(f"palette of {len(colors)}", signature=None, palette=[{"color": color} for color in colors])


def duplicates(run: Run) -> None:
    started = time.perf_counter()
    found = run.server.call("POST", f"{NAME}/duplicates", {})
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
    started = time.perf_counter()
    for a, b in itertools.product(rows[:20], rows):
        sqfd.computeQuadraticFormDistance(a, b)
    theirs, ours = (time.perf_counter() - started) * 1e6 / (20 * len(rows)), run.scan_ms * 1e3 / run.items
    print(f"one distance: OpenCV {theirs:.1f} us, our scan {ours:.3f} us, {theirs / ours:.0f}x")
    run.server.call("PATCH", NAME, {"index": {"bound": "triangle", "pivots": 100}})
    print(f"  {run.measure('triangle, 100 pivots') / run.index_ms:.1f}x the time of the default index")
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
    part.__name__: part for part in (options, duplicates, http, trickle, peers, aspects, functions)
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
            run.index_ms = run.beside_scan("k = 10")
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
