"""WaveletPacketEnergy.transform against its peers, on one core.

Usage: python benchmarks/transform.py [--random N] [--seed S]
"""

from timing import best_seconds  # isort: skip

import argparse

import numpy as np
from transform_peers import PEERS, batched_dwt2, variants

from tswt_sklearn import WaveletPacketEnergy

# images, height, width, wavelet, depth, type
WORKLOADS = [
    (200, 256, 256, "db10", 3, "float32"),
    (200, 256, 256, "db10", 3, "uint8"),
    (1, 256, 256, "db10", 3, "float32"),
    (200, 256, 256, "db1", 1, "float32"),
    (5000, 24, 24, "db1", 1, "float32"),
    (5000, 24, 24, "db4", 4, "uint8"),
    (2000, 32, 32, "db1", 5, "float32"),
    (1000, 33, 47, "db20", 2, "float64"),
    (1, 24, 24, "db1", 1, "float32"),
    (1, 64, 64, "db2", 3, "uint8"),
    (100, 199, 301, "db2", 2, "float64"),
    (1, 1024, 1024, "db1", 3, "float32"),
    (1, 1536, 2048, "db6", 4, "uint8"),
    (1, 24, 4096, "db4", 3, "float32"),
    (1, 4096, 4096, "db1", 1, "float32"),
    (1, 4096, 4096, "db10", 5, "float64"),
]


def random_workloads(count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        height, width = (int(24 * (4096 / 24) ** rng.random()) for _ in range(2))
        n_images = rng.choice([1, max(1, 4_000_000 // (height * width))])
        depth = rng.integers(1, min(6, min(height, width).bit_length()))
        wavelet = rng.choice(["db1", "db2", "db3", "db4", "db7", "db10", "db20"])
        yield (
            n_images,
            height,
            width,
            str(wavelet),
            depth,
            rng.choice(["uint8", "float32", "float64"]),
        )


def peer_seconds(peer, images, wavelet, depth):
    """A peer's time for all the images, with its fastest variant and batch size."""

    def seconds(way, size, images, least):
        def run():
            return [way(images[i : i + size], wavelet, depth) for i in range(0, len(images), size)]

        return best_seconds(run, 0.02, least)

    sizes = {min(len(images), max(1, pixels // images[0].size)) for pixels in (1, 1 << 16, 1 << 19)}
    trials = {
        (way, size): seconds(way, size, images[:size], 1) / size
        for way in variants(peer, wavelet)
        for size in sizes
    }
    return seconds(*min(trials, key=trials.get), images, 4) if trials else np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, help="draw this many workloads at random instead")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"| images | wavelet | depth | type | µs an image | {' | '.join(PEERS)} |")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    leads = []
    workloads = random_workloads(options.random, options.seed) if options.random else WORKLOADS
    for n_images, height, width, wavelet, depth, dtype in workloads:
        images = np.random.default_rng(0).integers(0, 256, (n_images, height, width)).astype(dtype)
        energy = WaveletPacketEnergy(wavelet, depth).fit(images)
        expected = batched_dwt2(images[:1], wavelet, depth) / (255 if dtype == "uint8" else 1)
        np.testing.assert_allclose(
            energy.transform(images[:1]), expected, atol=1e-4 * expected.max()
        )
        ours = best_seconds(lambda: energy.transform(images), 0.1, 4)
        ratios = [peer_seconds(peer, images, wavelet, depth) / ours for peer in PEERS]
        leads.append(np.nanmin(ratios))
        cells = " | ".join("" if np.isnan(ratio) else f"{ratio:.1f}×" for ratio in ratios)
        print(
            f"| {n_images} of {height}×{width} | {wavelet} | {depth} | {dtype} "
            f"| {ours / n_images * 1e6:,.1f} | {cells} |",
            flush=True,
        )
    print(
        f"\nOver the fastest peer: worst {min(leads):.1f}×, median {np.median(leads):.1f}×; "
        f"{np.greater_equal(leads, 5).sum()} of {len(leads)} at 5× or more."
    )


if __name__ == "__main__":
    main()
