"""Draws the sample pictures beside this file: five families of five scenes. Needs numpy and pillow."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

WIDTH, HEIGHT = 960, 720  # Twice the saved size, for smooth edges.
Y, X = np.meshgrid(np.linspace(0, 1, HEIGHT), np.linspace(0, 1, WIDTH), indexing="ij")
Field = NDArray[np.float64]


def rgb(color: str) -> Field:
    return np.array(ImageColor.getrgb(color), dtype=np.float64)


def ramp(colors: Sequence[str], at: Field | float) -> Field:
    stops = np.array([rgb(color) for color in colors])
    return np.stack([np.interp(at, np.linspace(0, 1, len(colors)), channel) for channel in stops.T], axis=-1)


class Scene:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.pixels: Field = np.zeros((HEIGHT, WIDTH, 3))

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def paint(self, color: Field, cover: Field) -> None:
        self.pixels += (color - self.pixels) * np.clip(cover, 0, 1)[..., None]

    def noise(self, across: int, down: int, octaves: int = 4) -> Field:
        """Smooth noise of about -1 to 1, with this many bumps each way."""
        total = np.zeros((HEIGHT, WIDTH))
        for octave in range(octaves):
            grid = self.random.uniform(-1, 1, (down << octave, across << octave)).astype(np.float32)
            total += np.asarray(Image.fromarray(grid).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)) / 2**octave
        return total

    def ridge(self, level: float, rise: float, bumps: int, octaves: int) -> Field:
        line: Field = level + rise * self.noise(bumps, 1, octaves)[0]
        return line

    def below(self, line: Field | float) -> Field:
        return np.clip((Y - line) * HEIGHT, 0, 1)

    def disc(self, x: float, y: float, radius: float, color: str, glow: float) -> None:
        away = np.hypot((X - x) * WIDTH / HEIGHT, Y - y)
        self.paint(rgb(color), glow * np.exp(-away / (3.5 * radius)))
        self.paint(rgb(color), (radius - away) * HEIGHT / 2)

    def clouds(self, color: str, amount: float, down: int) -> None:
        self.paint(rgb(color), np.clip((self.noise(3, down, 5) - 0.15) * amount, 0, 0.9))

    def shapes(self, polygons: Sequence[Sequence[tuple[float, float]]]) -> Field:
        mask = Image.new("L", (WIDTH, HEIGHT))
        for polygon in polygons:
            ImageDraw.Draw(mask).polygon([(x * WIDTH, y * HEIGHT) for x, y in polygon], fill=255)
        return np.asarray(mask, dtype=np.float64) / 255

    def pines(self, line: Field, count: int, size: float) -> Field:
        tiers = []
        for x in self.random.uniform(0, 1, count):
            foot, tall = line[int(x * WIDTH)] + 0.1 * size, size * self.between(0.55, 1.1)
            for step in np.linspace(0, 0.8, 8):
                top, half = foot - tall * (1 - step), tall * (0.035 + 0.17 * step)
                tiers.append([(x, top), (x + half, top + tall * 0.22), (x - half, top + tall * 0.22)])
        return np.maximum(self.shapes(tiers), self.below(line))

    def mirror(self, horizon: float, tint: str) -> None:
        ripple = self.noise(10, 90, 2) * (Y - horizon) * 0.12
        rows = np.clip((2 * horizon - Y + ripple) * HEIGHT, 0, horizon * HEIGHT - 2).astype(int)
        reflection = self.pixels[rows, np.arange(WIDTH)]
        self.paint(reflection * 0.7 + rgb(tint) * 0.3, self.below(horizon))


def sunset(scene: Scene, variant: int) -> None:
    top = ["#3b2667", "#472a6e", "#2c2a62", "#6a2c70", "#53305f"][variant]
    middle = ["#d9526b", "#e05a63", "#b8487c", "#ee6a55", "#e2703f"][variant]
    horizon = scene.between(0.6, 0.72)
    scene.pixels = ramp([top, middle, "#fb9a4b", "#ffd98a"], Y / horizon)
    scene.clouds("#ffb08a", 0.45, 12)
    scene.disc(scene.between(0.25, 0.75), horizon - scene.between(0.15, 0.22), 0.07, "#fff3c9", 0.9)
    lake = variant != 2
    for depth in np.linspace(0, 1, 3 if lake else 5):
        line = scene.ridge(horizon - 0.08 + depth * (0.07 if lake else 0.34), 0.05, 5, 6)
        scene.paint(ramp(["#c2566b", "#6e2f5f", "#2b1740"], depth), scene.below(line))
    if lake:
        scene.mirror(horizon + 0.02, "#3a1f52")


def forest(scene: Scene, variant: int) -> None:
    mist = ["#e4efd2", "#d5ebdd", "#f1efc4", "#cfe6d8", "#e9f0d8"][variant]
    green = ["#4f9268", "#3f8a74", "#6c9a4a", "#3b7f62", "#5a9a5c"][variant]
    scene.pixels = ramp(["#a9d3c4", mist], Y * 2.5)
    scene.disc(scene.between(0.15, 0.85), 0.17, 0.05, "#fffdf0", 0.7)
    for depth in np.linspace(0.15, 1, 5):
        line = scene.ridge(0.27 + 0.68 * depth, 0.08, 3, 3)
        color = ramp([mist, green, "#0c2f27"], depth - np.clip(Y - line + 0.03, 0, 0.3) * 0.9)
        scene.paint(color, scene.pines(line, int(130 - 112 * depth), 0.04 + 0.27 * depth**2))


def sea(scene: Scene, variant: int) -> None:
    horizon = scene.between(0.4, 0.54)
    scene.pixels = ramp([["#2f86d6", "#3f95dd", "#2a78c8", "#56a5e0", "#3a8ad0"][variant], "#d7eefa"], Y / horizon)
    scene.clouds("#ffffff", 1.2, 7)
    island = horizon - np.exp(-(((X[0] - scene.between(0, 1)) / 0.16) ** 2)) * scene.ridge(0.08, 0.025, 12, 4)
    scene.paint(rgb("#4d84a6"), scene.below(island))
    near = (Y - horizon) / (1 - horizon)
    water = ramp(["#125d9e", "#1791bd", "#52d3cf"], near + 0.1 * scene.noise(12, 80, 3))
    scene.paint(water, scene.below(horizon))
    if variant % 2:
        shore = scene.ridge(0.86, 0.04, 4, 3) + (X[0] - 0.5) * scene.between(-0.25, 0.25)
        scene.paint(rgb("#ffffff"), (Y - shore + 0.04 + 0.012 * scene.noise(40, 40)) * 30)
        scene.paint(ramp(["#dcc394", "#f6e6bf"], (Y - shore) * 12), scene.below(shore))
    x, y, s = scene.between(0.2, 0.8), horizon + 0.13, scene.between(0.16, 0.25)
    main = [(x, y - s), (x, y - 0.012), (x - 0.42 * s, y - 0.012)]
    jib = [(x + 0.006, y - 0.85 * s), (x + 0.3 * s, y - 0.012), (x + 0.006, y - 0.012)]
    hull = [(x - 0.45 * s, y), (x + 0.38 * s, y), (x + 0.26 * s, y + 0.11 * s), (x - 0.36 * s, y + 0.11 * s)]
    scene.paint(rgb("#fffdf6"), scene.shapes([main, jib]))
    scene.paint(rgb("#17324f"), scene.shapes([hull]))


def night(scene: Scene, variant: int) -> None:
    scene.pixels = ramp(["#060a24", "#14245a", ["#3a5a9c", "#27598a", "#4b4a9a"][variant % 3]], Y * 1.3)
    stars = scene.random.uniform(0, 1, (HEIGHT // 2, WIDTH // 2))
    scene.paint(rgb("#ffffff"), np.kron(np.clip((stars - 0.996) * 250, 0, 1), np.ones((2, 2))) * (1.1 - Y))
    if variant % 2:
        above = scene.ridge(0.44, 0.14, 4, 2) - Y
        curtain = np.exp(-np.abs(above) * np.where(above > 0, 6, 35)) * (0.75 + 0.2 * scene.noise(40, 1, 3))
        scene.paint(ramp(["#5df2b4", "#2fb5b0", "#7a55d0"], above * 3), curtain)
    else:
        scene.disc(scene.between(0.2, 0.8), scene.between(0.2, 0.32), 0.06, "#eef2ff", 0.45)
    peaks = scene.ridge(0.66, 0.09, 6, 7)
    scene.paint(
        ramp(["#7f93c6", "#1f2f63", "#141f48"], (Y - peaks) * 7 + 0.2 * scene.noise(30, 20)), scene.below(peaks)
    )
    scene.paint(rgb("#050919"), scene.pines(scene.ridge(0.92, 0.04, 3, 3), 36, 0.2))


def desert(scene: Scene, variant: int) -> None:
    scene.pixels = ramp([["#6fb4c9", "#8cbfc9", "#5fa6c6"][variant % 3], "#fbe8c8"], Y * 2.1)
    scene.disc(scene.between(0.15, 0.85), scene.between(0.14, 0.26), 0.045, "#fffbea", 0.7)
    for depth in np.linspace(0, 1, 5):
        line = scene.ridge(0.45 + 0.42 * depth, 0.04 + 0.06 * depth, 4, 1)
        slope = np.gradient(line) * WIDTH
        shade = 0.2 + 0.35 * depth + (0.45 * np.tanh(3 * slope) * np.exp(-np.abs(Y - line) * 5)) + (Y - line) * 0.6
        ripples = 0.035 * depth * np.sin((Y - line) * 260 + 5 * scene.noise(8, 6, 2))
        scene.paint(ramp(["#fbd9a0", "#eba55c", "#c9703a", "#8f4630"], shade + ripples), scene.below(line))


def main() -> None:
    families: list[Callable[[Scene, int], None]] = [sunset, forest, sea, night, desert]
    for number, family in enumerate(families):
        for variant in range(5):
            scene = Scene(seed=10 * number + variant)
            family(scene, variant)
            picture = Image.fromarray(np.clip(scene.pixels, 0, 255).astype(np.uint8)).reduce(2)
            picture.save(Path(__file__).parent / f"{family.__name__}-{variant + 1}.jpg", quality=84, optimize=True)


if __name__ == "__main__":
    main()
