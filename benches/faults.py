"""Checks what replicas promise, with three behind the real balancer. Exits non-zero if a promise is broken.

python3 benches/faults.py [writes] [restarts] [outages]
"""

from __future__ import annotations

import json
import random
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from cluster import REPLICAS, Caller, Cluster, Failed, docker, until

DIMS = 8
CHECKS = 10_000
WRITERS = 6
# Makes a search larger than the balancer's buffer, as a photograph is, so that it cannot be sent twice.
PADDING = b" " * 200_000


def vector(item: str) -> list[float]:
    draw = random.Random(item)
    return [draw.random() for _ in range(DIMS)]


class Items:
    """A collection, and the writes to it that were acknowledged."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.name = cluster, uuid.uuid4().hex
        self.acknowledged: list[str] = []
        balancer = cluster.caller()
        balancer.call("PUT", self.name, {"space": {"kind": "lp", "dims": DIMS, "p": 2}})
        self.write(balancer)

    def write(self, caller: Caller) -> str:
        item = uuid.uuid4().hex
        caller.call("PUT", f"{self.name}/items/{item}", {"vector": vector(item)})
        self.acknowledged.append(item)
        return item

    def hits(self, caller: Caller, item: str, padding: bytes = b"") -> list[dict[str, object]]:
        body = json.dumps({"vector": vector(item)}).encode() + padding
        return list(caller.send("POST", f"{self.name}/search", body, "application/json")["hits"])

    def finds(self, caller: Caller, item: str, padding: bytes = b"") -> bool:
        return self.hits(caller, item, padding)[0]["id"] == item

    @contextmanager
    def under_load(self, title: str, services: list[str]) -> Iterator[Counter[str]]:
        """Writes through the balancer, and asks each service for the newest acknowledged item."""
        counts, stop, counting = Counter[str](), threading.Event(), threading.Lock()

        def repeat(kind: str, caller: Caller, call: Callable[[Caller], object]) -> None:
            while not stop.wait(0.02):
                try:
                    outcomes = ["ok" if call(caller) else "stale"]
                except Failed as error:
                    outcomes = ["failed", f"failed: {error}"]
                with counting:
                    counts.update(f"{kind} {outcome}" for outcome in outcomes)

        def search(padding: bytes, caller: Caller) -> bool:
            return self.finds(caller, self.acknowledged[-1], padding)

        jobs: list[tuple[str, str, Callable[[Caller], object]]] = [("write", "balancer", self.write)] * 3
        jobs += [("search", service, partial(search, padding)) for service in services for padding in (b"", PADDING)]
        callers = [self.cluster.caller(service) for _, service, _ in jobs]
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(repeat, kind, own, call) for (kind, _, call), own in zip(jobs, callers, strict=True)]
            try:
                time.sleep(1)
                yield counts
                time.sleep(1)
            finally:
                stop.set()
        for job in running:
            job.result()
        print(f"{title}: {dict(sorted(counts.items()))}")

    def converge(self) -> bool:
        """Whether every replica comes to hold every acknowledged item, and gives the same hits."""
        callers = [self.cluster.caller(replica) for replica in REPLICAS]
        last = self.write(self.cluster.caller())
        until(lambda: all(caller.is_ready() and self.finds(caller, last) for caller in callers), 60)
        lost = sum(len(set(self.acknowledged) - self.listed(caller)) for caller in callers)
        queries = random.choices(self.acknowledged, k=100)
        first, *others = ([self.hits(caller, query) for query in queries] for caller in callers)
        same = all(other == first for other in others)
        print(f"  {len(self.acknowledged)} writes acknowledged, {lost} lost; the same hits on every replica: {same}")
        return same and not lost

    def listed(self, caller: Caller) -> set[str]:
        ids, after = set[str](), ""
        while after is not None:
            page = caller.call("GET", f"{self.name}/items?limit=1000&after={after}")
            ids.update(item["id"] for item in page["items"])
            after = page["next"]
        return ids


def writes(cluster: Cluster) -> bool:
    items = Items(cluster)
    addresses = {service: cluster.address(service) for service in ["balancer", *REPLICAS]}

    def writer(number: int) -> list[bool]:
        callers = {service: Caller(address) for service, address in addresses.items()}
        found = []
        for _ in range(number, CHECKS, WRITERS):
            item = items.write(callers["balancer"])
            # The balancer would mostly choose the replica that has just become free.
            other = random.choice([replica for replica in REPLICAS if replica != callers["balancer"].replica])
            found.append(items.finds(callers[other], item))
        return found

    with ThreadPoolExecutor(WRITERS) as pool:
        found = [one for own in pool.map(writer, range(WRITERS)) for one in own]
    print(f"in the next search on another replica: {sum(found)} of {len(found)}, with {WRITERS} writers")
    return items.converge() and all(found)


def restarts(cluster: Cluster) -> bool:
    items = Items(cluster)
    with items.under_load("each replica killed in turn", ["balancer"] * 2) as killed:
        for replica in REPLICAS:
            cluster.compose("kill", replica)
            time.sleep(2)
            docker("start", cluster.container(replica))
            cluster.wait_for(replica)
    with items.under_load("a rolling restart", ["balancer"] * 2) as rolled:
        for replica in REPLICAS:
            cluster.replace(replica)
    return items.converge() and not (killed["search stale"] or rolled["search stale"] or rolled["search failed"])


def outages(cluster: Cluster) -> bool:
    kept = True
    for consistency, forbidden in [("eventual", "search failed"), ("strong", "search stale")]:
        cluster.set_consistency(consistency)
        items, network = Items(cluster), f"{cluster.project}_database"
        items.converge()
        with items.under_load(f"{consistency}, PostgreSQL restarted and then killed", ["balancer", *REPLICAS]) as down:
            for ending in ["stop", "kill"]:
                cluster.compose(ending, "postgres")
                time.sleep(3)
                docker("start", cluster.container("postgres"))
                before = down["write ok"]
                took = until(lambda: down["write ok"] > before)  # noqa: B023
                print(f"  after a {ending}, writes resumed {took:.1f} s from the start of the server")
                time.sleep(2)
        with (
            items.under_load(f"{consistency}, a replica cut off: through the balancer", ["balancer"]) as balanced,
            items.under_load(f"{consistency}, a replica cut off: that replica", REPLICAS[:1]) as cut,
        ):
            docker("network", "disconnect", network, cluster.container(REPLICAS[0]))
            time.sleep(15)
            docker("network", "connect", network, cluster.container(REPLICAS[0]))
            cluster.wait_for(REPLICAS[0])
        kept &= items.converge() and not (down + balanced + cut)[forbidden]
    return kept


if __name__ == "__main__":
    checks = {check.__name__: check for check in (writes, restarts, outages)}
    if not set(sys.argv[1:]) <= set(checks):
        sys.exit(__doc__)
    with Cluster() as running:
        broken = [name for name in sys.argv[1:] or checks if not checks[name](running)]
    sys.exit(f"broken: {', '.join(broken)}" if broken else 0)
