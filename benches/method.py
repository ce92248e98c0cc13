"""Repeats the experiment of Beecks et al. through the analysis route, and draws the plots of docs/method.md.

Each folder holds one subfolder for each class. Needs numpy and matplotlib.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import method_plots
import numpy as np
from server import ROOT, Server, release_binary

ALPHAS = {"gaussian": [0.001, 0.01, 0.1, 0.3, 0.9, 2, 4, 10], "heuristic": [0.1, 1, 10, 100]}
RESULTS = ROOT / "target/method"


def load(binary: str, server: Server, folder: Path) -> str:
    subprocess.run([binary, "add", folder.name, folder, "--url", server.address], check=True)
    server.settle(folder.name)
    return folder.name


def by_definition(binary: str, server: Server, folder: Path) -> tuple[float, float]:
    """Intrinsic dimensionality and mAP over all pairs of exported signatures, in the collection's Gaussian space."""
    name = load(binary, server, folder)
    space = server.call("GET", name)["space"]
    export = subprocess.check_output([binary, "export", name, "--url", server.address])
    items = [json.loads(line) for line in export.splitlines()]
    points = [np.array(item["signature"]["centroids"]) * space["scales"] for item in items]
    weights = [np.array(item["signature"]["weights"]) / sum(item["signature"]["weights"]) for item in items]
    starts = np.cumsum([0, *map(len, points)])
    all_points, all_weights = np.concatenate(points), np.concatenate(weights)
    squares = (all_points**2).sum(axis=1)
    products = np.zeros((len(items), len(items)))
    for row, start in enumerate(starts[:-1]):
        ground = squares[start : starts[row + 1], None] + squares[start:] - 2 * points[row] @ all_points[start:].T
        terms = weights[row] @ np.exp(-space["alpha"] * ground) * all_weights[start:]
        products[row, row:] = products[row:, row] = np.add.reduceat(terms, starts[row:-1] - start)
    own = products.diagonal()
    distances = np.sqrt(np.maximum(own[:, None] + own - 2 * products, 0))
    pairs = distances[np.triu_indices(len(items), 1)]

    np.fill_diagonal(distances, np.inf)
    classes = np.array([item["metadata"]["folder"] for item in items])
    relevant = (classes[np.argsort(distances, axis=1, kind="stable")] == classes[:, None])[:, :-1]
    precisions = relevant.cumsum(axis=1) / np.arange(1, len(items))
    return pairs.mean() ** 2 / (2 * pairs.var()), ((precisions * relevant).sum(axis=1) / relevant.sum(axis=1)).mean()


def scan_seconds(server: Server, name: str) -> float:
    ids = [item["id"] for item in server.call("GET", f"{name}/items?descriptors=false&limit=10000")["items"]]
    answers = [server.call("POST", f"{name}/search", {"id": id, "strategy": "scan"}) for id in ids[:: len(ids) // 50]]
    return float(np.median([answer["stats"]["search_ms"] for answer in answers])) / 1e3


def measure(binary: str, server: Server, folder: Path) -> dict[str, Any]:
    name, answers = load(binary, server, folder), {}
    scan = scan_seconds(server, name)
    for similarity, alphas in ALPHAS.items():
        start, cpu_start = time.perf_counter(), server.cpu_seconds()
        request = {"alphas": alphas, "similarity": similarity, "label": "folder"}
        answer = answers[similarity] = server.call("POST", f"{name}/analysis", request)
        wall, cpu = time.perf_counter() - start, server.cpu_seconds() - cpu_start
        print(f"\n{name}, {similarity}: {answer['labelled_queries']} queries, recommends {answer['recommended_alpha']}")
        print(f"took {wall:.1f} s ({wall / scan:.0f} scans); processor time {cpu:.1f} s ({cpu / scan:.0f} scans)")
        print("alpha\trho\tmAP\tviolations\ttriangle distances, speed-up\tprojection distances, speed-up")
        for row in answer["rows"]:
            bounds = [f"{row[b]['distance_computations']:.0f}\t{row[b]['speedup']:.1f}" for b in method_plots.BOUNDS]
            quality = f"{row['intrinsic_dimensionality']:.2f}\t{row['mean_average_precision']:.4f}"
            print(row["alpha"], quality, row["triangle_violations"], *bounds, sep="\t", flush=True)
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--resume", action="store_true", help="keep the results of sets that were already measured")
    parser.add_argument("--check", action="store_true", help="also work out the first set's figures in NumPy")
    args, binary, results = parser.parse_args(), release_binary(), {}
    RESULTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as data, Server(binary, Path(data)) as server:
        for folder in args.folders:
            file = RESULTS / f"{folder.name}.json"
            if not (args.resume and file.exists()):
                file.write_text(json.dumps(measure(binary, server, folder)))
            results[folder.name] = json.loads(file.read_text())
        method_plots.draw(results, ROOT / "docs/plots")
        if args.check:
            rho, precision = by_definition(binary, server, args.folders[0])
            print(f"\n{args.folders[0].name} in NumPy, at the default alpha: rho {rho:.3f}, mAP {precision:.5f}")


if __name__ == "__main__":
    main()
