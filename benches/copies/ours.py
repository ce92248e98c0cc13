"""Runs lookalike from files to groups, as a user would."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from server import ROOT, Server, release_binary

__all__ = ["Server", "Times", "add", "release_binary", "running", "stopwatch"]


@contextmanager
def running(binary: str) -> Iterator[tuple[Server, Path]]:
    """A new server and its folder, which is not the system's temporary one, as that may be in memory."""
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as data, Server(binary, Path(data)) as server:
        yield server, Path(data)


def add(binary: str, server: Server, folder: Path) -> None:
    """Stores a folder in the collection `c`."""
    subprocess.run([binary, "add", "c", folder, "--json", "--url", server.address], check=True, capture_output=True)


class Times:
    """In seconds. The processor's time is that of the server and of every program that has ended."""

    wall = 0.0
    processor = 0.0


@contextmanager
def stopwatch(server: Server | None = None) -> Iterator[Times]:
    def processor() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime + (server.cpu_seconds() if server else 0)

    times = Times()
    started = time.perf_counter()
    used = processor()
    yield times
    times.wall = time.perf_counter() - started
    times.processor = processor() - used
