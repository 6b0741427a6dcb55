"""What limits the paper's method: other classifiers on its energies, in its no-overlap experiment.

Usage: python benchmarks/paper_limits.py FOLDER_OF_BRODATZ_PLATES [SEED]
"""

import sys

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tswt_sklearn import BottomUpPruner, StructureTemplateClassifier, WaveletPacketEnergy
from tswt_sklearn.datasets import find_images, read_image, sample_patches

N_SETS, N_PLATES, N_PATCHES = 20, 25, 100

logarithms = FunctionTransformer(np.log)
lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
MODELS = {
    "best basis, templates (D-1)": make_pipeline(
        BottomUpPruner("best_basis"), StructureTemplateClassifier()
    ),
    "no pruner, templates (D-1)": StructureTemplateClassifier(),
    "logarithms, nearest neighbour": make_pipeline(logarithms, KNeighborsClassifier(1)),
    "shrinkage LDA": lda,
    "logarithms, shrinkage LDA": make_pipeline(logarithms, lda),
}


def energies(path, seed):
    """Of patches from the top half of a plate's centre, and from its bottom half."""
    centre = read_image(path)[64:576, 64:576]
    cut = sample_patches([centre], size=256, n_patches=N_PATCHES, grid=(2, 1), random_state=seed)
    return WaveletPacketEnergy().fit_transform(cut.data).reshape(2, N_PATCHES, -1)


def main(folder, seed=0):
    # Drawn as `paper_experiment` draws them, so that the first rows repeat its Table 1.
    paths, rng = find_images(folder), np.random.RandomState(int(seed))
    sets = [rng.choice(len(paths), N_PLATES, replace=False) for _ in range(N_SETS)]
    plates = np.array(list(map(energies, paths, rng.randint(2**31 - 1, size=len(paths)))))
    for name, model in MODELS.items():
        scores = []
        for chosen in sets:
            (train, test), y = np.hstack(plates[chosen]), chosen.repeat(N_PATCHES)
            scores.append(100 * model.fit(train, y).score(test, y))
        print(f"{name:32}{np.mean(scores):5.1f}   from {min(scores):.1f} to {max(scores):.1f}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
