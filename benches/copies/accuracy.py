"""Finds the copies and edits in a library made by `library.py`, and counts what is right."""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from changes import COPIES, EDITS
from library import HALVES, Entry, read_truth
from ours import add, release_binary, running


def print_shares(
    title: str, entries: Iterable[Entry], key: Callable[[Entry], str], is_right: Callable[[Entry], bool]
) -> None:
    counts: dict[str, Counter[bool]] = defaultdict(Counter)
    for entry in entries:
        counts[key(entry)][is_right(entry)] += 1
    for name, count in sorted(counts.items()):
        print(f"{title}\t{name}\t{count[True]} of {count.total()}\t{count[True] / count.total():.1%}")


def groups_of(answer: dict[str, Any], entries: dict[str, Entry]) -> list[list[Entry]]:
    """Each group's entries, with its `keep` first."""
    in_order = (sorted(group["ids"], key=lambda name: name != group["keep"]) for group in answer["groups"])
    return [[entries[Path(name).name] for name in names] for names in in_order]


def with_original(groups: list[list[Entry]]) -> set[Entry]:
    """The entries that are in one group with their original."""
    originals = [{entry.picture for entry in group if entry.change == "original"} for group in groups]
    return {entry for group, held in zip(groups, originals, strict=True) for entry in group if entry.picture in held}


def report_copies(groups: list[list[Entry]], entries: list[Entry]) -> None:
    mixed = [group for group in groups if len({entry.picture for entry in group}) > 1]
    print(f"groups that hold different pictures\t{len(mixed)} of {len(groups)}")
    for group in mixed:
        print("", *(entry.path for entry in group), sep="\t")
    found = with_original(groups)
    copies = [entry for entry in entries if entry.change in COPIES]
    print_shares("copies found", copies, lambda entry: entry.category, found.__contains__)
    print_shares("copies found", copies, lambda entry: entry.change, found.__contains__)
    keeps = [group[0] for group in groups]
    print_shares("keep is the original", keeps, lambda _: "all", lambda keep: keep.change in ("original", "identical"))
    print(
        "kept instead",
        json.dumps(Counter(keep.change for keep in keeps if keep.change not in ("original", "identical"))),
        sep="\t",
    )


def are_related(a: Entry, b: Entry) -> bool:
    """Whether one could be called an edit of the other."""
    return (
        a.picture == b.picture or a.family == b.family and a.kind in ("bills", "bursts", "chats", "memes", "products")
    )


def report_edits(groups: list[list[Entry]], entries: list[Entry]) -> None:
    unrelated = [(group[0], entry) for group in groups for entry in group if not are_related(group[0], entry)]
    print(f"unrelated pictures confirmed as edits\t{len(unrelated)}")
    for pair in unrelated:
        print("", *(f"{entry.path} ({entry.kind}, {entry.change})" for entry in pair), sep="\t")
    edits = [entry for entry in entries if entry.change in EDITS]
    print_shares("edits found", edits, lambda entry: entry.change, with_original(groups).__contains__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=HALVES)
    arguments = parser.parse_args()
    binary = release_binary()
    for half in arguments.halves:
        entries = [entry for entry in read_truth(arguments.library) if entry.half == half]
        by_name = {Path(entry.path).name: entry for entry in entries}
        print(f"# {half}")
        with running(binary) as (server, _):
            add(binary, server, arguments.library / half / "files")
            answer = server.call("POST", "c/duplicates", {})
            report_copies(groups_of(answer, by_name), entries)
            print(f"undecided\t{answer['undecided']}")
            add(binary, server, arguments.library / half / "edits")
            report_edits(groups_of(server.call("POST", "c/duplicates", {"match": "edited"}), by_name), entries)


if __name__ == "__main__":
    main()
