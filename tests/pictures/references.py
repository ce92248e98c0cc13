"""Usage: references.py FORMATS OUT

Saves one photo in many encodings to OUT/made. For those, and for each file under FORMATS that Pillow opens, writes
what it should look like to OUT/references.
"""

import io
import sys
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401 (registers the format)
import tifffile
from PIL import Image, ImageCms, ImageOps

pillow_heif.register_heif_opener()


def as_shown(path: Path) -> Image.Image:
    with Image.open(path) as stored:
        icc = stored.info.get("icc_profile")
        image = ImageOps.exif_transpose(stored)
    if image.mode == "I;16":
        levels, clear = np.asarray(image), image.info.get("transparency", -1)
        image = Image.fromarray(np.dstack([levels >> 8, (levels != clear) * 255]).astype(np.uint8))
    if image.mode == "P":
        image = image.convert("RGBA")
    alpha = image.convert("RGBA").getchannel("A")
    if icc:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        mode = {"GRAY": "L", "CMYK": "CMYK"}.get(profile.profile.xcolor_space.strip(), "RGB")
        converted = ImageCms.profileToProfile(
            image.convert(mode), profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
        assert converted is not None
        image = converted
    return Image.merge("RGBA", (*image.convert("RGB").split(), alpha))


def make(formats: Path, made: Path) -> dict[str, Image.Image]:
    """Writes the files, and returns what each must look like."""
    photo = Image.open(formats / "jpeg/tower.jpg").resize((320, 224))
    photo.info.clear()
    cut_out = Image.merge("RGBA", (*photo.split(), Image.radial_gradient("L").resize(photo.size)))
    swapping_icc = Image.open(formats / "icc/rgb-to-gbr-test.png").info["icc_profile"]
    press_icc = Image.open(formats / "jpeg/ycck.jpg").info["icc_profile"]
    turned = Image.Exif()
    turned[0x0112] = 7
    expected = {}

    def save(name: str, image: Image.Image, **options: Any) -> None:
        image.copy().save(made / name, **options)
        expected[name] = as_shown(made / name)

    for kind in ["png", "webp", "tiff", "heic", "avif", "jxl"]:
        save(f"plain.{kind}", photo)
        save(f"grey.{kind}", photo.convert("L"))
        save(f"alpha.{kind}", cut_out)
        if kind != "jxl":  # Its own header holds the orientation, and overrides EXIF.
            save(f"turned.{kind}", photo, exif=turned.tobytes())
        save(f"profile.{kind}", photo, icc_profile=swapping_icc)
    for kind in ["png", "webp", "gif", "avif"]:
        blank = Image.new("RGB", photo.size, "white")
        blank.save(made / f"animated.{kind}", save_all=True, append_images=[photo, ImageOps.flip(photo)], quality=90)
        expected[f"animated.{kind}"] = photo.quantize().convert("RGB") if kind == "gif" else photo
    for subsampling in [0, 1, 2]:
        save(f"progressive{subsampling}.jpg", photo.resize((1003, 771)), progressive=True, subsampling=subsampling)
    save("progressive-grey.jpg", photo.resize((1003, 771)).convert("L"), progressive=True, restart_marker_rows=1)
    save("lossless.jxl", cut_out, lossless=True)
    save("banded.jxl", photo.resize((3400, 2600)), quality=80, effort=1)
    save("odd.heic", photo.resize((301, 203)))
    save("grid.heic", photo.resize((700, 500)), tile_size=256)
    for chroma in [422, 444]:
        save(f"{chroma}.heic", photo, chroma=chroma)
    for subsampling_name in ["4:0:0", "4:2:2", "4:4:4"]:
        save(f"{subsampling_name.replace(':', '')}.avif", photo.resize((301, 203)), subsampling=subsampling_name)
    save("limited.avif", cut_out, range="limited")
    save("premultiplied.avif", cut_out, alpha_premultiplied=True)
    for compression in ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"]:
        save(f"{compression}.tiff", photo, compression=compression)
    for mode in ["1", "P", "LA", "CMYK"]:
        save(f"mode-{mode}.tiff", cut_out.convert(mode) if mode == "LA" else photo.convert(mode))
    save("press.tiff", photo.convert("CMYK"), icc_profile=press_icc)

    pixels = np.asarray(photo)
    deep = pixels.astype(np.uint16) * 257
    pillow_heif.from_bytes("RGB;16", photo.size, deep.tobytes()).save(made / "10-bit.heic", quality=90)
    frames = np.stack([np.full_like(pixels, 255), pixels, pixels[::-1]])
    (made / "animated.jxl").write_bytes(imagecodecs.jpegxl_encode(frames, lossless=True, effort=1))
    tifffile.imwrite(made / "tiled.tiff", deep, tile=(96, 96), bigtiff=True, byteorder=">")
    tifffile.imwrite(
        made / "planar.tiff", np.moveaxis(pixels, 2, 0), photometric="rgb", planarconfig="separate", rowsperstrip=50
    )
    tifffile.imwrite(made / "ycbcr.tiff", pixels, compression="jpeg", compressionargs={"level": 95})
    # The same photo as a high-dynamic-range one, with its white at 203 nits.
    light = np.where(pixels > 10, ((pixels / 255 + 0.055) / 1.055) ** 2.4, pixels / 255 / 12.92) * 203 / 10_000
    signal = ((0.8359375 + 18.8515625 * light**0.1593018) / (1 + 18.6875 * light**0.1593018)) ** 78.84375
    hdr = pillow_heif.from_bytes("RGB;16", photo.size, (signal * 65535).astype(np.uint16).tobytes())
    hdr.save(made / "pq.heic", quality=95, color_primaries=1, transfer_characteristics=16, matrix_coefficients=1)
    return expected | dict.fromkeys(
        ["10-bit.heic", "pq.heic", "animated.jxl", "tiled.tiff", "planar.tiff", "ycbcr.tiff"], photo
    )


def main(formats: Path, out: Path) -> None:
    for folder in ["made", "references"]:
        (out / folder).mkdir()
    expected = make(formats, out / "made")
    for path in sorted(formats.glob("*/*.*")):
        if path.name == "testimgari.jpg":  # Arithmetic coding is refused.
            continue
        try:
            expected[path.name] = as_shown(path)
        except (OSError, RuntimeError) as error:
            print(f"Pillow cannot read {path.name}: {error}")
    for name, image in expected.items():
        image.info.clear()
        image.save(out / "references" / f"{name}.png", compress_level=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
