"""Makes the pictures that hold, or are, a part of a photograph, and says where that part is."""

import io
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

DATA = Path(__file__).resolve().parents[3] / "shared/data"
FONTS = ["DejaVuSans.ttf", "LiberationSans-Regular.ttf", "LiberationSerif-Regular.ttf"]
BOLD = "DejaVuSans-Bold.ttf"

# Left, top, right and bottom, as fractions.
Box = tuple[float, float, float, float]
WHOLE: Box = (0, 0, 1, 1)


@dataclass
class Source:
    """A photograph that a query shows, and the part that the two share."""

    id: str
    query: Box = WHOLE
    item: Box = WHOLE


@dataclass
class Query:
    picture: Image.Image
    sources: list[Source]

    def file(self) -> bytes:
        return jpeg(self.picture)


def jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80)
    return file.getvalue()


def photograph(id: str) -> Image.Image:
    return Image.open(DATA / id).convert("RGB")


@cache
def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(name, size)


@cache
def vocabulary() -> list[str]:
    words = next((DATA / "words").iterdir()).read_text().split()
    return [word for word in words if len(word) < 9]


def words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(vocabulary(), k=count))


def fractions(box: tuple[float, float, float, float], size: tuple[int, int]) -> Box:
    return (box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1])


def crop(id: str, rng: random.Random, area: float) -> Query:
    """Anywhere in the picture, whatever is there."""
    picture = photograph(id)
    width, height = (round(length * area**0.5) for length in picture.size)
    left = rng.randint(0, picture.width - width)
    top = rng.randint(0, picture.height - height)
    box = (left, top, left + width, top + height)
    return Query(picture.crop(box), [Source(id, item=fractions(box, picture.size))])


