"""Maps of an image as files that keep its pixel size, its place on earth and its slices."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image

from .._utils.pictures import encode
from .._utils.signature import SOFTWARE
from .calibration import Calibration

TIFF_SUFFIXES = (".tif", ".tiff")
_GDAL_NODATA = 42113


def label_png(
    labels: np.ndarray, colors: Mapping[int, str], no_data: int, calibration: Calibration
) -> bytes:
    """The labels as a palette's indices, so that a viewer shows them. Index 0 is black."""
    image = Image.fromarray(labels)
    # In a palette 255 means "ignore". As a label it stays grey, where it shows as white.
    if labels.dtype == np.uint8 and max(colors) < 255:
        entries = (colors.get(index, "#000000")[1:] for index in range(256))
        image.putpalette(bytes.fromhex("".join(entries)))
    if no_data and (labels == no_data).any():
        image.info["transparency"] = no_data
    return encode(image, ".png", calibration.dpi)


def write_tiff(
    file: BinaryIO,
    slices: Iterable[np.ndarray],
    n_slices: int,
    calibration: Calibration,
    *,
    no_data: float | None = None,
    channels: Sequence[str] = (),
) -> None:
    """A signed TIFF of (H, W) maps, of RGB pictures, or of (H, W, C) maps with these `channels`.

    It is a GeoTIFF or OME-TIFF if the image was one, and otherwise as ImageJ writes them.
    """
    first = next(slices := iter(slices))
    is_geo, is_rgb = bool(calibration.geo_tags), first.ndim == 3 and not channels
    axes = dict(calibration.slice_axes)
    orders = ("T", "Z", "TZ", "ZT") if calibration.is_ome else ("T", "Z", "TZ")
    if "".join(axes) not in orders or math.prod(axes.values()) != n_slices:
        axes = {"Z": n_slices} if n_slices > 1 else {}
    axes |= {"S" if is_geo else "C": len(channels)} if channels else {}
    axes |= dict(zip("YXS", first.shape[: 2 + is_rgb], strict=False))

    pages: Iterable[np.ndarray] = chain([first], slices)
    if channels:  # GDAL wants its bands in one page, and ImageJ a page for each.
        pages = (np.moveaxis(each, 2, 0) for each in pages)
        pages = pages if is_geo else chain.from_iterable(pages)
    metadata: dict[str, Any] = {"axes": "".join(axes), **dict(calibration.metadata)}
    if channels and calibration.is_ome:
        metadata["Channel"] = {"Name": list(channels)}
    elif channels:
        metadata["Labels"] = list(channels) * n_slices
    tags = [(_GDAL_NODATA, "s", 0, str(no_data), True)] if no_data is not None else []
    is_big = first.nbytes * n_slices > 3 << 30
    tifffile.imwrite(
        file,
        map(np.ascontiguousarray, pages),
        shape=tuple(axes.values()),
        dtype=first.dtype,
        photometric="rgb" if is_rgb else "minisblack",
        planarconfig="separate" if channels and is_geo else None,
        bigtiff=is_big,
        ome=not is_geo and (calibration.is_ome or is_big),
        imagej=not (is_geo or calibration.is_ome or is_big),
        metadata=metadata,
        resolution=calibration.resolution,
        resolutionunit=calibration.resolution_unit,
        extratags=[*calibration.geo_tags, *tags],
        software=SOFTWARE,
        compression="zlib",
        compressionargs={"level": 1},
    )
