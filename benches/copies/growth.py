"""Times `duplicates` on a set and on one ten times as large, of photographs, one template and one placeholder."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from families import Studio
from library import encode
from ours import add, release_binary, running, stopwatch
from PIL import Image

SIZES = {"photographs": 4600, "bills": 5000, "placeholders": 20000}
COPY_EVERY = 50


def photographs(data: Path) -> Iterator[bytes]:
    paths = sorted((data / "caltech101").glob("*/*.jpg"), key=lambda path: path.name)
    return (path.read_bytes() for path in paths)


def bills(data: Path) -> Iterator[bytes]:
    """They differ in their number alone, and one in fifty is followed by a smaller copy."""
    studio = Studio("bills", [], data)
    form = Image.new("L", (620, 877), "white")
    for y in range(60, 700, 40):
        studio.write(form, 50, y, studio.words(5), 18)
    for number in range(10000, 100000):
        bill = form.copy()
        studio.write(bill, 380, 780, f"Bill {number}", 18)
        yield encode(bill, "png")
        if number % COPY_EVERY == 0:
            yield encode(bill.resize((496, 702)), "jpg", 85)


def placeholders(data: Path) -> Iterator[bytes]:
    """Every other one is the same file, and the rest differ from it in a comment."""
    placeholder = Image.new("RGB", (300, 300), "#e0e0e0")
    Studio("placeholders", [], data).write(placeholder, 60, 135, "No picture yet", 24, "#808080")
    file = encode(placeholder, "jpg")
    for number in range(10**6):
        yield file if number % 2 else file[:2] + b"\xff\xfe\x00\x08" + b"%06d" % number + file[2:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds caltech101")
    parser.add_argument("--sets", nargs="+", choices=SIZES, default=list(SIZES))
    arguments = parser.parse_args()
    binary = release_binary()
    print("set\tfiles\tgroups\tprocessor s\tratio")
    for files_of in [each for each in (photographs, bills, placeholders) if each.__name__ in arguments.sets]:
        name = files_of.__name__
        files = files_of(arguments.data)
        seconds = []
        with running(binary) as (server, _):
            for numbers in [range(SIZES[name] // 10), range(SIZES[name] // 10, SIZES[name])]:
                with tempfile.TemporaryDirectory() as folder:
                    for number, file in zip(numbers, files, strict=False):
                        extension = "png" if file.startswith(b"\x89PNG") else "jpg"
                        Path(folder, f"{number}.{extension}").write_bytes(file)
                    add(binary, server, Path(folder))
                server.settle("c")
                with stopwatch(server) as times:
                    groups = server.call("POST", "c/duplicates", {})["groups"]
                seconds.append(times.processor)
                print(
                    f"{name}\t{numbers.stop}\t{len(groups)}\t{seconds[-1]:.2f}\t{seconds[-1] / seconds[0]:.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
