"""The public sets hold some photographs twice, cut or scaled differently. This tells, without lookalike, which."""

from functools import cache

import cv2
import numpy as np
from peer import features
from queries import photograph

LEAST_INLIERS = 15
LEAST_CORRELATION = 0.95


@cache
def are_one_photograph(a: str, b: str) -> bool:
    """Whether one lies on the other, when it is only moved, scaled, turned or mirrored, wherever they overlap."""
    first, second = (np.asarray(photograph(id).convert("L")) for id in (a, b))
    return any(lies_on(view, second) for view in (first, np.ascontiguousarray(first[:, ::-1])))


def lies_on(first: cv2.typing.MatLike, second: cv2.typing.MatLike) -> bool:
    own, other = (features(np.asarray(picture, np.uint8), 2000) for picture in (first, second))
    if min(len(own.places), len(other.places)) < LEAST_INLIERS:
        return False
    matches = cv2.BFMatcher(crossCheck=True).match(own.vectors, other.vectors)
    starts = own.places[[match.queryIdx for match in matches]]
    ends = other.places[[match.trainIdx for match in matches]]
    transform, inliers = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=1.5)
    if transform is None or inliers.sum() < LEAST_INLIERS:
        return False
    size = second.shape[1::-1]
    # The outermost pixels are often a border that only one of the two has.
    overlap = cv2.erode(cv2.warpAffine(np.ones_like(first), transform, size), np.ones((9, 9)), borderValue=(0,)) > 0
    moved, still = (cv2.GaussianBlur(each, (0, 0), 1) for each in (cv2.warpAffine(first, transform, size), second))
    return bool(np.corrcoef(moved[overlap], still[overlap])[0, 1] >= LEAST_CORRELATION)
