"""Draw the picture of segmentation.md. Usage: python docs/make_segmentation_images.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from tswt_sklearn import TextureSegmenter, plot

STROKES = {
    "immunohistochemistry": [
        (1, np.s_[80:85, 30:180]),
        (1, np.s_[100:200, 60:65]),
        (2, np.s_[300:450, 230:235]),
        (2, np.s_[262:267, 200:300]),
    ],
    "coffee": [
        (1, np.s_[20:25, 450:580]),
        (1, np.s_[250:380, 30:35]),
        (2, np.s_[135:140, 240:340]),
        (3, np.s_[300:305, 130:220]),
        (3, np.s_[150:260, 450:455]),
        (4, np.s_[40:45, 250:340]),
    ],
}

figure, axes = plt.subplots(2, 3, figsize=(11, 6.4), height_ratios=(3, 2), layout="constrained")
for row, (name, strokes) in zip(axes, STROKES.items(), strict=True):
    image = getattr(data, name)()
    marks = np.zeros(image.shape[:2], np.uint8)
    for label, stroke in strokes:
        marks[stroke] = label
    segmenter = TextureSegmenter().fit([image], [marks])
    for ax, label_map in zip(row, (marks, segmenter.predict([image])[0]), strict=False):
        plot.SegmentationDisplay(image, label_map).plot(ax=ax).legend_.remove()
    row[0].contour(marks > 0, [0.5], colors="black", linewidths=1)
    row[2].imshow(segmenter.predict_proba([image])[0].max(axis=2), "gray", vmin=0.4, vmax=1)
    row[2].set_axis_off()
for ax, title in zip(axes[0], ("Marks", "predict", "predict_proba: dark is doubtful"), strict=True):
    ax.set_title(title)
figure.savefig(Path(__file__).parent / "images" / "segmentation.jpg", dpi=90)
