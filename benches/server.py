"""Runs the real server for a benchmark, and calls it."""

from __future__ import annotations

import http.client
import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import IO, Any, Self

ROOT = Path(__file__).resolve().parent.parent


def release_binary() -> str:
    """The binary named by LOOKALIKE_BINARY, or else a fresh release build."""
    if given := os.environ.get("LOOKALIKE_BINARY"):
        return given
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    return str(ROOT / "target/release/lookalike")


class Client:
    """One kept-alive connection. Paths are below /v1/collections/."""

    def __init__(self, address: str) -> None:
        self.connection = http.client.HTTPConnection(address, blocksize=1 << 20)
        self.last_used = time.monotonic()

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self.send(method, path, None if body is None else json.dumps(body).encode(), "application/json")

    def send(self, method: str, path: str, body: bytes | IO[bytes] | None, content_type: str) -> Any:
        if time.monotonic() - self.last_used > 60:
            self.connection.close()
        self.connection.request(method, f"/v1/collections/{path}", body, {"Content-Type": content_type})
        response = self.connection.getresponse()
        text = response.read()
        self.last_used = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {text.decode()}")
        return json.loads(text) if text else None

    def load(self, collection: str, ndjson: Path) -> None:
        with ndjson.open("rb") as file:
            answer = self.send("POST", f"{collection}/items", file, "application/x-ndjson")
        if answer["errors"]:
            raise RuntimeError(answer["errors"][0])

    def settle(self, collection: str) -> None:
        """Waits until no rebuild is running or due."""
        while self.call("GET", collection)["index"]["state"] != "ready":
            time.sleep(0.05)


class Server(Client):
    def __init__(self, binary: str, data: Path, *flags: str) -> None:
        data.mkdir(parents=True, exist_ok=True)
        log = data / "log"
        with log.open("wb") as file:
            command = [binary, "--listen", "127.0.0.1:0", "--data-dir", str(data), *flags]
            self.process = subprocess.Popen(command, stderr=file)
        while not (found := re.search(r'listening on http://(\S+) simd="(.+?)"', log.read_text())):
            if self.process.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.005)
        self.address, self.simd = found.groups()
        super().__init__(self.address)

    def anonymous_memory(self) -> int:
        """In bytes. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        """Linux only."""
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
