"""Write the sample files of the format that is being developed. Never run it for a released one.

python tests/saved_models/make.py [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline

import tswt_sklearn as ts
from tswt_sklearn import datasets, persistence

METHODS = ("predict", "predict_proba", "transform", "familiarity", "score_samples", "defect_maps")
TEXTURES, NAMES = datasets.load_textures(return_X_y=True)
X, X_TEST, Y, _ = datasets.train_test_patches(TEXTURES, NAMES, size=40, random_state=0)
PATCHES = (X[::10], Y[::10]), X_TEST[::10]
BRICK = TEXTURES[0, :64, :96]
MOSAIC = datasets.make_mosaic(TEXTURES, shape=(64, 96), random_state=0)


def paper(pruner):
    return make_pipeline(ts.WaveletPacketEnergy(), pruner, ts.StructureTemplateClassifier())


# Each gives a model, what it is fitted on, and what it is tried on.
SAMPLES = {
    "bottom-up": lambda: (paper(ts.BottomUpPruner()), *PATCHES),
    "top-down": lambda: (paper(ts.TopDownPruner()), *PATCHES),
    "pyramid": lambda: (paper(ts.PyramidDecomposer()), *PATCHES),
    "dominant": lambda: (
        make_pipeline(ts.WaveletPacketEnergy(), ts.DominantChannelClassifier()),
        *PATCHES,
    ),
    "features": lambda: (ts.TextureFeatures(), *PATCHES),
    "classifier": lambda: (ts.TextureClassifier(), *PATCHES),
    "embedding": lambda: (ts.TextureEmbedding(), *PATCHES),
    "regressor": lambda: (ts.TextureRegressor(), (X[::10], X[::10].std((1, 2))), X_TEST[::10]),
    "defects": lambda: (ts.DefectDetector(), (X[:8],), X_TEST[::20]),
    "segmenter": lambda: (ts.TextureSegmenter(), ([MOSAIC.image], [MOSAIC.marks]), [MOSAIC.image]),
    "pixel-segmenter": lambda: (ts.TextureSegmenter(), ([BRICK], [1 + (BRICK > 130)]), [BRICK.T]),
}

if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{persistence.FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name in sys.argv[1:] or SAMPLES:
        model, training, images = SAMPLES[name]()
        ts.save_model(model.fit(*training), folder / f"{name}.tswt")
        outputs = {each: getattr(model, each)(images) for each in METHODS if hasattr(model, each)}
        np.savez_compressed(folder / f"{name}.npz", X=images, **outputs)
