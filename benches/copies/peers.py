"""Other duplicate finders at their defaults, each from files to pairs. Prints the pairs as JSON."""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import combinations
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import Mock

Pairs = list[tuple[str, str]]
HASHES = ["PHash", "DHash", "AHash", "WHash"]
NAMES = ["czkawka", "pdqhash", *HASHES]
# What PDQ's authors recommend.
PDQ_DISTANCE = 31
PDQ_QUALITY = 50


def czkawka(folder: Path) -> Pairs:
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        command = ["czkawka_cli", "image", "-d", str(folder), "--disable-cache", "-C", report.name]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
        groups = json.loads(Path(report.name).read_text())
    return [pair for group in groups for pair in combinations([Path(file["path"]).name for file in group], 2)]


def imagededup(method: str, folder: Path) -> Pairs:
    # Its package also imports neural networks and plots, which the hashes do not use and which are slow to load.
    for unused in ["methods.cnn", "utils.models", "utils.plotter"]:
        sys.modules[f"imagededup.{unused}"] = Mock()
    from imagededup.methods import hashing

    found = getattr(hashing, method)(verbose=False).find_duplicates(image_dir=folder)
    return [(name, other) for name, others in found.items() for other in others if name < other]


def pdq_hash(path: Path) -> tuple[list[int], int]:
    import numpy as np
    import pdqhash
    from PIL import Image

    bits, quality = pdqhash.compute(np.asarray(Image.open(path).convert("RGB")))
    return list(bits), quality


def pdq(folder: Path) -> Pairs:
    import numpy as np

    paths = sorted(folder.iterdir())
    with Pool() as pool:
        hashes = pool.map(pdq_hash, paths)
    usable = {path.name: bits for path, (bits, quality) in zip(paths, hashes, strict=True) if quality >= PDQ_QUALITY}
    names = list(usable)
    signs = 2 * np.array(list(usable.values()), np.float32) - 1
    distances = (signs.shape[1] - signs @ signs.T) / 2
    return [(names[a], names[b]) for a, b in np.argwhere(distances <= PDQ_DISTANCE) if a < b]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=NAMES)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.peer in HASHES:
        pairs = imagededup(arguments.peer, arguments.folder)
    else:
        pairs = {"czkawka": czkawka, "pdqhash": pdq}[arguments.peer](arguments.folder)
    print(json.dumps(pairs))


if __name__ == "__main__":
    main()
