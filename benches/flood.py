"""Floods a running server with large uploads, and times probes and searches meanwhile.

    python benches/flood.py 127.0.0.1:7373 --key KEY [--clients 40] [--seconds 60] [--megabytes 30]

Clients take turns at every form of upload. The file is a 12-megapixel JPEG, padded to size. Exits with 1 unless every
answer is a success or a 503 with `Retry-After`.
"""

import argparse
import base64
import http.client
import io
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

SAMPLE = Path(__file__).parent.parent / "samples" / "forest-1.jpg"
FLOOD = "/v1/collections/flood"


@dataclass
class Call:
    name: str
    method: str
    path: str
    body: bytes = b""
    content_type: str = "application/octet-stream"
    chunked: bool = False

    def send(self, address: str, key: str) -> tuple[str, float]:
        """The outcome, and the seconds it took."""
        connection, started = http.client.HTTPConnection(address, timeout=120), time.perf_counter()
        headers = {"Authorization": f"Bearer {key}", "Content-Type": self.content_type}
        pieces = (self.body[at : at + 65536] for at in range(0, len(self.body), 65536))
        try:
            connection.request(self.method, self.path, pieces if self.chunked else self.body, headers)
            answer = connection.getresponse()
            stored = b'"errors":[{' not in answer.read()
            if answer.status < 300:
                outcome = "success" if stored else "item refused"
            else:
                outcome = f"{answer.status}{'' if answer.getheader('Retry-After') else ' without Retry-After'}"
        except OSError as error:
            outcome = type(error).__name__
        connection.close()
        return outcome, time.perf_counter() - started


def uploads(megabytes: int) -> list[Call]:
    jpeg = io.BytesIO()
    Image.open(SAMPLE).resize((4000, 3000)).save(jpeg, "JPEG", quality=95)
    file = jpeg.getvalue().ljust(megabytes * 10**6, b"\0")
    form = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + file + b"\r\n--x--\r\n"
    line = b'{"id":"a","file":"' + base64.b64encode(file) + b'"}\n'
    return [
        Call("file", "PUT", f"{FLOOD}/items/a", file),
        Call("chunked file", "PUT", f"{FLOOD}/items/a", file, chunked=True),
        Call("form", "PUT", f"{FLOOD}/items/a", form, "multipart/form-data; boundary=x"),
        Call("JSON", "PUT", f"{FLOOD}/items/a", line, "application/json"),
        Call("bulk form", "POST", f"{FLOOD}/items", form, "multipart/form-data; boundary=x"),
        Call("bulk NDJSON", "POST", f"{FLOOD}/items", line, "application/x-ndjson"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("--key", default="")
    parser.add_argument("--clients", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--megabytes", type=int, default=30)
    args = parser.parse_args()
    Call("first", "PUT", f"{FLOOD}/items/sample", SAMPLE.read_bytes()).send(args.address, args.key)
    calls = list(itertools.islice(itertools.cycle(uploads(args.megabytes)), args.clients))
    calls += [Call("probe", "GET", "/readyz"), Call("search", "POST", f"{FLOOD}/search", SAMPLE.read_bytes())]
    end = time.monotonic() + args.seconds

    def repeat(call: Call) -> list[tuple[str, float]]:
        results = []
        while time.monotonic() < end:
            results.append(call.send(args.address, args.key))
            time.sleep(1 if results[-1][0] == "503" else 0.05)
        return results

    by_name: dict[str, list[tuple[str, float]]] = {}
    with ThreadPoolExecutor(len(calls)) as threads:
        for call, results in zip(calls, threads.map(repeat, calls), strict=True):
            by_name.setdefault(call.name, []).extend(results)
    for name, results in by_name.items():
        times = sorted(1000 * seconds for _, seconds in results)
        median, p99 = times[len(times) // 2], times[len(times) * 99 // 100]
        outcomes = dict(Counter(outcome for outcome, _ in results))
        print(f"{name:13} median {median:8.1f} ms  p99 {p99:8.1f} ms  max {times[-1]:8.1f} ms  {outcomes}")
    sys.exit(any(outcome not in ("success", "503") for results in by_name.values() for outcome, _ in results))


if __name__ == "__main__":
    main()
