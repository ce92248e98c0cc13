"""Compares the siglip extractor, through HTTP, with Python's transformers in 32-bit floats.

    python3 benches/models/accuracy.py DATA

DATA holds caltech101/, wang/, coil100/ and mpeg7-shapes/, with a folder for each class. Needs torch, transformers,
sentencepiece, protobuf and Pillow.
"""

import argparse
from pathlib import Path

import inputs
import numpy as np
import reference
from serving import Array, mean_average_precision, picture_vector, precision_among, serving, text_vector, unit


def our_vectors(data: Path) -> dict[str, Array]:
    with serving(2, things={"kind": "siglip"}) as server:

        def of_pictures(paths: list[Path]) -> Array:
            return np.array([picture_vector(server, "things", path.read_bytes()) for path in paths])

        return {
            "texts": np.array([text_vector(server, "things", text) for text in inputs.texts(data)]),
            "labelled": of_pictures(inputs.labelled_pictures(data)),
            "other": of_pictures(inputs.other_pictures(data)),
        }


def main(data: Path) -> None:
    theirs = reference.vectors(data)
    ours = our_vectors(data)
    for part in ours:
        cosines = (unit(ours[part]) * unit(theirs[part])).sum(axis=1)
        print(f"{part}: the least cosine of {len(cosines)} is {cosines.min():.4f}, the mean {cosines.mean():.4f}")

    labels = np.array([path.parent.name for path in inputs.labelled_pictures(data)])
    classes = np.array(list(inputs.class_names(data)))
    for side, vectors in ("lookalike", ours), ("transformers", theirs):
        similarities = unit(vectors["texts"][: len(classes)]) @ unit(vectors["labelled"]).T
        by_name = mean_average_precision(similarities, classes[:, None] == labels)
        by_picture = precision_among(vectors["labelled"], labels)
        print(f"{side}: mAP {by_name:.4f} by class name, {by_picture:.4f} by picture")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
