"""Judges the answers to queries."""

from dataclasses import dataclass
from typing import Any

from queries import Box, Source, is_photograph
from repeats import are_one_photograph

LEAST_OVERLAP = 0.8


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def repeats(id: str, source: Source) -> bool:
    return is_photograph(id) and are_one_photograph(source.id, id)


def is_view_of(id: str, source: Source) -> bool:
    """Whether it is the same COIL object, at any angle."""
    return id.startswith("coil100/") and id.split("/")[1] == source.id.split("/")[1]


@dataclass
class Share:
    count: int = 0
    total: int = 0

    def add(self, holds: bool) -> None:
        self.count += holds
        self.total += 1

    def __str__(self) -> str:
        return f"{100 * self.count / self.total:.1f}%" if self.total else "-"


def comes_first(source: Source, sources: list[Source], ids: list[str], *, or_repeat: bool = False) -> bool:
    """In a collage, the hits for its other pictures may come before it."""
    others = [other for other in sources if other is not source]
    for id in ids:
        if id == source.id or (or_repeat and repeats(id, source)):
            return True
        if not any(id == other.id or is_view_of(id, other) or repeats(id, other) for other in others):
            return False
    return False


def has_right_region(source: Source, hit: Any) -> bool:
    region = hit["region"]
    return min(overlap(region["query"], source.query), overlap(region["item"], source.item)) >= LEAST_OVERLAP


def has_false_hit(sources: list[Source], ids: list[str]) -> bool:
    return any(not any(repeats(id, source) for source in sources) for id in ids)
