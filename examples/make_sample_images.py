"""Write the images that the README and the manual use, from the bundled textures.

Usage: python examples/make_sample_images.py FOLDER

photos/       eight tiles each of brick, grass and gravel, in one subfolder a class
new/          two more tiles of each, from the other half of its photograph
parts/        four more tiles of gravel, of which three have a flaw drawn in
mosaic.png    a picture made of the three textures
strokes.png   a mark of one colour on each texture in it, on a transparent ground
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import draw

from tswt_sklearn.datasets import load_textures, make_mosaic

SIDE = 128
BRUSHES = np.array([(0, 0, 0, 0), (0, 90, 255, 255), (0, 200, 0, 255), (255, 0, 0, 255)], np.uint8)


def sample_images():
    """Each image, by its path."""
    textures, names = load_textures(return_X_y=True)
    tiles = textures.reshape(3, 4, SIDE, 4, SIDE).swapaxes(2, 3).reshape(3, 16, SIDE, SIDE)
    images = {}
    for name, row in zip(names, tiles, strict=True):
        images |= {f"photos/{name}/{n}.png": tile for n, tile in enumerate(row[:8], 1)}
    images |= {f"new/{n}.png": tile for n, tile in enumerate([*tiles[:, 8], *tiles[:, 15]], 1)}

    good, scratched, stained, patched = tiles[2, 9:13].copy()
    scratched[draw.polygon([30, 34, 94, 90], [20, 20, 105, 105])] = 245
    stained[draw.ellipse(50, 75, 14, 20)] //= 3
    patched[draw.disk((80, 50), 24)] = tiles[0, 9][draw.disk((80, 50), 24)]
    parts = {"good": good, "scratched": scratched, "stained": stained, "patched": patched}
    images |= {f"parts/{name}.png": part for name, part in parts.items()}

    mosaic = make_mosaic(textures, shape=(320, 512), n_regions=6, waviness=0.1, random_state=0)
    return images | {"mosaic.png": mosaic.image, "strokes.png": BRUSHES[mosaic.marks]}


def write_sample_images(folder):
    for name, image in sample_images().items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    if any(Path(sys.argv[1]).glob("*")):
        sys.exit(f"{sys.argv[1]} is not empty. Name a new folder.")
    write_sample_images(sys.argv[1])
