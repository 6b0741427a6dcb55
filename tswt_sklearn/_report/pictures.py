"""Pictures that are inside the page, and open at full size on a click."""

import io
import math
from base64 import b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

from PIL import Image

from .._images import open_images
from .._utils.pictures import as_picture
from .page import as_html

MAX_PIXELS = 120_000_000  # In one gallery: about 40 MB, which a browser still opens at once.
_MAX_JPEG_SIDE = 65_500


class Figure(NamedTuple):
    image: Any  # an array or a path
    caption: str
    remark: str = ""


def gallery(figures: Sequence[Figure], width: int = 160) -> str:
    """A grid of thumbnails. Only pictures over their share of `MAX_PIXELS` are reduced."""
    cells = (
        '<figure><label><input type="checkbox"><span>'
        f'<img alt="{as_html(caption)}" src="{_data_url(image, MAX_PIXELS / len(figures))}">'
        f"</span></label><figcaption>{as_html(caption)}<small>{as_html(remark)}</small>"
        "</figcaption></figure>"
        for image, caption, remark in figures
    )
    return f'<div class="gallery" style="--width:{width}px">{"".join(cells)}</div>'


def _data_url(sample: Any, max_pixels: float) -> str:
    (image,) = open_images([sample])
    picture = Image.fromarray(as_picture(image))
    zoom = math.sqrt(max_pixels / (picture.width * picture.height))
    side = min(zoom * max(picture.size), _MAX_JPEG_SIDE)
    picture.thumbnail((side, side))
    picture.save(content := io.BytesIO(), "JPEG", quality=88)
    return "data:image/jpeg;base64," + b64encode(content.getvalue()).decode()
