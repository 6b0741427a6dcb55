"""Other texture descriptors, and the four heads of which each gets its best."""

from functools import cache

import numpy as np
from PIL import Image
from skimage.feature import local_binary_pattern
from sklearn.covariance import ShrunkCovariance
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import StandardScaler


def _grey(image):
    return image if image.ndim == 2 else np.asarray(Image.fromarray(image).convert("L"))


def lbp(image):
    """Roots of the histograms of uniform patterns at radii 1, 2 and 3."""
    image, histograms = _grey(image), []
    for radius in (1, 2, 3):
        codes = local_binary_pattern(image, 8 * radius, radius, "uniform").astype(np.intp)
        histograms.append(np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size)
    return np.sqrt(np.concatenate(histograms))


@cache
def _scattering(shape):
    # On a CPU, the NumPy front end is twice as fast as PyTorch's.
    from kymatio.scattering2d.frontend.numpy_frontend import ScatteringNumPy2D

    return ScatteringNumPy2D(J=3, shape=shape, L=8)


def scattering(image):
    """Logarithms of the mean scattering coefficients: 3 scales, 8 angles, 2 orders."""
    image = _grey(image)
    height, width = image.shape
    if height != width:  # Each new shape costs seconds of filter design.
        image = image[: height - height % 32, : width - width % 32]
    maps = _scattering(image.shape)(np.float32(image) / 255)
    return np.log(np.abs(maps.mean((1, 2))) + 1e-6)


def over_angles(features):
    """Rows of `scattering`, averaged over the first angle at each angle relative to it."""
    paths = [(0,)] + [(1, scale) for scale in range(3) for _ in range(8)]
    for scale, angle, next_scale, next_angle in np.ndindex(3, 8, 3, 8):
        paths += [(2, scale, next_scale, (next_angle - angle) % 8)] * (next_scale > scale)
    groups = ([path == wanted for path in paths] for wanted in dict.fromkeys(paths))
    return np.transpose([features[:, group].mean(axis=1) for group in groups])


@cache
def _dinov2():
    from transformers import AutoModel

    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


def dinov2(image):
    """The class token and the mean patch token, of the image resized to 224²."""
    import torch

    resized = Image.fromarray(image).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
    rgb = np.float32(resized).transpose(2, 0, 1) / 255
    mean, deviation = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    with torch.inference_mode():
        tokens = _dinov2()(torch.from_numpy((rgb - mean) / deviation)[None]).last_hidden_state[0]
    return torch.cat([tokens[0], tokens[1:].mean(0)]).numpy()


PEERS = {"LBP": lbp, "Kymatio": scattering, "DINOv2": dinov2}


def head_predictions(train, y, test):
    """Labels from two shrinkage LDAs, and from RBF kernel ridge with and without whitening."""
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    classes, y = np.unique(y, return_inverse=True)
    targets = np.eye(len(classes))[y]
    means = targets.T @ train / targets.sum(0)[:, None]

    def whitening(shrinkage):
        covariance = ShrunkCovariance(shrinkage=shrinkage, store_precision=False)
        values, vectors = np.linalg.eigh(covariance.fit(train - means[y]).covariance_)
        return vectors / np.sqrt(values)

    light, heavy = whitening(0.1), whitening(0.4)
    for matrix in (light, heavy):
        yield classes[euclidean_distances(test @ matrix, means @ matrix).argmin(1)]
    for matrix in (np.eye(len(heavy)), heavy):
        gamma = 0.5 / euclidean_distances(train @ matrix, squared=True).mean()
        ridge = KernelRidge(1e-3, kernel="rbf", gamma=gamma)
        ridge.fit(train @ matrix, targets - targets.mean(0))
        yield classes[ridge.predict(test @ matrix).argmax(1)]
