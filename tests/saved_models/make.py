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


def models():
    """Each model's name, the model, what it is fitted on, and what it is tried on."""
    textures, names = datasets.load_textures(return_X_y=True)
    X, X_test, y, _ = datasets.train_test_patches(textures, names, size=40, random_state=0)
    patches = (X[::10], y[::10]), X_test[::10]
    for name, pruner in [
        ("bottom-up", ts.BottomUpPruner()),
        ("top-down", ts.TopDownPruner()),
        ("pyramid", ts.PyramidDecomposer()),
    ]:
        steps = ts.WaveletPacketEnergy(), pruner, ts.StructureTemplateClassifier()
        yield name, make_pipeline(*steps), *patches
    yield (
        "dominant",
        make_pipeline(ts.WaveletPacketEnergy(), ts.DominantChannelClassifier()),
        *patches,
    )
    yield "features", ts.TextureFeatures(), *patches
    yield "classifier", ts.TextureClassifier(), *patches
    yield "embedding", ts.TextureEmbedding(), *patches
    yield "regressor", ts.TextureRegressor(), (X[::10], X[::10].std(axis=(1, 2))), X_test[::10]
    yield "defects", ts.DefectDetector(), (X[:8],), X_test[::20]
    mosaic = datasets.make_mosaic(textures, shape=(64, 96), random_state=0)
    yield "segmenter", ts.TextureSegmenter(), ([mosaic.image], [mosaic.marks]), mosaic.image[None]


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{persistence.FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, model, training, X in models():
        if name in sys.argv[1:] or not sys.argv[1:]:
            ts.save_model(model.fit(*training), folder / f"{name}.tswt")
            outputs = {each: getattr(model, each)(X) for each in METHODS if hasattr(model, each)}
            np.savez_compressed(folder / f"{name}.npz", X=X, **outputs)
