"""An evaluation as one self-contained web page."""

from base64 import b64encode
from collections import Counter
from html import escape
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from ._images import open_images
from ._utils.pictures import as_picture, encode
from .evaluation import Evaluation

MAX_CLASSES = 40
MAX_THUMBNAILS = 120
_THUMBNAIL = (160, 160)

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1c2530; max-width: 68rem;
  margin: 2rem auto; padding: 0 1rem; }}
h1 {{ font-size: 1.6rem; overflow-wrap: anywhere; }}
h2 {{ font-size: 1.2rem; margin-top: 2.2rem; }}
table {{ border-collapse: collapse; display: block; overflow-x: auto; }}
th, td {{ padding: .25rem .6rem; text-align: right; white-space: nowrap; }}
th {{ font-weight: 500; }}
meter {{ width: 16rem; }}
.matrix td {{ border: 1px solid #dde3ea; text-align: center; padding: .25rem .3rem;
  min-width: 1.5rem; }}
.matrix thead th {{ vertical-align: bottom; text-align: center; padding: .3rem 0; }}
.matrix thead span {{ writing-mode: vertical-rl; transform: rotate(180deg); }}
.mistakes {{ display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, 160px); }}
figure {{ margin: 0; font-size: 13px; overflow-wrap: anywhere; }}
img {{ width: 160px; height: 160px; object-fit: contain; background: #eef1f5; display: block; }}
small {{ color: #5b6775; display: block; }}
</style>
<h1>{title}</h1>
{protocol}
<h2>Methods</h2>
<table>{methods}</table>
<h2>Confusion matrix of {best}</h2>
{matrix}
<h2>Mistakes of {best}</h2>
{mistakes}
</html>
"""


def html_report(evaluation: Evaluation, title: str = "Texture evaluation") -> str:
    """A page with the methods compared, and the best one's confusion matrix and mistakes.

    It loads nothing from elsewhere: the thumbnails are inside it.

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.evaluation import compare_methods
    >>> from tswt_sklearn.report import html_report
    >>> result = compare_methods(*load_textures(return_X_y=True), methods=["pyramid"])
    >>> "Confusion matrix of pyramid" in html_report(result)
    True
    """
    return _PAGE.format(
        title=escape(title),
        protocol="".join(f"<p>{_text(x)}</p>" for x in (evaluation.protocol, *evaluation.notes)),
        methods="".join(
            f'<tr><th>{_text(method)}<td>{accuracy:.1%}<td><meter value="{accuracy:.4f}"></meter>'
            for method, accuracy in evaluation.accuracy.items()
        ),
        best=_text(evaluation.best),
        matrix=_matrix(evaluation),
        mistakes=_mistakes(evaluation),
    )


def _text(value: Any) -> str:
    return escape(str(value))


def _matrix(evaluation: Evaluation) -> str:
    y, predicted = evaluation.y.tolist(), evaluation.predictions[evaluation.best].tolist()
    counts, sizes = Counter(zip(y, predicted, strict=True)), Counter(y)
    trouble = Counter(dict.fromkeys(sorted({*y, *predicted}), 0))
    for true, taken_for, n in evaluation.confusions(evaluation.best):
        trouble.update({true: n, taken_for: n})
    classes = sorted(name for name, _ in trouble.most_common(MAX_CLASSES))

    def cell(true: Any, taken_for: Any) -> str:
        if not (n := counts[true, taken_for]):
            return "<td>"
        rgb = "86,180,233" if true == taken_for else "230,120,0"
        return f'<td style="background:rgba({rgb},{0.2 + 0.7 * n / sizes[true]:.2f})">{n}'

    head = "".join(f"<th><span>{_text(name)}</span>" for name in classes)
    rows = "".join(
        f"<tr><th>{_text(true)}{''.join(cell(true, other) for other in classes)}"
        f"<th>{counts[true, true] / sizes[true]:.0%}"
        for true in classes
        if sizes[true]
    )
    scope = f" These are the {len(classes)} most confused of {len(trouble)} classes."
    scope *= len(trouble) > len(classes)
    return (
        f"<p>Rows are true classes, and columns are predictions.{scope}</p>"
        f'<table class="matrix"><thead><tr><th>{head}<th>right<tbody>{rows}</table>'
    )


def _mistakes(evaluation: Evaluation) -> str:
    predicted = evaluation.predictions[evaluation.best]
    wrong = np.flatnonzero(predicted != evaluation.y)
    shown = wrong[np.linspace(0, len(wrong) - 1, min(len(wrong), MAX_THUMBNAILS)).astype(int)]
    figures = "".join(
        f'<figure><img alt="" src="{_thumbnail(evaluation.samples[i])}"><figcaption>'
        f"<b>{_text(evaluation.y[i])}</b> taken for <b>{_text(predicted[i])}</b>"
        f"<small>{_text(_short(evaluation.sources[i]))}</small></figcaption></figure>"
        for i in shown
    )
    scope = f" {len(shown)} of them are shown." * (len(shown) < len(wrong))
    count = f"<p>{len(wrong)} of {len(predicted)} samples.{scope}</p>"
    return f'{count}<div class="mistakes">{figures}</div>'


def _short(source: str) -> PurePath:
    """The file and its folder. Those above tell a reader nothing, and may be private."""
    return PurePath(*PurePath(source).parts[-2:])


def _thumbnail(sample: Any) -> str:
    (image,) = open_images([sample])
    picture = Image.fromarray(as_picture(image))
    picture.thumbnail(_THUMBNAIL)
    return "data:image/jpeg;base64," + b64encode(encode(picture, ".jpg")).decode()
