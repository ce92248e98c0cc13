"""Makes many more items from the descriptors of real ones, without extracting any."""

import base64
from collections.abc import Iterator

import numpy as np

# The layout of src/space/keypoints/layout.rs: a header, a word for each pose, and two for each code.
HEADER_WORDS = 3
KEY_SHIFT = 24


def crossed(descriptors: list[str], count: int, seed: int) -> Iterator[str]:
    """Each takes the poses and the grey picture of one real item, and new codes.

    A code joins one half of a random real code to the other half of a real code in the same list of the inverted file.
    So the lists grow as unevenly as real ones, and every real keypoint gains close rivals.
    """
    rng = np.random.default_rng(seed)
    items = [np.frombuffer(base64.b64decode(descriptor), np.uint32) for descriptor in descriptors]
    counts = [int(item[0]) >> 16 for item in items]
    spans = [slice(HEADER_WORDS + features, HEADER_WORDS + 3 * features) for features in counts]
    codes = np.concatenate([item[span] for item, span in zip(items, spans, strict=True)]).reshape(-1, 2)

    keys = codes[:, 0] >> KEY_SHIFT << 8 | codes[:, 1] >> KEY_SHIFT
    codes = codes[np.argsort(keys)]
    keys.sort()
    list_starts = np.searchsorted(keys, keys, "left")
    list_ends = np.searchsorted(keys, keys, "right")

    for model in rng.integers(len(items), size=count):
        evens = rng.integers(len(codes), size=counts[model])
        odds = rng.integers(list_starts[evens], list_ends[evens])
        item = items[model].copy()
        item[spans[model]] = np.column_stack([codes[evens, 0], codes[odds, 1]]).ravel()
        yield base64.b64encode(item.tobytes()).decode()
