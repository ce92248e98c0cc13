"""Times the siglip extractor through HTTP, beside ONNX Runtime in 32-bit floats.

    python3 benches/models/speed.py DATA [--avx2] [--only latency bulk start]

DATA holds wang/. Needs onnxruntime, onnx and what accuracy.py needs. --avx2 keeps both sides to AVX2, and needs cc.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from serving import FILE, KEPT, Server, median_milliseconds, release_binary, serving

HERE = Path(__file__).parent
SIGLIP: dict[str, object] = {"kind": "siglip"}
ROUNDS = 21


def keep_to_avx2() -> None:
    os.environ["LOOKALIKE_SIMD"] = "avx2"
    library = KEPT / "hide_avx512.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / "hide_avx512.c", "-o", library], check=True)
    if ctypes.CDLL(str(library)).hide_avx512() != 0:
        raise SystemExit("this system cannot hide AVX-512 from ONNX Runtime")


def onnx_session(tower: str) -> Any:
    # It asks what the CPU can do when it is imported, which must be after keep_to_avx2.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(KEPT / f"{tower}.onnx", options)


def latency(data: Path) -> None:
    """Our time runs from a file or a text to the answer. ONNX Runtime is handed ready pixels and tokens."""
    picture_tower = onnx_session("picture")
    text_tower = onnx_session("text")
    random = np.random.default_rng(1)
    pixels = {"input": random.uniform(-1, 1, (1, 3, 224, 224)).astype(np.float32)}
    tokens = {"input": random.integers(32_000, size=(1, 64))}
    files = [path.read_bytes() for path in sorted((data / "wang").glob("*/*"))[::40][:ROUNDS]]
    texts = [{"text": f"{count} red mugs"} for count in range(ROUNDS)]
    with serving(1, things=SIGLIP) as server:

        def of_file(file: bytes) -> None:
            server.send("POST", "things/extract", file, FILE)

        def of_text(query: object) -> None:
            server.call("POST", "things/extract", query)

        rows = {
            "picture": median_milliseconds({"ours": of_file, "peer": lambda _: picture_tower.run(None, pixels)}, files),
            "text": median_milliseconds({"ours": of_text, "peer": lambda _: text_tower.run(None, tokens)}, texts),
        }
        for name, row in rows.items():
            ratio = row["peer"] / row["ours"]
            print(f"{server.simd}, a {name}: {row['ours']:.1f} ms; ONNX Runtime {row['peer']:.1f} ms, {ratio:.2f}x")
        print(f"a repeated text: {median_milliseconds({'ours': of_text}, texts * 10)['ours']:.2f} ms")


def bulk(data: Path) -> None:
    folder = data / "wang" / min(os.listdir(data / "wang"))
    count = len(os.listdir(folder))
    rates = {}
    for threads in 1, 2:
        with serving(threads, things=SIGLIP) as server:
            started = time.perf_counter()
            command = [release_binary(), "add", "things", str(folder), "--url", server.address]
            subprocess.run(command, check=True, capture_output=True)
            rates[threads] = count / (time.perf_counter() - started)
    print(f"add: {rates[1]:.1f} pictures a second on one thread, {rates[2]:.1f} on two, {rates[2] / rates[1]:.2f}x")


def start(_data: Path) -> None:
    """From starting the process to the first answer to a text, with the model's file in the page cache."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        with Server(release_binary(), Path(folder)) as server:
            before = server.anonymous_memory()
            server.call("PUT", "things", {"extractor": SIGLIP})
        started = time.perf_counter()
        with Server(release_binary(), Path(folder)) as server:
            answer = pool.submit(server.call, "POST", "things/search", {"text": "a red mug"})
            peak = 0
            while not answer.done():
                peak = max(peak, server.anonymous_memory())
                time.sleep(0.002)
            answer.result()
            print(f"a restart answers a text after {time.perf_counter() - started:.2f} s")
            after = server.anonymous_memory()
    print(
        f"the model takes {(after - before) / 1e6:.0f} MB of anonymous memory, at most {(peak - before) / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, bulk, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    if not (KEPT / "text.onnx").exists():
        subprocess.run([sys.executable, HERE / "reference.py"], check=True)
    if arguments.avx2:
        keep_to_avx2()
    for part in arguments.only:
        parts[part](arguments.data)
