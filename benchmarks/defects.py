"""DefectDetector's accuracy and speed, beside PatchCore's and AnomalyDINO's ways, on one core.

Usage: python benchmarks/defects.py accuracy FOLDER... [--peers CACHE] [--seeds 3] [--good 32]
       python benchmarks/defects.py speed [--peers]

Each FOLDER is in MVTec's layout. The peers need torch and transformers, and download their weights.
"""

from timing import best_seconds, peak_megabytes  # isort: skip

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from tswt_sklearn import DefectDetector
from tswt_sklearn._evaluation.defects import PixelCounts, auroc, find_cases
from tswt_sklearn._utils.text import format_table
from tswt_sklearn.datasets import load_textures, read_image
from tswt_sklearn.datasets.folders import find_good_images


def odd_ones(cases):
    """Every second case of each kind. No setting was chosen on these."""
    kinds = np.array([x.kind for x in cases])
    return np.array([(kinds[:at] == kind).sum() % 2 for at, kind in enumerate(kinds)], bool)


def aurocs(cases, scores, maps):
    """By image and by pixel: for all cases, and for the even and the odd ones of each kind."""
    is_odd, y = odd_ones(cases), np.array([x.is_defective for x in cases])
    pixels = [PixelCounts() for _ in range(3)]
    for case, heat, odd in zip(cases, maps, is_odd, strict=True):
        if (truth := case.read_truth(heat.shape)) is not None:
            pixels[1 + odd].add(heat, truth)
    pixels[0].counts = pixels[1].counts + pixels[2].counts
    parts = zip((..., ~is_odd, is_odd), pixels, strict=True)
    return [x for part, each in parts for x in (auroc(y[part], scores[part]), each.auroc())]


def ours(folder, seeds, n_good):
    """The AUROCs, the false alarms and the defects found, averaged over seeds."""
    good, cases, rows = find_good_images(folder), find_cases(folder), []
    images, y = [read_image(x.path) for x in cases], np.array([x.is_defective for x in cases])
    parts = True, ~odd_ones(cases), odd_ones(cases)
    for seed in range(seeds):
        chosen = np.sort(np.random.default_rng(seed).permutation(good)[:n_good])
        findings = list(DefectDetector(random_state=seed).fit(chosen)._inspect(images))
        scores, flagged = map(
            np.array, zip(*((x.score, x.is_defective) for x in findings), strict=True)
        )
        maps = (finding.heat_map() for finding in findings)
        verdicts = [flagged[part & kind].mean() for part in parts for kind in (~y, y)]
        rows.append([*aurocs(cases, scores, maps), *verdicts])
    return np.mean(rows, axis=0)


def theirs(name, cache, folder):
    import torch
    from defect_peers import PEERS, heat_map, patch_distances

    (describe, score), cases = PEERS[name], find_cases(folder)
    images, saved = (
        [read_image(x.path) for x in cases],
        cache / f"{folder.name}-{describe.__name__}.pt",
    )
    if not saved.exists():
        good = map(read_image, find_good_images(folder))
        cache.mkdir(parents=True, exist_ok=True)
        torch.save(list(patch_distances(describe, good, images)), saved)
    grids = torch.load(saved)
    maps = (heat_map(grid, x.shape[:2]) for grid, x in zip(grids, images, strict=True))
    return [*aurocs(cases, np.array(list(map(score, grids))), maps), *[np.nan] * 6]


def accuracy(options):
    methods = {"DefectDetector": partial(ours, seeds=options.seeds, n_good=options.good)}
    if options.peers:
        from defect_peers import PEERS

        methods |= {name: partial(theirs, name, options.peers) for name in PEERS}
    for name, method in methods.items():
        results = {folder.name: method(folder) for folder in options.folders}
        results["mean"] = np.mean(list(results.values()), axis=0)
        rows = [[name, "image / pixel", "even half", "odd half", "alarms / found", "even", "odd"]]
        for task, values in results.items():
            pairs = 100 * np.reshape(values, (-1, 2))
            rows.append([task, *(f"{a:.1f} / {b:.1f}".replace("nan / nan", "-") for a, b in pairs)])
        print(format_table(rows), end="\n\n", flush=True)


def surfaces(n_images, side, *, colour=False, parts=False):
    """Patches of gravel, from random places; or for parts, from nearly one place, with noise."""
    rng, plate = np.random.default_rng(side), load_textures().data[2]
    plate = np.pad(plate, (0, side), "symmetric")
    plate = np.dstack([plate, plate[::-1] // 4 + plate // 2, plate // 2]) if colour else plate
    corners = rng.integers(4 if parts else 512, size=(n_images, 2))
    patches = np.array([plate[i : i + side, j : j + side] for i, j in corners]) // 2
    return patches + rng.integers(8, size=patches.shape, dtype=np.uint8)


def speed(options):
    rows, peer = [["images", "fit, s", "maps, ms per 256²", "scores, MB", "DINOv2 / ours"]], np.nan
    if options.peers:
        from defect_peers import PEERS

        for name, (describe, _) in PEERS.items():
            peer = best_seconds(partial(describe, surfaces(1, 256)[0]), least=5)
            print(f"{name}: {1000 * peer:.0f} ms for 256², features alone")
    DefectDetector().fit(surfaces(3, 64, colour=True, parts=True)).defect_maps(surfaces(1, 64))
    for name, kind, side, n_images in [
        ("256² grey", {}, 256, 32),
        ("256² grey, one a call", {}, 256, 1),
        ("256² colour", {"colour": True}, 256, 32),
        ("256² colour, fixed layout", {"colour": True, "parts": True}, 256, 32),
        ("1024² grey", {}, 1024, 2),
        ("4096² grey", {}, 4096, 1),
        ("8192² grey", {}, 8192, 1),
    ]:
        model, X = DefectDetector(), surfaces(n_images, side, **kind)
        fit = best_seconds(partial(model.fit, surfaces(32, 256, **kind)), least=1)
        each = best_seconds(partial(model.defect_maps, X), 0.5, 1) * 256**2 / (n_images * side**2)
        memory = peak_megabytes(partial(model.score_samples, X))
        rows.append(
            [name, f"{fit:.1f}", f"{1000 * each:.2f}", f"{memory:.0f}", f"{peer / each:.0f}"]
        )
    print(format_table(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    commands = parser.add_subparsers(required=True)
    (command := commands.add_parser("accuracy")).set_defaults(run=accuracy)
    command.add_argument("folders", nargs="+", type=Path)
    command.add_argument("--peers", type=Path, help="a folder that keeps their results")
    command.add_argument("--seeds", type=int, default=3)
    command.add_argument("--good", type=int, default=32, help="training images")
    (command := commands.add_parser("speed")).set_defaults(run=speed)
    command.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    arguments.run(arguments)
