"""Times `lookalike add` into an empty server, beside OpenCV reading and extracting the same files on as many threads.

Needs opencv-contrib-python-headless.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
from server import ROOT, Server, release_binary


def extract(paths: list[Path]) -> None:
    cv2.setNumThreads(1)
    extractor = cv2.xfeatures2d.PCTSignatures.create()
    for path in paths:
        picture = cv2.imread(str(path))
        assert picture is not None, path
        extractor.computeSignature(picture)


def opencv_seconds(paths: list[Path], threads: int) -> float:
    """Processes keep Python's lock out of the way. They are started and warmed before the clock."""
    with multiprocessing.Pool(threads) as pool:
        pool.map(extract, [paths[:1]] * threads)
        start = time.perf_counter()
        pool.map(extract, [paths[first::threads] for first in range(threads)])
        return time.perf_counter() - start


def add_seconds(binary: str, folder: Path, files: int, threads: int) -> tuple[float, float]:
    """The time of a first run, and of a second that finds nothing changed."""
    seconds = []
    # The system's temporary folder may be in memory, where commits would cost nothing.
    with (
        tempfile.TemporaryDirectory(dir=ROOT / "target") as data,
        Server(binary, Path(data), f"--threads={threads}") as server,
    ):
        for outcome in ["stored", "unchanged"]:
            start = time.perf_counter()
            summary = json.loads(
                subprocess.check_output([binary, "add", "bench", folder, "--json", "--url", server.address])
            )
            seconds.append(time.perf_counter() - start)
            assert summary[outcome] == files, summary
    return seconds[0], seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of nothing but pictures")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    args, binary = parser.parse_args(), release_binary()
    paths = sorted(path for path in args.folder.rglob("*") if path.is_file())
    ratios = []
    print("add s\tagain s\tOpenCV s\tratio")
    for _ in range(args.rounds):
        peer = opencv_seconds(paths, args.threads)
        first, again = add_seconds(binary, args.folder, len(paths), args.threads)
        ratios.append(peer / first)
        print(f"{first:.3f}\t{again:.3f}\t{peer:.2f}\t{ratios[-1]:.1f}")
    print(f"{len(paths)} files, {args.threads} threads: median ratio {statistics.median(ratios):.1f}")


if __name__ == "__main__":
    main()
