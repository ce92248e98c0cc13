"""Times `lookalike import` of the same vectors as a .npy array and as NDJSON, each into an empty server.

Needs numpy.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from server import ROOT, Server, release_binary


@dataclass
class Times:
    stored: float
    """Until `import` ends: every vector is durable and can be found."""
    ready: float
    """Until no rebuild of the index is running or due."""


def write_inputs(folder: Path, rows: int, dims: int) -> tuple[Path, Path]:
    """Unit vectors, printed with the nine digits that a 32-bit float needs."""
    array, ndjson = folder / f"{rows}x{dims}.npy", folder / f"{rows}x{dims}.ndjson"
    if not array.exists():
        vectors = np.random.default_rng(0).standard_normal((rows, dims), dtype=np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        line = '{"id":"%d","vector":[' + ",".join(["%.9g"] * dims) + "]}\n"
        with ndjson.open("w") as file:
            file.writelines(line % (row, *vector.tolist()) for row, vector in enumerate(vectors))
        np.save(array, vectors)
    return array, ndjson


def load(binary: str, file: Path, rows: int, dims: int) -> Times:
    # The system's temporary folder may be in memory, where commits would cost nothing.
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as data, Server(binary, Path(data)) as server:
        server.call("PUT", "bench", {"space": {"kind": "cosine", "dims": dims}})
        start = time.perf_counter()
        output = subprocess.check_output([binary, "import", "bench", file, "--json", "--url", server.address])
        stored = time.perf_counter() - start
        assert json.loads(output)["stored"] == rows, output
        server.settle("bench")
        return Times(stored, time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--dims", type=int, default=384)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--inputs", type=Path, default=ROOT / "target/vectors", help="where the files are kept")
    parser.add_argument("--ndjson-binary", help="another build for the NDJSON side")
    args = parser.parse_args()
    binary = release_binary()
    args.inputs.mkdir(parents=True, exist_ok=True)
    array, ndjson = write_inputs(args.inputs, args.rows, args.dims)
    ratios = []
    print(".npy s\tready s\tNDJSON s\tready s\tratio")
    for _ in range(args.rounds):
        text = load(args.ndjson_binary or binary, ndjson, args.rows, args.dims)
        own = load(binary, array, args.rows, args.dims)
        ratios.append(text.stored / own.stored)
        print(f"{own.stored:.2f}\t{own.ready:.2f}\t{text.stored:.2f}\t{text.ready:.2f}\t{ratios[-1]:.1f}")
    print(f"{args.rows} vectors of {args.dims} numbers: median ratio {statistics.median(ratios):.1f}")


if __name__ == "__main__":
    main()
