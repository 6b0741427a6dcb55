"""Every public estimator, function and command: small, usual, and ten times the usual.

Usage: python benchmarks/breadth.py [WORD ...]   (only the rows whose name has one of the words)

Times are on one core. Memory is the peak that Python and NumPy add, on the largest input.
"""

from timing import best_seconds, peak_megabytes  # isort: skip

import io
import math
import re
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from click.testing import CliRunner
from PIL import Image, ImageDraw
from skimage import measure
from sklearn.pipeline import make_pipeline

import tswt_sklearn as t
from tswt_sklearn import cli, datasets, plot

SIZES = {"small": 0.05, "usual": 1, "10×": 10}
TEXTURES = datasets.load_textures().data


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, compress_level=1)
    return path


def tinted(grey):
    """Colour whose channels have different detail."""
    return np.stack([grey, grey // 2 + np.roll(grey, 5, -1) // 3, ~np.roll(grey, 3, -2)], axis=-1)


def with_lines(shape, rng):
    """Dark lines 2 pixels wide on gravel, and their full mask of 0 and 1."""
    mask = Image.new("L", shape[::-1])
    for _ in range(max(3, math.prod(shape) // 20_000)):
        start = rng.uniform(0, shape[::-1])
        ImageDraw.Draw(mask).line([*start, *(start + rng.normal(0, 60, 2))], 1, width=2)
    ground = np.pad(TEXTURES[2], [(0, side) for side in shape], "symmetric")[: shape[0], : shape[1]]
    return ground >> np.array(mask) * 2, np.array(mask)


class Work:
    """Inputs of one size. Usual: 240 images near 151×183 in 6 classes, and a 611×743 picture."""

    def __init__(self, scale, folder):
        rng, n = np.random.default_rng(0), round(240 * scale)
        self.folder, self.y = Path(folder), np.arange(n) % 6
        sources = [*TEXTURES, *TEXTURES.transpose(0, 2, 1)[:, ::2, ::2]]
        corners = rng.integers(0, 60, (n, 2))
        self.X = np.array(
            [sources[c][i:, j:][:151, :183] for c, (i, j) in zip(self.y, corners, strict=True)]
        )
        self.ragged = [x[i:, j:] for x, (i, j) in zip(self.X, corners, strict=True)]
        self.paths = [
            save(image, self.folder / f"photos/{label}/{index}.png")
            for index, (image, label) in enumerate(zip(self.ragged, self.y, strict=True))
        ]
        self.numbers = self.y + rng.normal(0, 0.1, n)
        rows = zip(self.paths, self.y, self.numbers, strict=True)
        lines = (f"{path.relative_to(folder)},{label},{size}\n" for path, label, size in rows)
        (self.folder / "sheet.csv").write_text("path,label,size\n" + "".join(lines))
        self.shape = (round(611 * scale**0.5), round(743 * scale**0.5))
        self.mosaic = datasets.make_mosaic(TEXTURES, shape=self.shape, random_state=0)
        self.lines, self.mask = with_lines(self.shape, rng)
        self.regions = measure.label(2 * self.mosaic.labels + self.mask)
        save(self.mosaic.image, self.folder / "image.png")
        save(self.mosaic.marks.astype(np.uint8), self.folder / "marks.png")
        save(self.regions.astype(np.uint16), self.folder / "regions.png")
        for index in range(max(2, round(4 * scale))):
            image, mask = with_lines((151, 183), rng)
            save(np.roll(image, 40 * index, 1), self.folder / f"pairs/images/{index}.png")
            save(np.roll(mask, 40 * index, 1), self.folder / f"pairs/masks/{index}.png")
        for index, image in enumerate(self.good):
            part = "test" if index % 2 else "train"
            save(image, self.folder / f"surfaces/{part}/good/{index}.png")
        save(self.lines[:151, :183], self.folder / "surfaces/test/lines/0.png")
        self.plates = [np.roll(TEXTURES[i % 3], 9 * i, 1) for i in range(max(2, round(5 * scale)))]
        steps = t.WaveletPacketEnergy(), t.BottomUpPruner(), t.StructureTemplateClassifier()
        self.paper = make_pipeline(*steps).fit(self.X[:240], self.y[:240])
        self.energies = self.paper[0].transform(self.X)
        self.maps = self.paper[1].transform(self.energies)

    @cached_property
    def colour(self):
        return tinted(self.X)

    @cached_property
    def good(self):
        corners = np.random.default_rng(1).integers(0, 320, (max(6, len(self.X) // 6), 2))
        return np.array([TEXTURES[2][i:, j:][:151, :183] for i, j in corners])

    @cached_property
    def classifier(self):
        return self.saved("classifier", t.TextureClassifier().fit(self.X[:240], self.y[:240]))

    @cached_property
    def colour_classifier(self):
        return t.TextureClassifier().fit(self.colour[:240], self.y[:240])

    @cached_property
    def regressor(self):
        return t.TextureRegressor().fit(self.X[:240], self.numbers[:240])

    @cached_property
    def embedding(self):
        return t.TextureEmbedding().fit(self.X[:240])

    @cached_property
    def detector(self):
        return self.saved("detector", t.DefectDetector().fit(self.good[:40]))

    @cached_property
    def segmenter(self):
        return t.TextureSegmenter().fit([self.mosaic.image], [self.mosaic.marks])

    @cached_property
    def line_segmenter(self):
        return self.saved("line_segmenter", fit_lines(self.lines, self.mask))

    @cached_property
    def evaluation(self):
        return t.evaluation.compare_methods(self.paths, self.y, methods=["pyramid"])

    def saved(self, name, model):
        t.save_model(model, self.folder / f"{name}.tswt")
        return model

    def command(self, line):
        for name in re.findall(r"(\w+)\.tswt", line):
            getattr(self, name)
        words = [word.replace("{}", str(self.folder)) for word in line.split()]
        result = CliRunner().invoke(cli.tswt, [*words, "-j1"], catch_exceptions=False)
        assert result.exit_code == 0, result.output


def fit_lines(image, mask):
    return t.TextureSegmenter(zero_is_class=True).fit([image], [mask])


def drawn(display):
    display.figure_.savefig(io.BytesIO())
    plt.close(display.figure_)


JOBS = {
    "WaveletPacketEnergy, array": lambda w: t.WaveletPacketEnergy().fit_transform(w.X),
    "WaveletPacketEnergy, mixed sizes": lambda w: t.WaveletPacketEnergy().fit_transform(w.ragged),
    "WaveletPacketEnergy, files": lambda w: t.WaveletPacketEnergy().fit_transform(w.paths),
    "BottomUpPruner": lambda w: t.BottomUpPruner("best_basis").fit_transform(w.energies),
    "TopDownPruner": lambda w: t.TopDownPruner().fit_transform(w.energies),
    "PyramidDecomposer": lambda w: t.PyramidDecomposer().fit_transform(w.energies),
    "StructureTemplateClassifier.fit": lambda w: t.StructureTemplateClassifier().fit(w.maps, w.y),
    "StructureTemplateClassifier.predict_proba": lambda w: w.paper[-1].predict_proba(w.maps),
    "DominantChannelClassifier": lambda w: (
        t.DominantChannelClassifier().fit(w.energies, w.y).predict(w.energies)
    ),
    "structure_vectors": lambda w: t.structure_vectors(w.maps),
    "structural_entropy": lambda w: t.structural_entropy(w.maps, w.y),
    "strict_accuracy": lambda w: t.strict_accuracy(w.paper, w.X, w.y),
    "neg_structural_entropy": lambda w: t.neg_structural_entropy(w.paper, w.X, w.y),
    "TextureFeatures, array": lambda w: t.TextureFeatures().fit_transform(w.X),
    "TextureFeatures, mixed sizes": lambda w: t.TextureFeatures().fit_transform(w.ragged),
    "TextureFeatures, colour": lambda w: t.TextureFeatures().fit_transform(w.colour),
    "dense_features": lambda w: t.dense_features(w.mosaic.image, step=4),
    "dense_features, colour": lambda w: t.dense_features(tinted(w.mosaic.image), step=4),
    "region_features": lambda w: t.region_features(w.mosaic.image, w.regions),
    "region_features, colour": lambda w: t.region_features(tinted(w.mosaic.image), w.regions),
    "TextureClassifier.fit": lambda w: t.TextureClassifier().fit(w.X, w.y),
    "TextureClassifier.fit, colour": lambda w: t.TextureClassifier().fit(w.colour, w.y),
    "TextureClassifier.predict": lambda w: w.classifier.predict(w.X),
    "TextureClassifier.predict, colour": lambda w: w.colour_classifier.predict(w.colour),
    "TextureClassifier.predict, files": lambda w: w.classifier.predict(w.paths),
    "TextureClassifier.familiarity": lambda w: w.classifier.familiarity(w.X),
    "TextureClassifier.kneighbors": lambda w: w.classifier.kneighbors(w.X),
    "TextureRegressor.fit": lambda w: t.TextureRegressor().fit(w.X, w.numbers),
    "TextureRegressor.fit, colour": lambda w: t.TextureRegressor().fit(w.colour, w.numbers),
    "TextureRegressor.predict": lambda w: w.regressor.predict(w.X),
    "TextureRegressor.predict, files": lambda w: w.regressor.predict(w.paths),
    "TextureEmbedding.fit": lambda w: t.TextureEmbedding().fit(w.X),
    "TextureEmbedding.fit, colour": lambda w: t.TextureEmbedding().fit(w.colour),
    "TextureEmbedding.transform": lambda w: w.embedding.transform(w.X),
    "TextureEmbedding.transform, files": lambda w: w.embedding.transform(w.paths),
    "DefectDetector.fit": lambda w: t.DefectDetector().fit(w.good),
    "DefectDetector.fit, colour": lambda w: t.DefectDetector().fit(tinted(w.good)),
    "DefectDetector.predict": lambda w: w.detector.predict(w.good),
    "DefectDetector.defect_maps": lambda w: w.detector.defect_maps([w.lines]),
    "DefectDetector.find_defects": lambda w: w.detector.find_defects([w.lines]),
    "TextureSegmenter.fit": lambda w: t.TextureSegmenter().fit([w.mosaic.image], [w.mosaic.marks]),
    "TextureSegmenter.fit, examples": lambda w: t.TextureSegmenter().fit(w.X, w.y),
    "TextureSegmenter.fit, thin lines": lambda w: fit_lines(w.lines, w.mask),
    "TextureSegmenter.fit, thin lines, colour": lambda w: fit_lines(tinted(w.lines), w.mask),
    "TextureSegmenter.predict": lambda w: w.segmenter.predict([w.mosaic.image]),
    "TextureSegmenter.predict, thin lines": lambda w: w.line_segmenter.predict([w.lines]),
    "TextureSegmenter.predict_proba, thin lines": lambda w: w.line_segmenter.predict_proba(
        [w.lines]
    ),
    "save_model and load_model": lambda w: (
        t.save_model(w.paper, w.folder / "paper"),
        t.load_model(w.folder / "paper"),
    ),
    "load_textures": lambda w: datasets.load_textures(),
    "load_folder and find_images": lambda w: datasets.load_folder(w.folder / "photos"),
    "load_folder, a sheet": lambda w: datasets.load_folder(w.folder / "sheet.csv"),
    "find_repeats": lambda w: datasets.find_repeats(w.X),
    "find_repeats, colour": lambda w: datasets.find_repeats(w.colour),
    "find_repeats, files": lambda w: datasets.find_repeats(w.paths),
    "read_image": lambda w: datasets.read_image(w.folder / "image.png"),
    "read_marks": lambda w: datasets.read_marks(w.folder / "marks.png", zero_is_class=False),
    "sample_patches": lambda w: datasets.sample_patches(w.X, size=37, n_patches=6),
    "train_test_patches": lambda w: datasets.train_test_patches(w.X, size=37, n_patches=3),
    "make_mosaic": lambda w: datasets.make_mosaic(TEXTURES, shape=w.shape),
    "paper_experiment": lambda w: t.experiments.paper_experiment(w.plates, size=99, n_plates=50),
    "html_report": lambda w: t.report.html_report(w.evaluation),
    "evaluate_model": lambda w: t.evaluation.evaluate_model(w.classifier, w.paths, w.y),
    "evaluate_regressor": lambda w: t.evaluation.evaluate_regressor(w.paths, w.numbers),
    "TreeDisplay": lambda w: drawn(plot.TreeDisplay.from_estimator(w.paper, w.mosaic.image)),
    "TemplatesDisplay": lambda w: drawn(plot.TemplatesDisplay.from_estimator(w.paper, 1)),
    "EntropyDisplay": lambda w: drawn(plot.EntropyDisplay.from_estimator(w.paper, w.X, w.y)),
    "PredictionDisplay": lambda w: drawn(plot.PredictionDisplay.from_estimator(w.paper, w.X[0])),
    "PredictionDisplay, TextureClassifier": lambda w: drawn(
        plot.PredictionDisplay.from_estimator(w.classifier, w.mosaic.image)
    ),
    "DefectDisplay": lambda w: drawn(plot.DefectDisplay.from_estimator(w.detector, w.lines)),
    "SegmentationDisplay": lambda w: drawn(
        plot.SegmentationDisplay(w.mosaic.image, w.mosaic.labels).plot()
    ),
    "tswt evaluate (compare_methods)": lambda w: w.command("evaluate {}/photos"),
    "tswt evaluate, masks": lambda w: w.command("evaluate {}/pairs --zero-is-class --folds 2"),
    "tswt evaluate, defects": lambda w: w.command("evaluate {}/surfaces --report {}/report.html"),
    "tswt train": lambda w: w.command("train {}/photos -o {}/trained"),
    "tswt train --numeric": lambda w: w.command(
        "train {}/sheet.csv --target size --numeric -o {}/trained"
    ),
    "tswt train --method defects": lambda w: w.command(
        "train {}/surfaces -m defects -o {}/trained"
    ),
    "tswt predict": lambda w: w.command("predict {}/classifier.tswt {}/photos"),
    "tswt inspect": lambda w: w.command("inspect {}/detector.tswt {}/surfaces"),
    "tswt inspect --overlay": lambda w: w.command(
        "inspect {}/detector.tswt {}/surfaces --overlay {}/heat --defects {}/defects.csv"
    ),
    "tswt features": lambda w: w.command("features {}/photos"),
    "tswt features --regions": lambda w: w.command(
        "features {}/image.png --regions {}/regions.png"
    ),
    "tswt segment": lambda w: w.command(
        "segment {}/image.png --marks {}/marks.png -o {}/labels.png --overlay {}/look.png"
    ),
    "tswt segment, a folder": lambda w: w.command(
        "segment {}/photos/2 --model {}/line_segmenter.tswt -o {}/maps --csv {}/areas.csv"
    ),
    "tswt reproduce": lambda w: w.command("reproduce {}/photos/0 --size 41 --sets 1"),
}


def main(words):
    plt.switch_backend("agg")
    print("| job | small, ms | usual, ms | 10×, ms | growth | MB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        works = [Work(scale, f"{scratch}/{index}") for index, scale in enumerate(SIZES.values())]
        for name, job in JOBS.items():
            if words and not any(word in name for word in words):
                continue
            times = [best_seconds(lambda: job(work), 0.1, 2) for work in works]
            cells = " | ".join(f"{1e3 * seconds:,.1f}" for seconds in times)
            megabytes = peak_megabytes(lambda: job(works[-1]))
            print(
                f"| {name} | {cells} | {times[2] / times[1]:.1f}× | {megabytes:.0f} |", flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1:])
