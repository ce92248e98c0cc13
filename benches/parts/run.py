"""Measures what docs/parts.md reports, through HTTP.

    PYTHONPATH=benches python3 benches/parts/run.py [--queries 200] [--seed 1] [--large 100000]

It needs opencv-python-headless, faiss-cpu and Pillow, and the DejaVu and Liberation fonts. Times are processor time, on
one thread, and the two sides take turns.
"""

import argparse
import base64
import itertools
import json
import random
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from crossed import crossed
from peer import Peer
from queries import DATA, KINDS, Photographs, Query, Source, lettered_pictures
from scores import Share, comes_first, has_false_hit, has_right_region
from server import Server, release_binary

SETTINGS = {"extractor": {"kind": "keypoints"}}
BATCH = 250
LETTERED = 100
PEER_SAMPLE = 400
SMALL = 10_000


@dataclass
class Case:
    file: bytes
    sources: list[Source]


# By kind.
Queries = dict[str, list[Case]]


def make_queries(ids: list[str], count: int, seed: int) -> Queries:
    rng = random.Random(seed)

    def case(query: Query) -> Case:
        return Case(query.file(), query.sources)

    return {kind: [case(make(ids, rng)) for _ in range(count)] for kind, make in KINDS.items()}


def first_of_each(queries: Queries, count: int) -> Queries:
    return {kind: cases[:count] for kind, cases in queries.items()}


@dataclass
class Race:
    """The seconds that two sides have worked on as many things each."""

    own: float = 0
    other: float = 0
    count: int = 0

    def __add__(self, more: "Race") -> "Race":
        return Race(self.own + more.own, self.other + more.other, self.count + more.count)

    def cells(self) -> list[str]:
        times = [f"{1000 * seconds / self.count:.1f} ms" for seconds in (self.own, self.other)]
        return [*times, f"{self.other / self.own:.1f}×"]


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def upload(server: Server, collection: str, items: Iterable[dict[str, str]]) -> None:
    lines = "\n".join(map(json.dumps, items)).encode()
    if errors := server.send("POST", f"{collection}/items", lines, "application/x-ndjson")["errors"]:
        raise RuntimeError(errors[0])


def search(server: Server, collection: str, case: Case, options: str = "") -> list[Any]:
    k = 10 * len(case.sources)
    return list(server.send("POST", f"{collection}/search?k={k}{options}", case.file, "image/jpeg")["hits"])


def ids_of(hits: list[Any]) -> list[str]:
    return [hit["id"] for hit in hits]


def store(server: Server, peer: Peer, files: dict[str, bytes]) -> None:
    server.call("PUT", "all", SETTINGS)
    show("Stored", "Pictures", "lookalike", "Peer", "Ratio")
    total = Race()
    for name, ids in itertools.groupby(files, lambda id: id.split("/")[0]):
        members = list(ids)
        race = Race(count=len(members))
        server_start = server.cpu_seconds()
        for start in range(0, len(members), BATCH):
            batch = {id: files[id] for id in members[start : start + BATCH]}
            upload(server, "all", ({"id": id, "file": base64.b64encode(batch[id]).decode()} for id in batch))
            peer_start = time.process_time()
            peer.add(batch)
            race.other += time.process_time() - peer_start
        server.settle("all")
        race.own = server.cpu_seconds() - server_start
        show(name, race.count, *race.cells())
        total += race
    peer.finish()
    show("all", total.count, *total.cells())


def find(server: Server, queries: Queries) -> None:
    show("Query", "First", "First, or a repeat of it", "Right region")
    for kind, cases in queries.items():
        first, first_or_repeat, region = Share(), Share(), Share()
        for case in cases:
            hits = search(server, "all", case)
            for source in case.sources:
                first.add(comes_first(source, case.sources, ids_of(hits)))
                first_or_repeat.add(comes_first(source, case.sources, ids_of(hits), or_repeat=True))
                for hit in hits:
                    if hit["id"] == source.id:
                        region.add(has_right_region(source, hit))
        show(kind, first, first_or_repeat, region)


def refuse(server: Server, queries: Queries) -> None:
    show("Query of an absent picture", "Any hit", "A hit that is no repeat")
    for kind, cases in queries.items():
        any_hit, false_hit = Share(), Share()
        for case in cases:
            ids = ids_of(search(server, "all", case))
            any_hit.add(bool(ids))
            false_hit.add(has_false_hit(case.sources, ids))
        show(kind, any_hit, false_hit)


