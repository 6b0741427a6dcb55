"""The texture features by name, in plain double-precision NumPy, from their definitions."""

import numpy as np
from scipy.ndimage import correlate

SMOOTH = np.outer([1, 2, 1], [1, 2, 1]) / 16
DX = np.outer([0.09, 0.32, 0.09], [-1, 0, 1])
BLOB = -np.array([[0.12, 0.23, 0.12], [0.23, -1.4, 0.23], [0.12, 0.23, 0.12]])
PLUS = 0.35 * np.array([[0, -1, 0], [1, 0, 1], [0, -1, 0]])
CROSS = 0.27 * np.outer([-1, 0, 1], [-1, 0, 1])
DIRECTIONS = {"0": (0, 1), "45": (1, 1), "90": (1, 0), "135": (1, -1)}
PAD = 64  # A multiple of every scale's spacing, and beyond the reach of all.


def filtered(plane, stencil, step):
    spread = np.zeros((2 * step + 1, 2 * step + 1))
    spread[::step, ::step] = stencil
    return correlate(plane, spread, mode="constant")


def dot(a, b):
    return (a * np.conj(b)).real


def jet(plane, step):
    """Contrast; then gradient and saddle as complex numbers, and blob, each over the contrast."""
    gradient = filtered(plane, DX, step) + 1j * filtered(plane, DX.T, step)
    saddle = filtered(plane, PLUS, step) + 1j * filtered(plane, CROSS, step)
    blob = filtered(plane, BLOB, step)
    contrast = np.sqrt(abs(gradient) ** 2 + abs(saddle) ** 2 + blob**2)
    divisor = np.where(contrast > 1e-12, contrast, np.inf)
    return contrast, gradient / divisor, saddle / divisor, blob / divisor


def grey_features(fine, coarse, valid, counted, step):
    contrast, gradient, saddle, blob = (x[counted] for x in jet(fine, step))
    wide, wide_gradient, wide_saddle, wide_blob = (x[counted] for x in jet(coarse, 2 * step))
    edge, wide_edge = abs(gradient), abs(wide_gradient)
    along = saddle * np.conj(gradient**2) / (edge**2 + 0.01)
    bend, share = along.real, contrast / np.maximum(contrast + wide, 1e-12)
    maps = {
        "edge": edge,
        "saddle": abs(saddle),
        "blob_size": abs(blob),
        "blob": blob,
        "blob_edge": blob * edge,
        "blob_saddle": blob * abs(saddle),
        "blob_cubed": blob**3,
        "bend": bend,
        "line": blob * bend,
        "bend_edge": bend * edge,
        "bend_size": abs(bend),
        "twist_size": abs(along.imag),
        "next_edges": dot(gradient, wide_gradient),
        "next_saddles": dot(saddle, wide_saddle),
        "next_blobs": blob * wide_blob,
        "next_parallel": dot(gradient**2, wide_gradient**2),
        "next_blobs_fine_sign": blob**2 * wide_blob,
        "next_blobs_coarse_sign": blob * wide_blob**2,
        "next_blob_on_edge": blob * wide_edge,
        "next_edge_on_blob": edge * wide_blob,
        "next_edge_on_edge": edge * wide_edge,
        "next_saddle_along_edge": dot(saddle, wide_gradient**2),
        "next_line_along_edge": dot(saddle, wide_gradient**2) * blob,
        "next_edge_along_saddle": dot(gradient**2, wide_saddle),
        "next_edge_along_line": dot(gradient**2, wide_saddle) * wide_blob,
        "share": share,
        "share_blob": share * blob,
        "share_edge": share * edge,
        "share_next_blob": share * wide_blob,
    }
    fits = {
        "edge": edge,
        "bright_spot": blob,
        "dark_spot": -blob,
        "bright_line": 0.75 * (abs(saddle) + blob),
        "dark_line": 0.75 * (abs(saddle) - blob),
        "saddle": 1.1 * abs(saddle),
    }
    bar = 0.85 * np.max(list(fits.values()), axis=0)
    maps |= {f"form_{name}": np.maximum(fit - bar, 0) for name, fit in fits.items()}
    out = {name: values.mean() for name, values in maps.items()}

    strong = {
        1: {name: maps[name] for name in ("edge", "saddle", "blob_size")}
        | {"blob": blob * abs(blob)},
        2: {name: maps[name] for name in ("blob", "line", "next_blobs", "next_edges")},
        4: {"edge": edge**2} | {name: maps[name] for name in ("blob", "line", "share")},
    }
    for power, family in strong.items():
        for name, values in family.items():
            out[f"strong{power}_{name}"] = np.average(values, weights=contrast**power)

    for name, order, mean in [
        ("edge", 2, np.mean(gradient**2)),
        ("edge", 4, np.mean(gradient**4)),
        ("saddle", 4, np.mean(saddle**2)),
        ("line", 2, np.mean(blob * saddle)),
        ("strong2_edge", 2, np.average(gradient**2, weights=contrast**2)),
    ]:
        parts = {"cos": mean.real, "sin": mean.imag, "anisotropy": abs(mean)}
        out |= {f"{name}_{part}{order}": value for part, value in parts.items()}

    detail, energy = (fine - coarse) * valid, np.mean(contrast**2)
    here = detail[counted] * (contrast > 1e-12)
    out["detail"] = np.mean(here**2) / energy
    for lag in (1, 2):
        echoes = {}
        for angle, direction in DIRECTIONS.items():
            shift = np.multiply(direction, lag * step)
            both = np.roll(detail, shift, (0, 1)) + np.roll(detail, -shift, (0, 1))
            echoes[angle] = here * both[counted]
        echoes |= {"all": sum(echoes.values()), "strength": sum(map(abs, echoes.values()))}
        out |= {f"echo{lag}_{name}": echo.mean() / energy for name, echo in echoes.items()}

    value = fine[counted]
    standard = (value - value.mean()) / value.std()
    means = {power: np.mean(contrast**power) ** (1 / power) for power in (0.5, 1, 2, 4)}
    return out | {
        "brightness": value.mean(),
        "contrast": means[1] ** (1 / 8),
        "evenness_low": np.sqrt(means[0.5] / means[1]),
        "evenness_mid": means[1] / means[2],
        "evenness_high": means[2] / means[4],
        "contrast_to_spread": means[1] / (means[1] + value.std()),
        "skew": np.arcsinh(np.mean(standard**3)),
        "bright_contrast": np.average(standard, weights=contrast),
        "bright_blob": np.mean(standard * blob),
    }