def write(page: Image.Image, rng: random.Random, box: tuple[int, int, int, int], size: int, ink: str) -> None:
    """Fills a box with lines of words."""
    left, top, right, bottom = box
    face = font(rng.choice(FONTS), size)
    for y in range(top, bottom - size, size * 3 // 2):
        line = words(rng, max(1, (right - left) // (4 * size) - rng.randrange(2)))
        ImageDraw.Draw(page).text((left, y), line, ink, face)


def page_of_text(rng: random.Random) -> Image.Image:
    page = Image.new("RGB", (850, 1100), "white")
    write(page, rng, (70, 80, 780, 1020), rng.choice([14, 18, 24]), "black")
    return page


def screenshot(id: str, rng: random.Random) -> Query:
    """Screenshots of one device all have the same bar and menu, and some differ only in the photograph."""
    if rng.random() < 0.3:
        rng = random.Random(rng.randrange(4))
    is_phone = rng.random() < 0.5
    size = (750, 1334) if is_phone else (1440, 900)
    letter = 26 if is_phone else 16
    paper, ink = rng.choice([("white", "#111"), ("#f3f3f3", "#333"), ("#15202b", "#eee")])
    page = Image.new("RGB", size, paper)
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, size[0], 70), "#3b5998")
    draw.text((20, 18), "9:41   Home   News   Photos   Search", "white", font(BOLD, 28))

    room = rng.randint(500, 710) if is_phone else rng.randint(280, 640)
    picture = ImageOps.contain(photograph(id), (room, room))
    margin = 20 if is_phone else 260
    left = (size[0] - picture.width) // 2 if is_phone else margin
    top = rng.randint(140, size[1] - picture.height - 100)
    box = (left, top, left + picture.width, top + picture.height)
    write(page, rng, (margin, 90, size[0] - 20, top - 10), letter, ink)
    write(page, rng, (margin, box[3] + 15, size[0] - 20, size[1] - 20), letter, ink)
    if not is_phone:
        write(page, random.Random(0), (20, 90, 220, 700), letter, ink)
        write(page, rng, (box[2] + 25, top, size[0] - 20, box[3]), letter, ink)
    page.paste(picture, box[:2])
    return Query(page, [Source(id, query=fractions(box, size))])


def collage(ids: list[str], rng: random.Random) -> Query:
    """Each picture is fitted within its tile, stretched to it, or cropped to fill it."""
    tile = rng.choice([(256, 256), (320, 240), (400, 300)])
    gap = rng.choice([0, 8])
    size = (2 * tile[0] + gap, 2 * tile[1] + gap)
    fits: list[Callable[..., Image.Image]] = [ImageOps.contain, ImageOps.fit, Image.Image.resize]
    fit = rng.choice(fits)
    sheet = Image.new("RGB", size, "white")
    sources = []
    for place, id in enumerate(ids):
        original = photograph(id)
        picture = fit(original, tile)
        left = place % 2 * (tile[0] + gap)
        top = place // 2 * (tile[1] + gap)
        sheet.paste(picture, (left, top))
        source = Source(id, query=fractions((left, top, left + picture.width, top + picture.height), size))
        if fit is ImageOps.fit:
            widening = tile[0] / tile[1] * original.height / original.width
            across = (1 - min(1, widening)) / 2
            down = (1 - min(1, 1 / widening)) / 2
            source.item = (across, down, 1 - across, 1 - down)
        sources.append(source)
    return Query(sheet, sources)


def meme(id: str, rng: random.Random) -> Query:
    side = rng.choice([300, 500, 700])
    picture = ImageOps.contain(photograph(id), (side, side))
    size = picture.height // rng.randint(7, 10)
    draw = ImageDraw.Draw(picture)
    for y, anchor in [(0.03, "mt"), (0.97, "mb")]:
        place = (picture.width / 2, picture.height * y)
        caption = words(rng, 2).upper()
        draw.text(place, caption, "white", font(BOLD, size), anchor, stroke_width=size // 12, stroke_fill="black")
    return Query(picture, [Source(id)])


def turn(id: str, rng: random.Random) -> Query:
    fill = rng.choice(["white", "black"])
    picture = photograph(id).rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC, expand=True, fillcolor=fill)
    return Query(picture, [Source(id)])


def mirrored_half(id: str, rng: random.Random) -> Query:
    half = crop(id, rng, 0.5)
    gains = [rng.uniform(0.75, 1.25) for _ in range(3)]
    gamma = rng.uniform(0.7, 1.4)
    curves = [min(255, round(255 * gain * (level / 255) ** gamma)) for gain in gains for level in range(256)]
    picture = ImageEnhance.Color(ImageOps.mirror(half.picture)).enhance(rng.uniform(0, 1.6))
    return Query(picture.point(curves), half.sources)


def askew(id: str, rng: random.Random) -> Query:
    """A print on a cluttered table: in perspective, unevenly lit, soft and noisy."""
    picture = ImageOps.contain(photograph(id), (520, 520))
    size = (picture.width * 3 // 2, picture.height * 3 // 2)
    noise = np.random.default_rng(rng.getrandbits(32))
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    seen = (corners + 0.25 + noise.uniform(-0.14, 0.14, (4, 2))) * picture.size
    view = cv2.getPerspectiveTransform((corners * picture.size).astype(np.float32), seen.astype(np.float32))
    table = cv2.resize(noise.integers(70, 150, (24, 24, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    cv2.warpPerspective(np.asarray(picture), view, size, table, borderMode=cv2.BORDER_TRANSPARENT)
    light = np.linspace(rng.uniform(0.6, 1.1), rng.uniform(0.6, 1.1), size[0], dtype=np.float32)[:, None]
    lit = table * light + 5 * noise.standard_normal((size[1], size[0], 1), np.float32)
    shot = Image.fromarray(lit.clip(0, 255).astype(np.uint8)).filter(ImageFilter.GaussianBlur(1))
    left, top = seen.min(axis=0).tolist()
    right, bottom = seen.max(axis=0).tolist()
    return Query(shot, [Source(id, query=fractions((left, top, right, bottom), size))])


def watermark(id: str, rng: random.Random) -> Query:
    picture = photograph(id)
    side = max(picture.size)
    size = side // rng.randint(10, 16)
    mask = Image.new("L", (2 * side, 2 * side))
    opacity = rng.randint(80, 140)
    for y in range(0, 2 * side, size * 5 // 2):
        ImageDraw.Draw(mask).text((-y, y), "© sample   " * 12, opacity, font(BOLD, size))
    mask = mask.rotate(rng.choice([0, 30]), Image.Resampling.BILINEAR)
    picture.paste(
        "white", mask=mask.crop((side // 2, side // 2, side // 2 + picture.width, side // 2 + picture.height))
    )
    return Query(picture, [Source(id)])


# Each makes a query from photographs that it draws from a list.
KINDS: dict[str, Callable[[list[str], random.Random], Query]] = {
    "quarter": lambda ids, rng: crop(rng.choice(ids), rng, 0.25),
    "tenth": lambda ids, rng: crop(rng.choice(ids), rng, 0.1),
    "screenshot": lambda ids, rng: screenshot(rng.choice(ids), rng),
    "collage": lambda ids, rng: collage(rng.sample(ids, 4), rng),
    "meme": lambda ids, rng: meme(rng.choice(ids), rng),
    "turn": lambda ids, rng: turn(rng.choice(ids), rng),
    "mirrored": lambda ids, rng: mirrored_half(rng.choice(ids), rng),
    "askew": lambda ids, rng: askew(rng.choice(ids), rng),
    "watermark": lambda ids, rng: watermark(rng.choice(ids), rng),
}


@dataclass
class Photographs:
    stored: list[str]
    # Never stored. A COIL object is left out with all its views, and a Caltech face with both its crops.
    absent: list[str]

    @staticmethod
    def of(*sets: str) -> "Photographs":
        photographs = Photographs([], [])
        for path in sorted(path for name in sets for path in (DATA / name).glob("*/*.jpg")):
            name = path.parent.name if path.parent.parent.name == "coil100" else path.stem
            number = int("".join(filter(str.isdigit, name)))
            share = photographs.absent if number // 2 % 10 == 3 else photographs.stored
            share.append(str(path.relative_to(DATA)))
        return photographs


def is_photograph(id: str) -> bool:
    return not id.startswith("made/")


def lettered_pictures(ids: list[str], rng: random.Random) -> dict[str, bytes]:
    """A screenshot of each photograph and as many pages of text, to be stored among the rest."""
    pages = {f"made/page-{number}": jpeg(page_of_text(rng)) for number in range(len(ids))}
    return pages | {f"made/screenshot-{number}": screenshot(id, rng).file() for number, id in enumerate(ids)}
