"""Goes from the files of a library to pairs of copies, with lookalike and with each of `peers.py`.

Needs czkawka_cli on the PATH, pdqhash and imagededup. A peer's time includes starting Python.
"""

import argparse
import json
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import peers
from changes import COPIES
from library import HALVES, Entry, read_truth
from ours import Times, add, release_binary, running, stopwatch


def run_lookalike(binary: str, folder: Path) -> tuple[peers.Pairs, Times]:
    with running(binary) as (server, _), stopwatch(server) as times:
        add(binary, server, folder)
        groups = server.call("POST", "c/duplicates", {})["groups"]
    return [pair for group in groups for pair in combinations(group["ids"], 2)], times


def run_peer(name: str, folder: Path) -> tuple[peers.Pairs, Times]:
    with stopwatch() as times:
        if name == "czkawka":
            pairs = peers.czkawka(folder)
        else:
            pairs = json.loads(subprocess.check_output([sys.executable, peers.__file__, name, folder]))
    return pairs, times


def print_row(name: str, pairs: peers.Pairs, times: Times, entries: dict[str, Entry]) -> None:
    """A copy is missed unless it is paired with its original."""
    both = [(entries[Path(a).name], entries[Path(b).name]) for a, b in pairs]
    false = sum(a.picture != b.picture for a, b in both)
    right = [pair for pair in both if pair[0].picture == pair[1].picture]
    found = {entry for pair in right if "original" in (pair[0].change, pair[1].change) for entry in pair}
    missed = sum(entry.change in COPIES and entry not in found for entry in entries.values())
    print(f"{name}\t{false}\t{missed}\t{times.wall:.2f}\t{times.processor:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--peers", nargs="+", choices=peers.NAMES, default=peers.NAMES)
    arguments = parser.parse_args()
    folder = arguments.library / arguments.half / "files"
    entries = {Path(entry.path).name: entry for entry in read_truth(arguments.library) if entry.half == arguments.half}
    print("program\tfalse pairs\tmissed copies\twall s\tprocessor s")
    print_row("lookalike", *run_lookalike(release_binary(), folder), entries)
    for name in arguments.peers:
        print_row(name, *run_peer(name, folder), entries)


if __name__ == "__main__":
    main()
