"""Draws a scene, and saves it beside this script in the formats that the tests cannot write themselves."""

from pathlib import Path

import pillow_heif
import pillow_jxl  # noqa: F401 (registers the format)
from PIL import Image, ImageDraw, ImageOps

pillow_heif.register_heif_opener()


def main(folder: Path) -> None:
    size = (160, 96)
    across = Image.linear_gradient("L").rotate(90)
    planes = [across, Image.linear_gradient("L"), Image.effect_mandelbrot(size, (-2, -1, 1, 1), 40)]
    scene = Image.merge("RGB", [plane.resize(size) for plane in planes])
    ImageDraw.Draw(scene).ellipse((10, 14, 70, 52), fill=(230, 40, 30))
    cut_out = Image.merge("RGBA", (*scene.split(), Image.radial_gradient("L").resize(size)))
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2021:07:09 18:05:59"

    for kind in ["heic", "avif", "jxl"]:
        # The JPEG XL plugin leaves out the offset that must start its EXIF box.
        data = bytes(4) + exif.tobytes().removeprefix(b"Exif\0\0") if kind == "jxl" else exif.tobytes()
        scene.copy().save(folder / f"scene.{kind}", quality=70, exif=data)
        cut_out.copy().save(folder / f"alpha.{kind}", quality=50)
    scene.copy().save(folder / "grid.heic", quality=50, tile_size=64)
    blank = Image.new("RGB", size, "white")
    blank.save(folder / "animated.avif", save_all=True, append_images=[scene, ImageOps.flip(scene)])


if __name__ == "__main__":
    main(Path(__file__).parent)
