"""Slow, obviously right versions of the paper's method, on PyWavelets' paths."""

from itertools import product

import numpy as np
import pywt


def paths(depth):
    return ["".join(path) for level in range(depth + 1) for path in product("ahvd", repeat=level)]


def energies(image, wavelet="db10", depth=3, mode="periodization", remove_mean=True):
    image = np.asarray(image, float)
    tree = pywt.WaveletPacket2D(image - remove_mean * image.mean(), wavelet, mode, depth)
    return np.array([np.abs(tree[path].data).mean() for path in paths(depth)])


def assert_energies_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.max(expected))


def children(path):
    return [path + band for band in "ahvd"]


def bottom_up_leaves(energy, depth, rule, margin, path=""):
    """The leaves below a node, and their cost."""
    if len(path) == depth:
        return [path], energy[path]
    below = [bottom_up_leaves(energy, depth, rule, margin, child) for child in children(path)]
    leaves = [leaf for found, _ in below for leaf in found]
    cost = sum(cost for _, cost in below) / 4
    if rule == "best_basis":
        keep = cost < (1 - margin) * energy[path]
    else:
        mean = sum(energy[child] for child in children(path)) / 4
        keep = energy[path] <= (1 + margin) * mean or (rule == "paper" and len(leaves) > 4)
    return (leaves, cost) if keep else ([path], energy[path])


def top_down_leaves(energy, depth, C, among):
    leaves, level = [], children("") if depth else [""]
    while level and len(level[0]) < depth:
        following = []
        for node in level:
            rivals = level if among == "level" else children(node[:-1])
            if energy[node] < C * max(energy[rival] for rival in rivals):
                leaves.append(node)
            else:
                following += children(node)
        level = following
    return leaves + level


def as_map(energy, leaves, depth):
    return [energy[path] if path in leaves else np.nan for path in paths(depth)]


def read_map(row, depth):
    """A row's leaves with their energies, and its set of split nodes."""
    present = {p: value for p, value in zip(paths(depth), row, strict=True) if not np.isnan(value)}
    split = {path[:n] for path in present for n in range(len(path))}
    return {path: value for path, value in present.items() if path not in split}, frozenset(split)


def class_distances(train, y, test, depth, distance):
    groups = {}
    for row, label in zip(train, y, strict=True):
        leaves, split = read_map(row, depth)
        groups.setdefault((label, split), []).append(leaves)
    d = len(paths(depth - 1)) if depth else 0
    out = np.full((len(test), len(set(y))), np.inf)
    for i, row in enumerate(test):
        leaves, split = read_map(row, depth)
        for (label, template_split), members in groups.items():
            gaps = [e - np.mean([m.get(path, 0) for m in members]) for path, e in leaves.items()]
            De = np.linalg.norm(gaps)
            factor = np.exp(len(split ^ template_split) ** 0.5 / d) if d else 1.0
            value = {"D-1": De * factor, "D-2": De, "D-3": factor}[distance]
            column = sorted(set(y)).index(label)
            out[i, column] = min(out[i, column], value)
    return out
