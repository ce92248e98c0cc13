"""Times reading, decoding and extracting on one thread, beside OpenCV's imread and PCTSignatures.computeSignature.

Needs opencv-contrib-python-headless.
"""

import argparse
import time
from pathlib import Path

import cv2
from runner import bench, files


def opencv_milliseconds(paths: list[Path]) -> float:
    extractor = cv2.xfeatures2d.PCTSignatures.create()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < 1:
        for path in paths:
            picture = cv2.imread(str(path))
            assert picture is not None, f"OpenCV cannot read {path}"
            extractor.computeSignature(picture)
        count += len(paths)
    return (time.perf_counter() - start) * 1e3 / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    cv2.setNumThreads(1)
    print("folder\tdecode ms\textract ms\tOpenCV ms\tratio")
    for folder in parser.parse_args().folders:
        decoding, extracting = map(float, bench("time", folder).split())
        peer = opencv_milliseconds(files(folder))
        print(f"{folder}\t{decoding:.3f}\t{extracting:.3f}\t{peer:.2f}\t{peer / (decoding + extracting):.1f}")


if __name__ == "__main__":
    main()
