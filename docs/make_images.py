"""Draw the pictures of plots.md. Usage: python docs/make_images.py"""

from pathlib import Path

from sklearn.pipeline import make_pipeline

import tswt_sklearn as tswt
from tswt_sklearn import datasets, plot

IMAGES = Path(__file__).parent / "images"

images, names = datasets.load_textures(return_X_y=True)
X_train, X_test, y_train, _ = datasets.train_test_patches(images, names, size=128, random_state=0)
pruner = tswt.BottomUpPruner("best_basis", margin=0.05)
model = make_pipeline(tswt.WaveletPacketEnergy(), pruner, tswt.StructureTemplateClassifier())
display = plot.PredictionDisplay.from_estimator(model.fit(X_train, y_train), X_test[0])
display.figure_.savefig(IMAGES / "prediction.png", dpi=80)

classifier = tswt.TextureClassifier().fit(X_train, y_train)
sample = X_test[0].copy()  # Brick, with a patch of gravel and a scale bar.
sample[8:48, 72:120], sample[116:119, 8:60] = X_test[-1][8:48, 72:120], 255
display = plot.PredictionDisplay.from_estimator(
    classifier, sample, X_train=X_train, y_train=y_train
)
display.figure_.savefig(IMAGES / "explanation.jpg", dpi=80)
