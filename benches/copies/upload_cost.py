"""Times `add` of a folder and weighs the database, beside an earlier release."""

import argparse
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

from ours import Times, add, release_binary, running, stopwatch


def measure(binary: str, folder: Path) -> tuple[Times, float]:
    """With the bytes that the database takes for each item."""
    with running(binary) as (server, data):
        with stopwatch(server) as times:
            add(binary, server, folder)
        items = server.call("GET", "c")["items"]
        server.kill()
        with closing(sqlite3.connect(data / "lookalike.db")) as database:
            (size,) = database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
    return times, size / items


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", help="the earlier release's binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    binaries = {"earlier": arguments.earlier, "this": release_binary()}
    rounds = [
        {name: measure(binary, arguments.folder) for name, binary in binaries.items()} for _ in range(arguments.rounds)
    ]
    print("release\twall s\tprocessor s\tbytes an item")
    for name in binaries:
        wall = statistics.median(each[name][0].wall for each in rounds)
        processor = statistics.median(each[name][0].processor for each in rounds)
        print(f"{name}\t{wall:.2f}\t{processor:.2f}\t{rounds[0][name][1]:.0f}")


if __name__ == "__main__":
    main()
