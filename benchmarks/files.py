"""Files and lazy stacks: the rate of a folder of PNGs, and memory against the number of images.

Usage: python benchmarks/files.py FOLDER_OF_CLASS_FOLDERS_OF_PNGS
"""

from timing import best_seconds, peak_megabytes  # isort: skip

import subprocess
import sys
import tempfile
from pathlib import Path

import dask.array
import h5py
import imagecodecs
import numpy as np
import zarr
from PIL import Image

from tswt_sklearn import WaveletPacketEnergy
from tswt_sklearn.datasets import find_images

DECODERS = {
    "imagecodecs": lambda path: imagecodecs.png_decode(Path(path).read_bytes()),
    "Pillow": lambda path: np.asarray(Image.open(path)),
}


def rate(paths):
    energy = WaveletPacketEnergy().fit(paths)
    by_shape = {}
    for image in map(DECODERS["imagecodecs"], paths):
        by_shape.setdefault(image.shape, []).append(image)
    stacks = [np.array(images) for images in by_shape.values()]
    kernel = best_seconds(lambda: [energy.transform(stack) for stack in stacks], 1)
    ours = best_seconds(lambda: energy.transform(paths), 2)
    for name, decode in DECODERS.items():
        decoding = best_seconds(lambda: [decode(path).size for path in paths], 2)
        print(f"a folder of PNGs: {(decoding + kernel) / ours:.0%} of the rate of {name} + kernel")


def extra_megabytes(X, n_images):
    energy = WaveletPacketEnergy(n_jobs=2).fit(X[:2])
    energy.transform(X[:2])
    return peak_megabytes(lambda: energy.transform(X)) - n_images * 85 * 8 / 1e6


def memory(scratch):
    rng = np.random.default_rng(0)
    paths = [str(scratch / f"{index}.png") for index in range(100_000)]
    content = imagecodecs.png_encode(rng.integers(0, 256, (32, 32), np.uint8))
    for path in paths:
        Path(path).write_bytes(content)
    for n in (10_000, 100_000):
        print(f"{n:,} small files: {extra_megabytes(paths[:n], n):.1f} MB beyond the results")

    shape, image = (20_000, 256, 256), rng.integers(0, 256, (256, 256), np.uint8)
    lazy = dask.array.broadcast_to(image, shape, chunks=(100, 256, 256)) + np.uint8(1)
    lazy.to_zarr(scratch / "stack.zarr")
    lazy.to_hdf5(scratch / "stack.h5", "images")
    with h5py.File(scratch / "stack.h5") as file:
        stacks = {"Dask": lazy, "zarr": zarr.open(scratch / "stack.zarr"), "h5py": file["images"]}
        for name, stack in stacks.items():
            print(f"20,000 images of 256² in {name}: {extra_megabytes(stack, 20_000):.0f} MB")


def main(folder):
    rate(find_images(folder))
    for arguments in (["--help"], ["demo"], ["evaluate", folder]):
        command = [sys.executable, "-m", "tswt_sklearn", *arguments]
        seconds = best_seconds(
            lambda: subprocess.run(command, capture_output=True, check=True), 0, 2
        )
        print(f"tswt {arguments[0]}: {seconds:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        memory(Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
