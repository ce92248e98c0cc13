"""Edited copies of files, and large files, for extractors.py."""

import io
from collections.abc import Sequence

import cv2
import mido
import numpy as np
import soundfile
import soxr
from cv2.typing import MatLike
from numpy.random import Generator


def pixels(file: bytes, mode: int = cv2.IMREAD_COLOR) -> MatLike:
    picture = cv2.imdecode(np.frombuffer(file, np.uint8), mode)
    assert picture is not None, "OpenCV cannot read the picture"
    return picture


def scaled(picture: MatLike, factor: float) -> MatLike:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=method)


def turned(picture: MatLike, degrees: float, fill: int) -> MatLike:
    """On a canvas that grows to hold it."""
    size = np.array(picture.shape[1::-1])
    matrix = np.array(cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1))
    canvas = np.ceil(np.abs(matrix[:, :2]) @ size)
    matrix[:, 2] += (canvas - size) / 2
    return cv2.warpAffine(picture, matrix, (int(canvas[0]), int(canvas[1])), borderValue=(fill,) * 3)


def jpeg(picture: MatLike, quality: int) -> bytes:
    return bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes())


def png(picture: MatLike) -> bytes:
    return bytes(cv2.imencode(".png", picture)[1].tobytes())


def recompressed(file: bytes, random: Generator) -> bytes:
    return jpeg(scaled(pixels(file), random.uniform(0.5, 1)), int(random.integers(60, 91)))


def turned_and_rescaled(file: bytes, random: Generator) -> bytes:
    return jpeg(scaled(turned(pixels(file), random.uniform(0, 360), 0), 2 ** random.uniform(-1, 1)), 90)


def moved_silhouette(file: bytes, random: Generator) -> bytes:
    """Turned and rescaled; half are mirrored, and half inverted."""
    picture = pixels(file, cv2.IMREAD_GRAYSCALE)
    background = int(np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])))
    picture = scaled(turned(picture, random.uniform(0, 360), background), 2 ** random.uniform(-1, 1))
    picture = cv2.flip(picture, 1) if random.random() < 0.5 else picture
    return png(cv2.bitwise_not(picture) if random.random() < 0.5 else picture)


def recorded(file: bytes, rate: int, gains: Sequence[float], container: str, seconds: int = 0) -> bytes:
    """With one channel for each gain, and repeated if `seconds` are given."""
    samples, old_rate = soundfile.read(io.BytesIO(file))
    samples = soxr.resample(samples, old_rate, rate)
    samples = np.resize(samples, seconds * rate or len(samples))
    copy = io.BytesIO()
    soundfile.write(copy, np.outer(samples, gains).clip(-1, 1), rate, format=container)
    return copy.getvalue()


def resampled(file: bytes, random: Generator) -> bytes:
    rate = int(random.choice([11_025, 16_000, 22_050, 44_100, 48_000, 96_000]))
    return recorded(file, rate, [1] * random.integers(1, 3), str(random.choice(["WAV", "FLAC"])))


def quieter(file: bytes, random: Generator) -> bytes:
    return recorded(file, soundfile.info(io.BytesIO(file)).samplerate, [random.uniform(0.1, 0.5)], "WAV")


def lossy(file: bytes, random: Generator) -> bytes:
    return recorded(file, int(random.choice([16_000, 44_100])), [1], str(random.choice(["MP3", "OGG"])))


def saved(tune: mido.MidiFile) -> bytes:
    file = io.BytesIO()
    tune.save(file=file)
    return file.getvalue()


def varied(file: bytes, random: Generator) -> bytes:
    """Transposed, faster, and with a tenth of the notes moved by up to a fifth."""
    tune = mido.MidiFile(file=io.BytesIO(file))
    key, speed = random.choice([-1, 1]) * random.integers(1, 8), random.uniform(1.1, 2)
    for track in tune.tracks:
        starts = [index for index, event in enumerate(track) if event.type == "note_on" and event.velocity]
        wrong = set(random.choice(starts, round(len(starts) / 10), replace=False))
        shifts: dict[int, int] = {}
        for index, event in enumerate(track):
            event.time = round(event.time / speed)
            if event.type == "note_on" and event.velocity:
                shifts[event.note] = key + (random.choice([-1, 1]) * random.integers(1, 8) if index in wrong else 0)
            if event.type in ("note_on", "note_off"):
                event.note = int(event.note + shifts.get(event.note, key))
    return saved(tune)


def large_photograph(file: bytes) -> bytes:
    return jpeg(cv2.resize(pixels(file), (4000, 3000), interpolation=cv2.INTER_CUBIC), 90)


def large_silhouette(file: bytes) -> bytes:
    return png(cv2.resize(pixels(file, cv2.IMREAD_GRAYSCALE), (4000, 3000)))


def long_recording(file: bytes) -> bytes:
    return recorded(file, 44_100, [1, 0.5], "MP3", seconds=120)


def long_tune(file: bytes) -> bytes:
    tune = mido.MidiFile(file=io.BytesIO(file))
    notes = [event for event in tune.tracks[0] if event.type in ("note_on", "note_off")]
    tune.tracks = [mido.MidiTrack((notes * 20_000)[:40_000])]
    return saved(tune)
