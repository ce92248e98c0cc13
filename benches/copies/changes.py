"""The ways in which people copy and edit pictures."""

import random
from collections.abc import Callable

from families import Picture, font
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

Change = Callable[[Picture, random.Random], Picture]
FILTERS = [Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX]
TURNS = [Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270]
SPRITE_SIDE = 16


def scaled(picture: Picture, factor: float, chance: random.Random) -> Picture:
    if picture.width == SPRITE_SIDE:
        return picture.resize((8 * SPRITE_SIDE, 8 * SPRITE_SIDE), Image.Resampling.NEAREST)
    return picture.resize((round(picture.width * factor), round(picture.height * factor)), chance.choice(FILTERS))


def with_margins(picture: Picture, chance: random.Random) -> Picture:
    color = "#00000000" if picture.mode == "RGBA" else chance.choice(["white", "black"])
    if picture.width != picture.height and chance.random() < 0.5:
        return ImageOps.pad(picture, (max(picture.size), max(picture.size)), color=color)
    return ImageOps.expand(picture, round(picture.width * chance.uniform(0.04, 0.2)), color)


def cropped(picture: Picture, chance: random.Random) -> Picture:
    kept = chance.uniform(0.5, 0.9)
    across = chance.uniform(kept, 1)
    width = round(picture.width * across)
    height = round(picture.height * kept / across)
    left = chance.randint(0, picture.width - width)
    top = chance.randint(0, picture.height - height)
    return picture.crop((left, top, left + width, top + height))


def tinted(picture: Picture, chance: random.Random) -> Picture:
    warmth = chance.choice([-1, 1]) * chance.uniform(0.08, 0.2)
    return picture.convert("RGB", (1 + warmth, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1 - warmth, 0))


def captioned(picture: Picture, chance: random.Random) -> Picture:
    copy = picture.copy()
    lettering = font("DejaVuSans-Bold", picture.width // 13)
    for height in chance.sample([0.1, 0.9], chance.randint(1, 2)):
        place = (picture.width / 2, picture.height * height)
        ImageDraw.Draw(copy).text(
            place, "WHEN YOU SEE IT", "white", lettering, "mm", stroke_width=2, stroke_fill="black"
        )
    return copy


def banded(picture: Picture, chance: random.Random) -> Picture:
    band = round(picture.height * chance.uniform(0.12, 0.25))
    copy = ImageOps.expand(picture, (0, band, 0, 0), "white")
    ImageDraw.Draw(copy).text((8, band / 2), "Me, every Monday", "black", font("DejaVuSans", picture.width // 14), "lm")
    return copy


def watermarked(picture: Picture, chance: random.Random) -> Picture:
    layer = Image.new("RGBA", picture.size)
    place, size = chance.choice([((0.5, 0.5), 8), ((0.78, 0.92), 22)])
    ImageDraw.Draw(layer).text(
        (picture.width * place[0], picture.height * place[1]),
        "© stockpile",
        (255, 255, 255, 140),
        font("DejaVuSans-Bold", picture.width // size),
        "mm",
        stroke_width=1,
        stroke_fill=(0, 0, 0, 110),
    )
    return Image.alpha_composite(picture.convert("RGBA"), layer).convert("RGB")


def toned(picture: Picture, chance: random.Random) -> Picture:
    enhancer = chance.choice([ImageEnhance.Brightness, ImageEnhance.Contrast])
    return enhancer(picture).enhance(chance.choice([0.7, 0.85, 1.15, 1.35]))


def stretched(picture: Picture, chance: random.Random) -> Picture:
    return picture.resize((round(picture.width * chance.choice([0.7, 0.85, 1.2, 1.5])), picture.height))


# The way in which a copy is saved follows from its name: see `library.py`.
COPIES: dict[str, Change] = {
    "identical": lambda picture, _: picture,
    "recompressed": lambda picture, _: picture,
    "converted": lambda picture, _: picture,
    "smaller": lambda picture, chance: scaled(picture, chance.uniform(0.6, 0.9), chance),
    "half": lambda picture, chance: scaled(picture, 0.5, chance),
    "tiny": lambda picture, chance: scaled(picture, 100 / max(picture.size), chance),
    "enlarged": lambda picture, chance: scaled(picture, chance.choice([1.5, 2]), chance),
    "turned": lambda picture, chance: picture.transpose(chance.choice(TURNS)),
    "mirrored": lambda picture, _: ImageOps.mirror(picture),
    "margins": with_margins,
}

EDITS: dict[str, Change] = {
    "tone": toned,
    "enhanced": lambda picture, _: ImageEnhance.Color(ImageOps.autocontrast(picture, 2)).enhance(1.3),
    "colour": tinted,
    "grey": lambda picture, _: picture.convert("L"),
    "blur": lambda picture, chance: picture.filter(ImageFilter.GaussianBlur(picture.width / chance.uniform(100, 200))),
    "stretch": stretched,
    "crop": cropped,
    "caption": captioned,
    "caption band": banded,
    "watermark": watermarked,
}
