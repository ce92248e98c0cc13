"""Makes a library of pictures, lookalikes, copies and edits, with a `truth.json` that says which is which.

File names are random, so that no order of ids favours an original.
"""

import argparse
import io
import json
import random
from dataclasses import asdict, dataclass
from pathlib import Path

from changes import COPIES, EDITS
from families import KINDS, Kind, Picture, Studio
from PIL import Image

HALVES = ["tuning", "held-out"]
# A drawing of a hundred pixels is illegible, and a turned icon is another icon.
LEFT_OUT = {"document": {"tiny"}, "screenshot": {"tiny"}, "icon": {"tiny", "turned", "mirrored"}, "photograph": set()}


@dataclass(frozen=True)
class Entry:
    """One file. Files with the same `picture` show the same picture, and `change` says how each was made."""

    path: str
    half: str
    category: str
    kind: str
    family: str
    picture: str
    change: str


def read_truth(library: Path) -> list[Entry]:
    return [Entry(**entry) for entry in json.loads((library / "truth.json").read_text())]


def encode(picture: Picture, extension: str, quality: int = 90) -> bytes:
    file = io.BytesIO()
    if extension == "jpg" and picture.mode == "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    if extension == "gif":
        picture.save(file, "GIF", save_all=True, append_images=picture.info["later"])
    else:
        picture.save(file, Image.registered_extensions()[f".{extension}"], quality=quality, compress_level=3, method=2)
    return file.getvalue()


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: list[Entry] = []
        self.chance = random.Random(1)

    def add_family(self, kind: Kind, number: int, studio: Studio) -> None:
        name = kind.draw.__name__
        for member, picture in enumerate(kind.draw(studio)):
            family = f"{name}-{number}"
            entry = Entry("", HALVES[number % 2], kind.category, name, family, f"{family}-{member}", "original")
            if name == "photographs":
                self.add_picture(entry, studio.latest.read_bytes(), "jpg")
            elif name in ("animations", "twelve_bit_scans"):
                extension = "gif" if name == "animations" else "png"
                self.save(entry, "original", encode(picture, extension), extension)
            else:
                extension = "jpg" if kind.category == "photograph" else "png"
                self.add_picture(entry, encode(picture, extension, 92), extension)

    def add_picture(self, entry: Entry, original: bytes, extension: str) -> None:
        self.save(entry, "original", original, extension)
        picture = Image.open(io.BytesIO(original))
        ways = [way for way in COPIES if way not in LEFT_OUT[entry.category]]
        for way in self.chance.sample(ways, self.chance.choice([0, 1, 2, 3])):
            if way == "identical":
                self.save(entry, way, original, extension)
                continue
            copy = COPIES[way](picture, self.chance)
            saved_as = "png" if picture.mode == "RGBA" else "jpg"
            quality = self.chance.randint(70, 92)
            if way == "converted":
                saved_as = self.chance.choice(["png", "webp"]) if extension == "jpg" else "webp"
            elif way == "recompressed" and entry.kind != "sprites":
                saved_as = "jpg"
                quality = self.chance.choice([40, 50, 60, 70, 85])
            self.save(entry, way, encode(copy, saved_as, quality), saved_as)
        if entry.kind == "photographs":
            for way in self.chance.sample(list(EDITS), 2):
                self.save(entry, way, encode(EDITS[way](picture.convert("RGB"), self.chance), "jpg", 85), "jpg")

    def save(self, entry: Entry, change: str, file: bytes, extension: str) -> None:
        part = "edits" if change in EDITS else "files"
        path = Path(entry.half, part, f"{self.chance.getrandbits(48):012x}.{extension}")
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(file)
        self.entries.append(Entry(**asdict(entry) | {"path": str(path), "change": change}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wang, coil100 and mpeg7-shapes")
    parser.add_argument("library", type=Path, help="a new folder")
    arguments = parser.parse_args()
    photographs = sorted((arguments.data / "wang").glob("*/*.jpg"))
    random.Random(1).shuffle(photographs)
    library = Library(arguments.library)
    for kind in KINDS:
        for number in range(kind.families):
            library.add_family(kind, number, Studio(f"{kind.draw.__name__}-{number}", photographs, arguments.data))
    (arguments.library / "truth.json").write_text(json.dumps([asdict(entry) for entry in library.entries], indent=0))


if __name__ == "__main__":
    main()
