"""Alters pictures in many ways and searches for their originals, with lookalike and with imagehash.phash.

Needs pillow, numpy and imagehash.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps
from runner import bench, files

Picture = Image.Image
CAPTION = "WHEN YOU SEE IT"


def cut(picture: Picture, left: float, top: float, right: float, bottom: float) -> Picture:
    width, height = picture.size
    return picture.crop((width * left, height * top, width * (1 - right), height * (1 - bottom)))


def lettered(picture: Picture) -> Picture:
    copy = picture.copy()
    font = ImageFont.load_default(picture.height // 10)
    place = (picture.width // 2, picture.height - 10)
    ImageDraw.Draw(copy).text(place, CAPTION, "white", font, "mb", stroke_width=2, stroke_fill="black")
    return copy


def banded(picture: Picture) -> Picture:
    copy = picture.copy()
    draw, top = ImageDraw.Draw(copy), picture.height * 7 // 8
    draw.rectangle((0, top, picture.width, picture.height), "black")
    draw.text((10, (top + picture.height) // 2), CAPTION, "white", ImageFont.load_default(picture.height // 14), "lm")
    return copy


def squared(picture: Picture, color: str) -> Picture:
    return ImageOps.pad(picture, (max(picture.size), max(picture.size)), color=color)


# The first word of a name tells the Rust half how to search and how to count.
ALTERATIONS: dict[str, Callable[[Picture], Picture]] = {
    "same, JPEG quality 30": lambda p: p,
    "same, half size": lambda p: p.resize((p.width // 2, p.height // 2)),
    "same, black bars": lambda p: squared(p, "black"),
    "same, white bars": lambda p: squared(p, "white"),
    "edited, 10% cut from left and top": lambda p: cut(p, 0.1, 0.1, 0, 0),
    "edited, 10% cut from left and right": lambda p: cut(p, 0.1, 0, 0.1, 0),
    "edited, 10% brighter": lambda p: ImageEnhance.Brightness(p).enhance(1.1),
    "edited, caption on the picture": lettered,
    "edited, caption on a band": banded,
    "edited, 5 degree turn": lambda p: p.rotate(5, Image.Resampling.BILINEAR),
    "other, 10% cut from top and bottom": lambda p: cut(p, 0, 0.1, 0, 0.1),
    "other, caption on an added band": lambda p: banded(ImageOps.expand(p, (0, 0, 0, p.height // 7))),
    "other, quarter size": lambda p: p.resize((p.width // 4, p.height // 4)),
    "other, blue frame": lambda p: ImageOps.expand(p, 30, "royalblue"),
    "oriented, mirrored": ImageOps.mirror,
    "oriented, quarter turn": lambda p: p.transpose(Image.Transpose.ROTATE_90),
    "grey": lambda p: p.convert("L"),
}


def write_copies(originals: list[Path], copies: Path) -> None:
    for number, path in enumerate(originals):
        picture = Image.open(path).convert("RGB")
        for kind, alter in ALTERATIONS.items():
            (copies / kind).mkdir(exist_ok=True)
            alter(picture).save(copies / kind / f"{number:07}.jpg", quality=30 if "quality 30" in kind else 90)


def hashes(paths: list[Path]) -> np.ndarray:
    return np.array([int(str(imagehash.phash(Image.open(path))), 16) for path in paths], np.uint64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("originals", type=Path, help="folder of the pictures to alter")
    parser.add_argument("others", type=Path, nargs="*", help="folders of more pictures to search among")
    arguments = parser.parse_args()
    folders = [arguments.originals, *arguments.others]
    with tempfile.TemporaryDirectory() as temporary:
        copies = Path(temporary)
        write_copies(files(arguments.originals), copies)
        print(bench("copies", copies, *folders))
        stored = hashes([path for folder in folders for path in files(folder)])
        print("kind\tphash first %, winning all ties")
        for kind in sorted(ALTERATIONS):
            distances = np.bitwise_count(hashes(files(copies / kind))[:, None] ^ stored)
            print(f"{kind}\t{100 * np.mean(distances.diagonal() == distances.min(axis=1)):.1f}")


if __name__ == "__main__":
    main()
