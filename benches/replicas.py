"""Three replicas behind the balancer, beside one container on SQLite. ITEMS.ndjson comes from spliced.py.

python3 benches/replicas.py beside ITEMS.ndjson    bulk import, and the cost of a strong read
python3 benches/replicas.py fresh ITEMS.ndjson     the time until a new replica is ready
"""

from __future__ import annotations

import itertools
import json
import statistics
import sys
import time
from pathlib import Path

from cluster import REPLICAS, Caller, Cluster, docker, until

QUERIES = 1000


def load(title: str, entry: Caller, servers: list[Caller], items: Path) -> float:
    """Returns the seconds until the upload was answered."""
    entry.call("PUT", "items", {})
    started = time.monotonic()
    entry.load("items", items)
    stored = time.monotonic() - started
    counts = [server.call("GET", "items")["items"] for server in servers]
    visible = time.monotonic() - started
    for server in servers:
        server.connection.close()
        server.settle("items")
    indexed = time.monotonic() - started
    print(f"{title}: stored in {stored:.1f} s, {counts} items visible at {visible:.1f} s, indexed at {indexed:.1f} s")
    return stored


def time_searches(callers: dict[str, Caller], items: Path) -> None:
    """One search at a time, taking turns so that every caller meets the same conditions."""
    with items.open() as file:
        queries = [json.dumps({"id": json.loads(line)["id"]}).encode() for line in itertools.islice(file, QUERIES)]
    times: dict[str, list[float]] = {title: [] for title in callers}
    for caller in callers.values():
        caller.connection.close()
    for query, (title, caller) in itertools.product(queries, callers.items()):
        started = time.perf_counter()
        caller.send("POST", "items/search", query, "application/json")
        times[title].append(1000 * (time.perf_counter() - started))
    for title, own in times.items():
        print(
            f"search, {title}: median {statistics.median(own):.2f} ms, p99 {statistics.quantiles(own, n=100)[98]:.2f} ms"
        )


def beside(cluster: Cluster, items: Path) -> None:
    with cluster.embedded() as embedded:
        alone = load("embedded", embedded, [embedded], items)
        shared = load("three replicas", cluster.caller(), [cluster.caller(replica) for replica in REPLICAS], items)
        print(f"bulk import runs at {alone / shared:.2f} of the embedded speed")
        time_searches({"embedded": embedded, "strong, through the balancer": cluster.caller()}, items)
        cluster.variables["LOOKALIKE_CONSISTENCY"] = "eventual"
        cluster.replace(REPLICAS[1])
        strong, eventual = (cluster.caller(replica) for replica in REPLICAS[:2])
        time_searches({"embedded": embedded, "strong": strong, "eventual": eventual}, items)


def fresh(cluster: Cluster, items: Path) -> None:
    # Stopped before there is anything to load, so its volume stays empty.
    cluster.compose("stop", *REPLICAS[1:])
    first = cluster.caller(REPLICAS[0])
    load("one replica", first, [first], items)
    container = cluster.container(REPLICAS[1])
    for title in ["a new replica", "a restarted replica"]:
        started = time.monotonic()
        docker("start", container)
        replica = cluster.caller(REPLICAS[1])
        until(replica.is_ready)
        print(f"{title} was ready in {time.monotonic() - started:.1f} s")
        time_searches({"once ready": replica}, items)
        replica.settle("items")
        cluster.compose("stop", REPLICAS[1])


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (beside, fresh)}
    if len(sys.argv) != 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    with Cluster() as running:
        measures[sys.argv[1]](running, Path(sys.argv[2]))
