"""Every public estimator, function and command: small, usual, and ten times the usual.

Usage: python benchmarks/breadth.py [WORD ...]   (only the rows whose name has one of the words)

Times are on one core. Memory is the peak that Python and NumPy add, on the largest input.
"""

from timing import best_seconds, peak_megabytes  # isort: skip

import io
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from click.testing import CliRunner
from PIL import Image
from sklearn.pipeline import make_pipeline

import tswt_sklearn as t
from tswt_sklearn import cli, datasets, plot

SIZES = {"small": 0.05, "usual": 1, "10×": 10}
TEXTURES = datasets.load_textures().data


class Work:
    """Inputs of one size. Usual: 240 images near 151×183 in 6 classes, and a 611×743 picture."""

    def __init__(self, scale, folder):
        rng, n = np.random.default_rng(0), round(240 * scale)
        self.folder, self.y = Path(folder), np.arange(n) % 6
        sources = [*TEXTURES, *TEXTURES.transpose(0, 2, 1)[:, ::2, ::2]]
        corners, self.paths = rng.integers(0, 60, (n, 2)), []
        self.X = np.array(
            [sources[c][i:, j:][:151, :183] for c, (i, j) in zip(self.y, corners, strict=True)]
        )
        self.ragged = [x[i:, j:] for x, (i, j) in zip(self.X, corners, strict=True)]
        for index, (image, label) in enumerate(zip(self.ragged, self.y, strict=True)):
            self.paths.append(self.folder / "photos" / str(label) / f"{index}.png")
            self.paths[-1].parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(self.paths[-1], compress_level=1)
        self.shape = (round(611 * scale**0.5), round(743 * scale**0.5))
        self.mosaic = datasets.make_mosaic(TEXTURES, shape=self.shape, random_state=0)
        Image.fromarray(self.mosaic.image).save(self.folder / "image.png")
        Image.fromarray(self.mosaic.marks.astype(np.uint8)).save(self.folder / "marks.png")
        self.plates = [np.roll(TEXTURES[i % 3], 9 * i, 1) for i in range(max(2, round(5 * scale)))]
        steps = t.WaveletPacketEnergy(), t.BottomUpPruner(), t.StructureTemplateClassifier()
        self.paper = make_pipeline(*steps).fit(self.X[:240], self.y[:240])
        self.energies = self.paper[0].transform(self.X)
        self.maps = self.paper[1].transform(self.energies)

    @cached_property
    def classifier(self):
        model = t.TextureClassifier().fit(self.X[:240], self.y[:240])
        t.save_model(model, self.folder / "model")
        return model

    @cached_property
    def segmenter(self):
        return t.TextureSegmenter().fit([self.mosaic.image], [self.mosaic.marks])

    @cached_property
    def evaluation(self):
        return t.evaluation.compare_methods(self.paths, self.y, methods=["pyramid"])

    def command(self, line):
        if "{}/model" in line:
            assert self.classifier
        result = CliRunner().invoke(
            cli.tswt, [*line.replace("{}", str(self.folder)).split(), "-j1"]
        )
        assert result.exit_code == 0, result.output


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
    "TextureClassifier.fit": lambda w: t.TextureClassifier().fit(w.X, w.y),
    "TextureClassifier.predict": lambda w: w.classifier.predict(w.X),
    "TextureClassifier.kneighbors": lambda w: w.classifier.kneighbors(w.X),
    "TextureSegmenter.fit": lambda w: t.TextureSegmenter().fit([w.mosaic.image], [w.mosaic.marks]),
    "TextureSegmenter.fit, examples": lambda w: t.TextureSegmenter().fit(w.X, w.y),
    "TextureSegmenter.predict": lambda w: w.segmenter.predict([w.mosaic.image]),
    "save_model and load_model": lambda w: (
        t.save_model(w.paper, w.folder / "paper"),
        t.load_model(w.folder / "paper"),
    ),
    "load_textures": lambda w: datasets.load_textures(),
    "load_folder and find_images": lambda w: datasets.load_folder(w.folder / "photos"),
    "read_image": lambda w: datasets.read_image(w.folder / "image.png"),
    "read_marks": lambda w: datasets.read_marks(w.folder / "marks.png"),
    "sample_patches": lambda w: datasets.sample_patches(w.X, size=37, n_patches=6),
    "train_test_patches": lambda w: datasets.train_test_patches(w.X, size=37, n_patches=3),
    "make_mosaic": lambda w: datasets.make_mosaic(TEXTURES, shape=w.shape),
    "paper_experiment": lambda w: t.experiments.paper_experiment(w.plates, size=99, n_plates=50),
    "html_report": lambda w: t.report.html_report(w.evaluation),
    "TreeDisplay": lambda w: drawn(plot.TreeDisplay.from_estimator(w.paper, w.mosaic.image)),
    "TemplatesDisplay": lambda w: drawn(plot.TemplatesDisplay.from_estimator(w.paper, 1)),
    "EntropyDisplay": lambda w: drawn(plot.EntropyDisplay.from_estimator(w.paper, w.X, w.y)),
    "PredictionDisplay": lambda w: drawn(plot.PredictionDisplay.from_estimator(w.paper, w.X[0])),
    "SegmentationDisplay": lambda w: drawn(
        plot.SegmentationDisplay(w.mosaic.image, w.mosaic.labels).plot()
    ),
    "tswt evaluate (compare_methods)": lambda w: w.command("evaluate {}/photos"),
    "tswt train": lambda w: w.command("train {}/photos -o {}/trained"),
    "tswt predict": lambda w: w.command("predict {}/model {}/photos"),
    "tswt features": lambda w: w.command("features {}/photos"),
    "tswt segment": lambda w: w.command(
        "segment {}/image.png --marks {}/marks.png -o {}/labels.png --overlay {}/look.png"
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
