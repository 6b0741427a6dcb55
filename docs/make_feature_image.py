"""Draw the features' picture in texture-classifier.md. Usage: python docs/make_feature_image.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from tswt_sklearn import TextureFeatures
from tswt_sklearn.datasets import load_textures

SIDE, WINDOW, STEP = 192, 16, 4
SHOWN = {
    "s0_contrast": "how strong the finest detail is",
    "s1_edge": "edges, rather than spots",
    "s1_blob": "bright spots against dark ones",
    "s1_edge_cos2": "upright against level edges",
    "s1_edge_anisotropy2": "edges of one direction",
}

images, names = load_textures(return_X_y=True)
images = images[:, :SIDE, :SIDE]
windows = np.lib.stride_tricks.sliding_window_view(images, (WINDOW, WINDOW), (1, 2))
windows = windows[:, ::STEP, ::STEP]
features = TextureFeatures(2)
maps = features.fit_transform(windows.reshape(-1, WINDOW, WINDOW)).reshape(*windows.shape[:3], -1)
wholes = features.transform(images)

figure, axes = plt.subplots(3, 1 + len(SHOWN), figsize=(13, 7.2), layout="constrained")
for ax, image, name in zip(axes[:, 0], images, names, strict=True):
    ax.imshow(image, cmap="gray")
    ax.set_xlabel(name)
for column, (name, meaning) in zip(axes.T[1:], SHOWN.items(), strict=True):
    at = features.feature_names_.tolist().index(name)
    lowest, highest = np.quantile(maps[..., at], [0.01, 0.99])
    column[0].set_title(f"{name}\n{meaning}", size=10)
    for ax, local, whole in zip(column, maps[..., at], wholes[:, at], strict=True):
        ax.imshow(local, vmin=lowest, vmax=highest, interpolation="bilinear")
        ax.set_xlabel(f"whole image: {whole:.2f}")
for ax in axes.flat:
    ax.set(xticks=[], yticks=[])
figure.savefig(Path(__file__).parent / "images" / "features.jpg", dpi=80)
