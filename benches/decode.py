"""Time and peak memory of decoding one photo in every format, beside Pillow. One thread each.

Needs pillow, pillow-heif and pillow-jxl-plugin, and the program that `cargo bench --no-run --bench decode` names.
"""

import argparse
import subprocess
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import pillow_heif
import pillow_jxl.JpegXLImagePlugin
from PIL import AvifImagePlugin, Image

SIDE = 192
ENCODINGS: dict[str, dict[str, Any]] = {
    "baseline.jpg": {"quality": 90},
    "progressive.jpg": {"quality": 90, "progressive": True, "subsampling": 0},
    "rgb.png": {"compress_level": 1},
    "lossy.webp": {"quality": 80, "method": 0},
    "lossless.webp": {"lossless": True, "quality": 0, "method": 0},
    "palette.gif": {},
    "lzw.tiff": {"compression": "tiff_lzw"},
    "rgb.bmp": {},
    "tiled.heic": {"quality": 50, "tile_size": 512, "enc_params": {"preset": "ultrafast"}},
    "whole.avif": {"quality": 70, "speed": 10},
    "lossy.jxl": {"quality": 85, "effort": 3, "lossless_jpeg": False},
    "lossless.jxl": {"lossless": True, "effort": 1, "lossless_jpeg": False},
}

pillow_heif.register_heif_opener(decode_threads=1)
AvifImagePlugin.DEFAULT_MAX_THREADS = 1
pillow_jxl.JpegXLImagePlugin.DECODE_THREADS = 0
Image.MAX_IMAGE_PIXELS = None


def save(photo: Path, megapixels: float | None, paths: list[Path]) -> None:
    image = Image.open(photo).convert("RGB")
    if megapixels:
        scale = (megapixels * 1e6 / (image.width * image.height)) ** 0.5
        image = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.BILINEAR)
    image.info.clear()
    for path in paths:
        image.save(path, **ENCODINGS[path.name])


def reduce_with_pillow(path: Path) -> None:
    """Pillow's quickest way to a small picture, which includes JPEG's scaled decoding."""
    with Image.open(path) as image:
        image.draft(None, (SIDE, SIDE))
        image.thumbnail((SIDE, SIDE), Image.Resampling.BOX, reducing_gap=1.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("photo", type=Path)
    parser.add_argument("folder", type=Path, help="where the encoded files are kept between runs")
    parser.add_argument("--megapixels", type=float, help="resize the photo first")
    parser.add_argument("--only", nargs="+", choices=ENCODINGS, default=list(ENCODINGS))
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = [arguments.folder / name for name in arguments.only]
    if missing := [path for path in paths if not path.exists()]:
        save(arguments.photo, arguments.megapixels, missing)

    print("| File | MB | ms | Peak MiB | Pillow ms | Pillow ÷ lookalike |\n" + "| --- " * 6 + "|")
    for path in paths:
        output = subprocess.check_output([arguments.program, str(SIDE), path], text=True)
        ours, _, peak = map(float, output.splitlines()[1].split("\t")[1:])
        theirs = 1e3 * min(timeit.repeat(partial(reduce_with_pillow, path), number=1, repeat=2))
        size = path.stat().st_size / 1e6
        print(
            f"| {path.name} | {size:.1f} | {ours:.0f} | {peak:.0f} | {theirs:.0f} | {theirs / ours:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
