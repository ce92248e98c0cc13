"""Families of lookalikes: different pictures that share a template, a photograph or a subject."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Picture = Image.Image
Color = tuple[int, int, int]
FONTS = ["DejaVuSans", "LiberationSerif-Regular", "LiberationSans-Regular", "DejaVuSansMono", "DejaVuSerif"]
MEMBERS = 8


@cache
def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{name}.ttf", size)


class Studio:
    """Draws the members of one family."""

    def __init__(self, seed: str, photographs: list[Path], data: Path) -> None:
        self.random = random.Random(seed)
        self.photographs = photographs
        self.data = data
        self.face = self.random.choice(FONTS)

    def words(self, count: int) -> str:
        letters = "eeettaaooiinnsshrdlcumwfgypb"
        return " ".join("".join(self.random.choices(letters, k=self.random.randint(2, 8))) for _ in range(count))

    def color(self, low: int = 0, high: int = 255) -> Color:
        return (self.random.randint(low, high), self.random.randint(low, high), self.random.randint(low, high))

    def photograph(self) -> Picture:
        """No photograph is handed out twice."""
        self.latest = self.photographs.pop()
        return Image.open(self.latest).convert("RGB")

    def write(self, picture: Picture, x: float, y: float, text: str, size: int, fill: Color | str = "black") -> None:
        ImageDraw.Draw(picture).text((x, y), text, fill, font(self.face, size))


def photographs(studio: Studio) -> Iterator[Picture]:
    for _ in range(MEMBERS):
        yield studio.photograph()


def pages(studio: Studio) -> Iterator[Picture]:
    width = studio.random.choice([827, 1000, 1240])
    size = width // studio.random.randint(48, 62)
    for _ in range(MEMBERS):
        page = Image.new("L", (width, round(width * 1.414)), "white")
        for y in range(width // 9, page.height - width // 8, size * 3 // 2):
            if studio.random.random() > 0.12:
                studio.write(page, width // 9, y, studio.words(20)[: width * 5 // 4 // size], size)
        yield page


def bills(studio: Studio) -> Iterator[Picture]:
    """Members differ in the month and the amount, or in one digit of the amount alone."""
    width = studio.random.choice([1000, 1240, 1654])
    size = width // studio.random.randint(50, 64)
    form = Image.new("RGB", (width, round(width * 1.414)), "white")
    ImageDraw.Draw(form).rectangle((width // 12, width // 12, width * 11 // 12, width // 5), studio.color(20, 120))
    studio.write(form, width // 9, width // 9, studio.words(2), 2 * size, "white")
    for row in range(14):
        y = width // 4 + 2 * size * row
        studio.write(form, width // 10, y, studio.words(4), size)
        studio.write(form, width * 0.8, y, f"{studio.random.uniform(1, 99):.2f}", size)
    for member, digit in enumerate(studio.random.sample(range(10), MEMBERS)):
        bill = form.copy()
        studio.write(bill, width // 10, width * 1.1, f"Period 2024-0{max(1, member - 3)}", size)
        studio.write(bill, width * 0.7, width * 1.1, f"Total 1{digit}4.50", size)
        yield bill


def receipts(studio: Studio) -> Iterator[Picture]:
    shop = studio.words(2).upper()
    paper = studio.color(235, 255)
    for _ in range(MEMBERS):
        receipt = Image.new("RGB", (420, 900), paper)
        studio.write(receipt, 40, 30, shop, 28)
        for y in range(110, 800, 34):
            studio.write(receipt, 24, y, studio.words(2), 18)
            studio.write(receipt, 330, y, f"{studio.random.uniform(1, 30):5.2f}", 18)
        yield receipt


def chats(studio: Studio) -> Iterator[Picture]:
    """Members differ in their last message."""
    scale = studio.random.choice([1, 2])
    ground, bubble, ink = studio.random.choice([("#ece5dd", "#dcf8c6", "black"), ("#101820", "#20505c", "#e0e0e0")])
    screen = Image.new("RGB", (540 * scale, 1170 * scale), ground)
    ImageDraw.Draw(screen).rectangle((0, 0, screen.width, 110 * scale), studio.color(0, 110))
    studio.write(screen, 70 * scale, 50 * scale, studio.words(2), 24 * scale, "white")

    def say(picture: Picture, y: int) -> None:
        x = studio.random.choice([16, 170])
        box = [scale * edge for edge in (x, y, x + 350, y + 56)]
        ImageDraw.Draw(picture).rounded_rectangle(box, 12 * scale, bubble)
        studio.write(picture, (x + 12) * scale, (y + 16) * scale, studio.words(4)[:26], 19 * scale, ink)

    for y in range(130, 960, 76):
        say(screen, y)
    for _ in range(MEMBERS):
        chat = screen.copy()
        say(chat, 1000)
        yield chat


def slides(studio: Studio) -> Iterator[Picture]:
    template = ImageOps.colorize(Image.linear_gradient("L"), studio.color(200, 255), studio.color(200, 255))
    template = template.resize((1280, 720))
    ImageDraw.Draw(template).rectangle((0, 0, 1280, 120), studio.color(0, 130))
    template.paste(studio.photograph().resize((300, 200)), (940, 480))
    for number in range(MEMBERS):
        slide = template.copy()
        studio.write(slide, 60, 34, studio.words(3), 44, "white")
        for line in range(studio.random.randint(2, 5)):
            studio.write(slide, 90, 180 + 64 * line, f"• {studio.words(6)}", 28)
        studio.write(slide, 40, 680, str(number + 1), 18)
        yield slide


def wallpapers(studio: Studio) -> Iterator[Picture]:
    ramp = studio.random.choice([Image.linear_gradient, Image.radial_gradient])("L").resize((1920, 1080))
    ground = ImageOps.colorize(ramp, studio.color(0, 160), studio.color(0, 160))
    for _ in range(MEMBERS):
        wallpaper = ground.copy()
        studio.write(wallpaper, 1500, 900, studio.words(2)[:6], 32, "white")
        yield wallpaper


def memes(studio: Studio) -> Iterator[Picture]:
    """Every other member differs from the one before in its last letter."""
    photograph = ImageOps.contain(studio.photograph(), (600, 600))
    for _ in range(MEMBERS // 2):
        caption = studio.words(4)[:13].upper()
        for last in studio.random.sample("AKOSTX", 2):
            meme = photograph.copy()
            lettering = font("DejaVuSans-Bold", meme.width // 16)
            place = (meme.width // 8, meme.height - 70)
            ImageDraw.Draw(meme).text(place, caption + last, "white", lettering, stroke_width=2, stroke_fill="black")
            yield meme


def dark_photographs(studio: Studio) -> Iterator[Picture]:
    for _ in range(MEMBERS):
        yield ImageEnhance.Brightness(studio.photograph()).enhance(studio.random.uniform(0.06, 0.2))


def bursts(studio: Studio) -> Iterator[Picture]:
    """The camera drifts by a few pixels, and something small moves through the scene."""
    scene = studio.photograph()
    mover = studio.photograph().resize((20, 28))
    for number in range(MEMBERS):
        frame = scene.copy()
        frame.paste(mover, (60 + 9 * number, 150))
        drift = 3 * (number // 2)
        yield frame.crop((drift, 4, scene.width - 12 + drift, scene.height - 4))


def turntables(studio: Studio) -> Iterator[Picture]:
    """One COIL-100 object, turned by 20 degrees at a time."""
    folder = studio.random.choice(sorted((studio.data / "coil100").iterdir()))
    for path in sorted(folder.iterdir(), key=lambda path: int(path.stem))[: 4 * MEMBERS : 4]:
        yield Image.open(path).convert("RGB")


def products(studio: Studio) -> Iterator[Picture]:
    """One silhouette on white, in several colours."""
    shape = studio.random.choice(sorted((studio.data / "mpeg7-shapes").glob("*/*")))
    mask = ImageOps.contain(Image.open(shape).convert("L"), (380, 380))
    for number in range(MEMBERS):
        product = Image.new("RGB", (500, 500), "white")
        product.paste(Image.new("HSV", mask.size, (32 * number, 190, 170)).convert("RGB"), (60, 60), mask)
        yield product


def icons(studio: Studio) -> Iterator[Picture]:
    """A shape on a transparent ground, with a different sign in each."""
    fill = studio.color(0, 170)
    corners = studio.random.randint(5, 12)
    side = studio.random.choice([96, 128, 256, 512])
    for sign in studio.random.sample("+×?!#%&@38BE", MEMBERS):
        icon = Image.new("RGBA", (512, 512))
        ImageDraw.Draw(icon).regular_polygon((256, 256, 230), corners, fill=fill)
        ImageDraw.Draw(icon).text((256, 256), sign, "white", font(studio.face, 260), "mm")
        yield icon.resize((side, side), Image.Resampling.LANCZOS)


def arrows(studio: Studio) -> Iterator[Picture]:
    arrow = Image.new("RGBA", (128, 128))
    shaft = studio.random.randint(5, 16)
    upper = [(14, 64 - shaft), (70, 64 - shaft), (70, 26), (116, 64)]
    ImageDraw.Draw(arrow).polygon(upper + [(x, 128 - y) for x, y in reversed(upper)], studio.color(0, 150))
    for angle in range(0, 360, 45):
        yield arrow.rotate(angle, Image.Resampling.BICUBIC)


def sprites(studio: Studio) -> Iterator[Picture]:
    palette = np.array([(0, 0, 0, 0), *[(*studio.color(), 255) for _ in range(3)]], np.uint8)
    for _ in range(MEMBERS):
        half = np.array(studio.random.choices(range(4), k=16 * 8)).reshape(16, 8)
        yield Image.fromarray(palette[np.hstack([half, half[:, ::-1]])])


def twelve_bit_scans(studio: Studio) -> Iterator[Picture]:
    for _ in range(MEMBERS):
        yield Image.fromarray(np.asarray(studio.photograph().convert("L"), np.uint16) * 16)


def animations(studio: Studio) -> Iterator[Picture]:
    """The same title card opens each. The later frames travel in the picture's `info`."""
    card = Image.new("RGB", (240, 180))
    studio.write(card, 30, 70, studio.words(2), 28, "white")
    for _ in range(MEMBERS // 2):
        animation = card.copy()
        animation.info["later"] = [studio.photograph().resize(card.size)]
        yield animation


def charts(studio: Studio) -> Iterator[Picture]:
    """One pair of axes, with another curve in each."""
    axes = Image.new("RGB", (900, 600), "white")
    for step in range(6):
        ImageDraw.Draw(axes).line((80, 540 - 95 * step, 860, 540 - 95 * step), "#c0c0c0")
        studio.write(axes, 30, 530 - 95 * step, str(20 * step), 16)
    for _ in range(MEMBERS):
        chart = axes.copy()
        phase = studio.random.uniform(0, 6)
        curve = [(x, 300 + 90 * math.sin(x / 90 + phase) + studio.random.gauss(0, 6)) for x in range(80, 860, 20)]
        ImageDraw.Draw(chart).line(curve, "#2060c0", 3)
        yield chart


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Studio], Iterator[Picture]]
    category: str
    families: int


KINDS = [
    Kind(photographs, "photograph", 60),
    Kind(dark_photographs, "photograph", 4),
    Kind(bursts, "photograph", 4),
    Kind(turntables, "photograph", 4),
    Kind(memes, "photograph", 4),
    Kind(twelve_bit_scans, "photograph", 2),
    Kind(pages, "document", 4),
    Kind(bills, "document", 6),
    Kind(receipts, "document", 2),
    Kind(chats, "screenshot", 4),
    Kind(slides, "screenshot", 2),
    Kind(charts, "screenshot", 2),
    Kind(wallpapers, "screenshot", 2),
    Kind(products, "icon", 2),
    Kind(icons, "icon", 4),
    Kind(arrows, "icon", 2),
    Kind(sprites, "icon", 2),
    Kind(animations, "icon", 2),
]
