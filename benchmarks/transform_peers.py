"""The same energies from other libraries, each in every way that might be its fastest.

All work in single precision, as our kernel does, and get images in batches of several sizes.
"""

from functools import partial

import ndwt
import numpy as np
import pywt


def _centred(images):
    images = images.astype(np.float32, copy=False)
    return images - images.mean((1, 2), keepdims=True)


def _energy(bands):
    return np.abs(bands).mean((-2, -1))


def packet_tree(images, wavelet, depth):
    tree = pywt.WaveletPacket2D(_centred(images), wavelet, "periodization", depth)
    nodes = [tree] + [node for level in range(depth) for node in tree.get_level(level + 1)]
    return np.transpose([_energy(node.data) for node in nodes])


def batched_dwt2(images, wavelet, depth):
    bands = _centred(images)[:, None]
    energies = [_energy(bands)]
    for level in range(depth):
        low, details = pywt.dwt2(bands, wavelet, "periodization")
        energies.append(np.stack([_energy(b) for b in (low, *details)], 2).reshape(len(low), -1))
        if level < depth - 1:
            bands = np.stack([low, *details], 2).reshape(len(low), -1, *low.shape[2:])
    return np.hstack(energies)


def _ndwt(step, regroup, images, wavelet, depth):
    """ndwt leaves the four bands in the quadrants of its output, and needs even sides."""
    wavelet = getattr(ndwt.Wavelet, "Daubechies" + wavelet[2:])
    bands = _centred(images)
    energies = [_energy(bands)]
    bands = bands[:, :, None, :]
    for level in range(depth):
        n, height, across, width = bands.shape
        if height % 2 or width % 2:
            bands = np.pad(bands, ((0, 0), (0, height % 2), (0, 0), (0, width % 2)), "edge")
        height, width = (height + 1) // 2, (width + 1) // 2
        bands = step(wavelet, bands, axes=(1, 3), level=1).reshape(2 * n, height, 2 * across, width)
        sums = np.einsum("ijkl->ik", np.abs(bands))
        energies.append(sums / (height * width))
        if regroup and level < depth - 1:
            bands = bands.transpose(0, 2, 1, 3).reshape(-1, height, 1, width)
    return energies


def variants(peer, wavelet):
    if peer == "ndwt":
        lifting = partial(ndwt.lwt, bc=ndwt.BoundaryCondition.Periodic)
        ways = [
            partial(_ndwt, step, regroup) for step in (ndwt.dwt_per, lifting) for regroup in (0, 1)
        ]
        return ways if hasattr(ndwt.Wavelet, "Daubechies" + wavelet[2:]) else []
    return [{"WaveletPacket2D": packet_tree, "dwt2": batched_dwt2}[peer]]


PEERS = ("WaveletPacket2D", "dwt2", "ndwt")
