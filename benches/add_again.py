"""Times a second `lookalike add` of unchanged files, beside `find` listing them with their sizes.

Needs Pillow and GNU find.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image
from server import ROOT, Server, release_binary

FILES_A_FOLDER = 200
SIDE = 8


def write_library(folder: Path, files: int) -> None:
    """The pictures are tiny, which makes only the first `add` quick: the second reads none."""
    generator = random.Random(0)
    for number in range(files):
        path = folder / f"album-{number // FILES_A_FOLDER:04}" / f"IMG_{number:06}.png"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.frombytes("RGB", (SIDE, SIDE), generator.randbytes(3 * SIDE * SIDE)).save(path)


def seconds(command: list[str], unchanged: int | None = None) -> float:
    start = time.perf_counter()
    output = subprocess.check_output(command)
    elapsed = time.perf_counter() - start
    assert unchanged is None or json.loads(output)["unchanged"] == unchanged, output
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", type=Path, default=ROOT / "target/add-again", help="kept for the next run")
    args = parser.parse_args()
    binary = release_binary()
    library = args.folder / f"library-{args.files}"
    write_library(library, args.files)
    with tempfile.TemporaryDirectory() as cache, Server(binary, args.folder / f"data-{args.files}") as server:
        os.environ["XDG_CACHE_HOME"] = cache
        add = [binary, "add", "bench", str(library), "--json", "--url", server.address]
        seconds(add)
        server.settle("bench")
        times: dict[str, list[float]] = {"find": [], "add": [], "add without its cache": []}
        for _ in range(args.rounds):
            times["find"].append(seconds(["find", str(library), "-type", "f", "-printf", "%s %p\n"]))
            times["add"].append(seconds(add, args.files))
            shutil.rmtree(Path(cache) / "lookalike")
            times["add without its cache"].append(seconds(add, args.files))
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name}: {median:.3f} s, {median / statistics.median(times['find']):.1f} times the listing")


if __name__ == "__main__":
    main()
