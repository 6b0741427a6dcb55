"""Draw the picture of defects.md. Usage: python docs/make_defect_images.py"""

from pathlib import Path

import matplotlib.pyplot as plt
from skimage import data, draw, filters

from tswt_sklearn import DefectDetector, plot

brick, grass, gravel = data.brick(), data.grass(), data.gravel()
cracked, worn, scratched = (image[256:, :256].copy() for image in (brick, grass, gravel))
for offset in range(2):
    cracked[draw.bezier_curve(60 + offset, 40, 150, 70, 120 + offset, 150, 1)] = 35
bare = draw.ellipse(150, 100, 20, 28)
worn[bare] = filters.gaussian(worn, 4, preserve_range=True)[bare]
for offset in range(4):
    scratched[draw.line(70 + offset, 90, 130 + offset, 210)] = 245

figure, axes = plt.subplots(2, 4, figsize=(11, 5.9), layout="constrained")
corners = [(i, j) for i in range(0, 512, 128) for j in range(0, 512, 128) if i < 256 or j >= 256]
models = [
    DefectDetector().fit([x[i : i + 128, j : j + 128] for i, j in corners])
    for x in (brick, grass, gravel)
]
cases = zip([models[0], *models], [brick[256:, :256], cracked, worn, scratched], strict=True)
titles = "Good brick", "A crack", "A smeared patch", "A scratch"
for (above, below), (model, image), title in zip(axes.T, cases, titles, strict=True):
    above.imshow(image, "gray", vmin=0, vmax=255)
    above.set_title(title)
    above.set_axis_off()
    plot.DefectDisplay.from_estimator(model, image, ax=below, colorbar=False)
figure.savefig(Path(__file__).parent / "images" / "defects.jpg", dpi=90)