def tint_features(tint, grey, counted, step):
    contrast, gradient, _, blob = (x[counted] for x in jet(tint, step))
    grey_contrast, grey_gradient, _, grey_blob = (x[counted] for x in jet(grey, step))
    tint, grey = tint[counted], grey[counted]
    return {
        "tint": tint.mean(),
        "tint_spread": tint.std() / (tint.std() + grey.std()),
        "tint_brightness": np.cov(tint, grey, bias=True)[0, 1] / (tint.std() + grey.std()) ** 2,
        "tint_contrast": contrast.mean() / (contrast.mean() + grey_contrast.mean()),
        "tint_edges": np.average(dot(gradient, grey_gradient), weights=contrast),
        "tint_blobs": np.average(blob * grey_blob, weights=contrast),
        "tint_blob": np.average(blob * abs(blob), weights=contrast),
        "tint_blob_size": np.average(abs(blob), weights=contrast),
    }


def texture_features(image, n_scales):
    """Features of a grey or RGB float image, maybe masked, at the scales that it holds.

    Nothing is subsampled here but the positions that count.
    """
    pixels = np.atleast_3d(np.ma.filled(image, 0)).transpose(2, 0, 1)
    visible = ~np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)
    grey = pixels[0] if len(pixels) == 1 else np.tensordot([0.2125, 0.7154, 0.0721], pixels, 1)
    planes = [np.pad(plane, PAD) for plane in [grey, *(pixels - grey)[: 3 * (len(pixels) > 1)]]]
    valid, inside, out = np.pad(visible, PAD) * 1.0, np.pad(np.ones_like(visible), PAD), {}
    for scale in range(n_scales):
        step, spacing = 2**scale, max(1, 2**scale // 2)
        cover = filtered(valid, SMOOTH, step)
        coarse = [filtered(x * valid, SMOOTH, step) / np.maximum(cover, 1e-9) for x in planes]
        counted = np.zeros(valid.shape, bool)
        counted[::spacing, ::spacing] = cover[::spacing, ::spacing] > 0.99
        if counted.any():
            found = grey_features(planes[0], coarse[0], valid, counted, step)
            for channel, tint in enumerate(planes[1:]):
                colour = tint_features(tint, planes[0], counted, step)
                found |= {f"c{channel}_{name}": value for name, value in colour.items()}
            out |= {f"s{scale}_{name}": value for name, value in found.items()}
        planes, valid = coarse, (cover >= 0.5) * inside * 1.0
    return out
