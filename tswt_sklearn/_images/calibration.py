"""What a file says of its pixels' size and place, so that a map of it can say the same."""

import math
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import tifffile
from PIL import Image

from .pillow import wider_limits

# GeoTIFF's scale, tie points, transformation and three tags of keys; and rational polynomials.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_IMAGEJ_KEYS = ("unit", "yunit", "zunit", "tunit", "spacing", "finterval", "fps")
_OME_KEYS = ("PhysicalSize", "TimeIncrement")
_PER_INCH: dict[int, float] = {tifffile.RESUNIT.INCH: 1, tifffile.RESUNIT.CENTIMETER: 2.54}


class Calibration(NamedTuple):
    """The defaults are those of a file that says nothing."""

    is_tiff: bool = False
    resolution: tuple[float, float] | None = None  # Pixels in a unit, across and down.
    resolution_unit: int = tifffile.RESUNIT.NONE
    geo_tags: tuple[tuple[Any, ...], ...] = ()
    is_ome: bool = False
    metadata: tuple[tuple[str, Any], ...] = ()  # OME's, or else ImageJ's.
    slice_axes: tuple[tuple[str, int], ...] = ()

    @property
    def dpi(self) -> tuple[float, ...] | None:
        factor = _PER_INCH.get(self.resolution_unit)
        return tuple(factor * x for x in self.resolution) if factor and self.resolution else None

    @property
    def pixel_area(self) -> tuple[float, str] | None:
        """And its unit. Dots per inch do not count: cameras and editors make those up."""
        geo, known = {tag[0]: tag[3] for tag in self.geo_tags}, dict(self.metadata)
        if scale := geo.get(33550):
            return abs(scale[0] * scale[1]), "map units²"
        if matrix := geo.get(34264):
            return abs(matrix[0] * matrix[5] - matrix[1] * matrix[4]), "map units²"
        if across := known.get("PhysicalSizeX"):
            unit = known.get("PhysicalSizeXUnit", "µm")
            return across * known.get("PhysicalSizeY", across), f"{unit}²"
        is_metric = self.resolution_unit == tifffile.RESUNIT.CENTIMETER
        unit = str(known.get("unit", "cm" * is_metric)).encode().decode("unicode_escape")
        return (1 / math.prod(self.resolution), f"{unit}²") if unit and self.resolution else None


def read_calibration(path: str) -> Calibration:
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(path, _multifile=False) as tiff:
        return _of_tiff(tiff)
    with wider_limits(), suppress(OSError), Image.open(path, formats=("PNG", "JPEG")) as image:
        if all(dpi := image.info.get("dpi", [0])):
            return Calibration(False, (float(dpi[0]), float(dpi[1])), tifffile.RESUNIT.INCH)
    return Calibration()


def _of_tiff(tiff: tifffile.TiffFile) -> Calibration:
    series = max(tiff.series, key=lambda series: series.size)
    page = series.keyframe
    across, down = page.resolution
    if page.tags.valueof("Orientation", 1) > 4:  # It is read with its axes swapped.
        across, down = down, across
    imagej = tiff.imagej_metadata or {}
    metadata = {key: _as_ascii(imagej[key]) for key in _IMAGEJ_KEYS if key in imagej}
    with suppress(ParseError):  # As from any description that is not OME's.
        images = tifffile.xml2dict(tiff.ome_metadata or "").get("OME", {}).get("Image", {})
        pixels = (images[0] if isinstance(images, list) else images).get("Pixels", {})
        metadata = {key: value for key, value in pixels.items() if key.startswith(_OME_KEYS)}
    tags = (page.tags[code] for code in _GEO_TAGS if code in page.tags)
    return Calibration(
        True,
        (across, down) if "XResolution" in page.tags and across * down > 0 else None,
        page.resolutionunit,
        tuple((tag.code, tag.dtype, tag.count, _writable(tag.value), True) for tag in tags),
        bool(tiff.ome_metadata),
        tuple(metadata.items()),
        tuple(x for x in zip(series.axes, series.shape, strict=True) if x[0] not in "YXCS"),
    )


def _as_ascii(value: Any) -> str:
    """ImageJ escapes the µ of µm."""
    return "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in str(value))


def _writable(value: Any) -> Any:
    """tifffile reads text that is not ASCII, and writes it only from bytes."""
    return value.encode() if isinstance(value, str) else value