def race_peer(server: Server, peer: Peer, queries: Queries) -> None:
    show("Query", "lookalike", "Peer", "Ratio", "Peer's first, or a repeat")
    total = Race()
    for kind, cases in queries.items():
        race = Race(count=len(cases))
        first = Share()
        server_start = server.cpu_seconds()
        for case in cases:
            search(server, "all", case)
            peer_start = time.process_time()
            ids = peer.search(case.file)
            race.other += time.process_time() - peer_start
            for source in case.sources:
                first.add(comes_first(source, case.sources, ids, or_repeat=True))
        race.own = server.cpu_seconds() - server_start
        show(kind, *race.cells(), first)
        total += race
    show("all", *total.cells(), "")


def compare_with_scan(server: Server, queries: Queries) -> None:
    same_first, recall = Share(), Share()
    for case in itertools.chain(*queries.values()):
        listed = ids_of(search(server, "all", case))
        scanned = ids_of(search(server, "all", case, "&strategy=scan"))
        same_first.add(listed[:1] == scanned[:1])
        for id in scanned:
            recall.add(id in listed)
    print(f"The index has a scan's first hit for {same_first} of queries, and {recall} of its {recall.total} hits.")


def descriptors(server: Server) -> dict[str, str]:
    found: dict[str, str] = {}
    query = "limit=1000"
    while True:
        page = server.call("GET", f"all/items?{query}")
        found |= {item["id"]: item["keypoints"] for item in page["items"]}
        if not page.get("next"):
            return found
        query = urlencode({"limit": 1000, "after": page["next"]})


def fill(server: Server, collection: str, items: Iterable[tuple[str, str]]) -> None:
    server.call("PUT", collection, SETTINGS)
    lines = ({"id": id, "keypoints": descriptor} for id, descriptor in items)
    while batch := list(itertools.islice(lines, 10 * BATCH)):
        upload(server, collection, batch)
    server.settle(collection)


def grow(binary: str, data: Path, real: dict[str, str], size: int, queries: Queries) -> None:
    """These items are stored as descriptors, so they have no thumbnails."""
    # Every photograph that is asked for, and as many COIL views as make up the number.
    small = sorted(real.items(), key=lambda item: item[0].startswith("coil100/"))[:SMALL]
    more = ((f"made/{n}", item) for n, item in enumerate(crossed(list(real.values()), size - SMALL, seed=1)))
    with Server(binary, data, "--threads", "1") as server:
        idle = server.anonymous_memory()
        fill(server, "small", small)
        fill(server, "large", itertools.chain(small, more))

        race = Race()
        first = {"small": Share(), "large": Share()}
        for cases in queries.values():
            seconds = {}
            for collection, share in first.items():
                start = server.cpu_seconds()
                answers = [ids_of(search(server, collection, case)) for case in cases]
                seconds[collection] = server.cpu_seconds() - start
                for case, ids in zip(cases, answers, strict=True):
                    for source in case.sources:
                        share.add(comes_first(source, case.sources, ids, or_repeat=True))
            race += Race(seconds["small"], seconds["large"], len(cases))
        show(f"A query at {SMALL}", f"At {size}", "Ratio", f"First at {SMALL}", f"At {size}")
        show(*race.cells(), *first.values())

        memory = server.anonymous_memory() - idle
        server.process.terminate()
        server.process.wait()
    disk = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
    print(f"An item takes {disk // (SMALL + size)} bytes on disk, and {memory // (SMALL + size)} of anonymous memory.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=200, help="of each kind; a fifth of them race the peer")
    parser.add_argument("--scans", type=int, default=5, help="queries of each kind that are also scanned")
    parser.add_argument("--large", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    scenes = Photographs.of("wang", "caltech101")
    views = Photographs.of("coil100")
    rng = random.Random(options.seed)
    # A face has a second crop, which would make a query of it a part of the stored screenshot.
    shown = rng.sample([id for id in scenes.absent if "Faces" not in id], LETTERED)
    absent = [id for id in scenes.absent if id not in shown]
    files = {id: (DATA / id).read_bytes() for id in scenes.stored + views.stored}
    peer = Peer(rng.sample(list(files.values()), PEER_SAMPLE))
    files |= lettered_pictures(shown, rng)

    stored = make_queries(scenes.stored, options.queries, options.seed)
    binary = release_binary()
    with tempfile.TemporaryDirectory() as folder:
        with Server(binary, Path(folder, "real"), "--threads", "1") as server:
            store(server, peer, files)
            find(server, stored)
            print("COIL-100, where the views on either side differ by five degrees:")
            find(server, make_queries(views.stored, options.queries // 5, options.seed))
            refuse(server, make_queries(absent, options.queries, options.seed))
            race_peer(server, peer, first_of_each(stored, options.queries // 5))
            compare_with_scan(server, first_of_each(stored, options.scans))
            real = descriptors(server)
        grow(binary, Path(folder, "crossed"), real, options.large, first_of_each(stored, options.queries // 2))


if __name__ == "__main__":
    main()
