"""Many collections, and a crowd in little memory. Linux only.

    python3 benches/tenants.py many COLLECTIONS
    python3 benches/tenants.py crowd SECONDS [COLLECTIONS]

`many` fills small collections, kills the server, and measures its restart and what it costs while idle. `crowd` lets
200 clients upload, filter on many fields, and ask for the largest answers while reading slowly or not at all. Run that
in a container or cgroup of 512 MiB: LOOKALIKE_BINARY may name a script that starts the server in one.
"""

from __future__ import annotations

import http.client
import json
import random
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from server import ROOT, Client, Server, release_binary

CLIENTS = 200
FIELDS = 40
LARGE_ITEMS = 12_000
SETTINGS = {"space": {"kind": "lp", "dims": 8}}
PICTURE = (ROOT / "samples/sea-1.jpg").read_bytes()


def vector(draw: random.Random) -> list[float]:
    return [round(draw.random(), 3) for _ in range(8)]


def items(count: int, padding: int, draw: random.Random) -> bytes:
    def item(number: int) -> str:
        fields = {f"f{field}": (number * field) % 97 for field in range(FIELDS if padding else 1)}
        return json.dumps({"id": number, "vector": vector(draw), "metadata": fields | {"pad": "x" * padding}})

    return "\n".join(map(item, range(count))).encode()


def fill(address: str, collections: int, body: bytes) -> None:
    def share(first: int) -> None:
        client = Client(address)
        for number in range(first, collections, 4):
            client.call("PUT", f"c{number}", SETTINGS)
            client.send("POST", f"c{number}/items", body, "application/x-ndjson")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(share, range(4)))


def status(address: str, method: str, path: str, body: bytes | None, kind: str = "application/json") -> str:
    """The status, and for a refusal its code."""
    connection = http.client.HTTPConnection(address, timeout=60)
    try:
        connection.request(method, path, body, {"Content-Type": kind})
        response = connection.getresponse()
        if response.status >= 300:
            return f"{response.status} {json.load(response)['code']}"
        while response.read(1 << 16):
            pass
        return str(response.status)
    except (OSError, http.client.HTTPException) as error:
        return type(error).__name__
    finally:
        connection.close()


def dawdle(address: str, path: str, body: bytes, reads: bool, until: float) -> str:
    """Asks, then reads about 1 MB a second or nothing."""
    host, port = address.rsplit(":", 1)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\n"
    leave = min(until, time.monotonic() + 60)
    try:
        with socket.create_connection((host, int(port)), timeout=60) as connection:
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            answer = connection.recv(12, socket.MSG_WAITALL).decode()[9:]
            while answer == "200" and time.monotonic() < leave and (not reads or connection.recv(1 << 18)):
                time.sleep(0.25)
            return answer
    except OSError as error:
        return type(error).__name__


def crowd_client(address: str, number: int, collections: int, until: float, outcomes: Counter[str]) -> None:
    draw = random.Random(number)
    upload = items(300, 200, draw)
    role = ["upload", "picture", "filter", "filter small", "slow reader", "no reader"][number % 6]
    while time.monotonic() < until:
        small = f"/v1/collections/c{draw.randrange(collections)}"
        condition = {f"f{draw.randrange(FIELDS)}": {"$gt": draw.randrange(97)}}
        query = json.dumps({"vector": vector(draw), "filter": condition}).encode()
        largest = {"vector": vector(draw), "k": 10_000}
        if role == "upload":
            outcome = status(address, "POST", f"{small}/items", upload, "application/x-ndjson")
        elif role == "picture":
            outcome = status(address, "PUT", f"/v1/collections/photos/items/{number}", PICTURE, "image/jpeg")
        elif role.startswith("filter"):
            collection = small if role == "filter small" else "/v1/collections/large"
            outcome = status(address, "POST", f"{collection}/search", query)
        elif role == "slow reader":
            outcome = dawdle(address, "/v1/collections/large/search", json.dumps(largest).encode(), True, until)
        else:
            batch = json.dumps({"queries": [largest] * draw.choice([1, 5, 45])}).encode()
            outcome = dawdle(address, "/v1/collections/large/search/batch", batch, False, until)
        outcomes[f"{role}: {outcome}"] += 1
        time.sleep(draw.uniform(0.5, 4))


def crowd(data: Path, duration: float, collections: int) -> None:
    draw = random.Random(0)
    with Server(release_binary(), data) as server:
        fill(server.address, collections, items(200, 200, draw))
        server.call("PUT", "large", SETTINGS)
        server.send("POST", "large/items", items(LARGE_ITEMS, 2500, draw), "application/x-ndjson")
        until = time.monotonic() + duration
        outcomes: Counter[str] = Counter()
        arguments = [(server.address, number, collections, until, outcomes) for number in range(CLIENTS)]
        clients = [threading.Thread(target=crowd_client, args=own) for own in arguments]
        for client in clients:
            client.start()
        peak, slowest = 0, 0.0
        while time.monotonic() < until and server.process.poll() is None:
            peak = max(peak, server.anonymous_memory())
            started = time.monotonic()
            outcomes[f"/readyz: {status(server.address, 'GET', '/readyz', None)}"] += 1
            small = status(server.address, "POST", "/v1/collections/large/search", b'{"id": 1}')
            outcomes[f"a small search: {small}"] += 1
            slowest = max(slowest, time.monotonic() - started)
            time.sleep(0.5)
        for client in clients:
            client.join()
        for outcome, count in sorted(outcomes.items()):
            print(f"{count:7} {outcome}")
        print(f"peak anonymous memory {peak >> 20} MiB; both probes took at most {slowest:.2f} s")
        if server.process.poll() is not None:
            sys.exit("the server died")


def many(data: Path, collections: int) -> None:
    draw = random.Random(0)
    with Server(release_binary(), data) as server:
        fill(server.address, collections, items(5, 0, draw))
    started = time.monotonic()
    with Server(release_binary(), data) as server:
        while status(server.address, "GET", "/readyz", None) != "200":
            time.sleep(0.01)
        print(f"ready after {time.monotonic() - started:.2f} s")
        for number in draw.sample(range(collections), min(collections, 5000)):
            if len(server.call("POST", f"c{number}/search", {"id": 1})["hits"]) != 4:
                sys.exit(f"c{number} lost items")
        mappings = len(Path(f"/proc/{server.process.pid}/maps").read_text().splitlines())
        print(f"after searching up to 5,000: {mappings} mappings, {server.anonymous_memory() >> 20} MiB")
        time.sleep(15)
        before = server.cpu_seconds()
        time.sleep(60)
        print(f"idle: {(server.cpu_seconds() - before) / 60:.2%} of a core")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        match sys.argv[1:]:
            case ["many", count]:
                many(Path(folder), int(count))
            case ["crowd", duration, *rest]:
                crowd(Path(folder), float(duration), int(rest[0]) if rest else 2000)
            case _:
                sys.exit(__doc__)
