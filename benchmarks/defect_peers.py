"""Detectors on pretrained networks: a patch's score is its distance to the nearest good one.

Both see each image at its own size, and keep every good patch, with no coreset.
"""

from functools import cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch.nn import functional
from transformers import AutoModel

torch.set_num_threads(1)
torch.set_grad_enabled(False)
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
SEARCH_DEPTH = 64


@cache
def _network(name):
    return AutoModel.from_pretrained(name).eval()


def _pixels(image):
    return (torch.tensor(np.atleast_3d(image)).permute(2, 0, 1)[None] / 255 - MEAN) / DEVIATION


def resnet_patches(image):
    """PatchCore's: the second and third stages of ResNet-50, averaged over 3×3."""
    network = _network("microsoft/resnet-50")
    first, second, third, _ = network.encoder.stages
    fine = second(first(network.embedder(_pixels(image))))
    fine, coarse = (functional.avg_pool2d(maps, 3, 1, 1) for maps in (fine, third(fine)))
    coarse = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
    return torch.cat([fine, coarse], 1)[0].permute(1, 2, 0).contiguous()


def dinov2_patches(image):
    """AnomalyDINO's: the last layer's patch tokens of DINOv2-small, as unit vectors."""
    grid = [-(-side // 14) for side in image.shape[:2]]
    pixels = functional.interpolate(_pixels(image), [14 * n for n in grid], mode="bicubic")
    tokens = _network("facebook/dinov2-small")(pixels).last_hidden_state[0, 1:]
    return functional.normalize(tokens).reshape(*grid, -1)


def _highest(distances):
    return float(distances.max())


def _top_hundredth(distances):
    return float(distances.ravel().topk(max(1, distances.numel() // 100)).values.mean())


PEERS = {
    "PatchCore, ResNet-50": (resnet_patches, _highest),
    "AnomalyDINO, DINOv2-small": (dinov2_patches, _top_hundredth),
}


def patch_distances(describe, good, images):
    """Each image's grid of distances.

    The leading principal axes pick a candidate in each good image, and all axes decide among those.
    """
    banks = [describe(image).flatten(0, 1) for image in good]
    axes = torch.pca_lowrank(torch.cat([bank[::8] for bank in banks]), SEARCH_DEPTH)[2]
    shorts = [bank @ axes for bank in banks]
    for image in images:
        patches = describe(image)
        rows = patches.flatten(0, 1)
        short, best = rows @ axes, torch.full([len(rows)], torch.inf)
        for bank, other in zip(banks, shorts, strict=True):
            squares = torch.addmm(other.square().sum(1), short, other.T, alpha=-2)
            best = best.minimum((rows - bank[squares.numpy().argmin(1)]).norm(dim=1))
        yield best.reshape(patches.shape[:2])


def heat_map(distances, shape):
    """As both methods do it: enlarged, and smoothed with a Gaussian of 4 pixels."""
    return gaussian_filter(
        functional.interpolate(distances[None, None], shape, mode="bilinear")[0, 0], 4
    )
