"""The paper's pipeline past the kernel: threads, first calls, and the cost of the later steps.

Usage: python benchmarks/pipeline.py FOLDER_OF_BRODATZ_PLATES
"""

from timing import best_seconds, peak_megabytes, run_python  # isort: skip

import sys
import tempfile

import numpy as np
from sklearn.pipeline import make_pipeline

from tswt_sklearn import BottomUpPruner, StructureTemplateClassifier, WaveletPacketEnergy
from tswt_sklearn.datasets import find_images, train_test_patches

FIRST_CALL = """
import time, numpy as np
from tswt_sklearn import WaveletPacketEnergy
start = time.perf_counter()
WaveletPacketEnergy().fit_transform(np.eye(256, dtype=np.uint8)[None])
print(f"{time.perf_counter() - start:.2f}")
"""


def main(folder):
    with tempfile.TemporaryDirectory() as cache:
        ever, later = (run_python(FIRST_CALL, NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f"first call ever: {ever} s; in a later process: {later} s")

    plates = find_images(folder)[:25]
    *images, y, _ = train_test_patches(plates, size=256, n_patches=100, random_state=0)
    one, two = (WaveletPacketEnergy(n_jobs=n_jobs).fit(images[0]) for n_jobs in (1, 2))
    for n_images in (200, len(y)):
        X = images[0][:n_images]
        alone, together = (best_seconds(lambda: e.transform(X), 1.5) for e in (one, two))
        print(f"n_jobs=2 on {n_images} images: {alone / together:.2f}× one thread")

    train, test = map(one.transform, images)
    transform = best_seconds(lambda: [one.transform(X) for X in images])
    for rule in ("paper", "best_basis"):
        model = make_pipeline(BottomUpPruner(rule), StructureTemplateClassifier())
        rest = best_seconds(lambda: model.fit(train, y).predict(test))
        print(f"prune ({rule}), fit and predict: {rest / transform:.3f} of the transform's time")

    maps = BottomUpPruner().fit_transform(np.random.default_rng(0).random((100_000, 85)))
    model = StructureTemplateClassifier().fit(maps[:2000], np.arange(2000))
    megabytes = peak_megabytes(lambda: model.predict(maps))
    print(
        f"predict, 100,000 samples × {len(model.template_counts_):,} templates: {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
