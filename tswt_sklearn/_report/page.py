"""The page, its style and its text."""

from collections.abc import Iterable
from html import escape

from .._utils.signature import HTML_SIGNATURE

_START = f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{HTML_SIGNATURE}\n'
_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2530; max-width: 68rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; }
h2 { font-size: 1.2rem; margin-top: 2.2rem; }
small { color: #5b6775; display: block; }
.warning { background: #fff3dc; border-left: 4px solid #e69f00; padding: .5rem .8rem; }
@media (max-width: 30rem) { .plain { font-size: 12px; } }
.tiles { display: flex; flex-wrap: wrap; gap: .8rem; }
.tiles div { background: #eef1f5; border-radius: 6px; padding: .7rem 1rem; flex: 1 1 11rem; }
.tiles b { display: block; font-size: 1.7rem; font-weight: 600; }
table { border-collapse: collapse; }
th, td { padding: .25rem .6rem; text-align: right; font-variant-numeric: tabular-nums; }
th { font-weight: 600; overflow-wrap: normal; }
.plain tr { border-bottom: 1px solid #dde3ea; }
.plain td { white-space: nowrap; }
.plain .text { text-align: left; white-space: normal; }
.matrix { table-layout: fixed; width: min(100%, 9rem + var(--n) * 2.6rem);
  font-size: min(14px, min(100vw - 11rem, 59rem) / var(--n) * .6); }
.matrix td { border: 1px solid #dde3ea; text-align: center; padding: .2em 0; overflow: hidden;
  white-space: nowrap; }
.matrix th { font-weight: 400; padding: 0 .4em; white-space: nowrap; overflow: hidden;
  text-overflow: ellipsis; }
.matrix thead th { vertical-align: bottom; text-align: center; padding: .3rem 0; }
.matrix thead th:first-child { width: 9rem; }
.matrix thead span { writing-mode: vertical-rl; transform: rotate(180deg); max-height: 9rem;
  overflow: hidden; text-overflow: ellipsis; }
.gallery { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, var(--width)); }
figure { margin: 0; font-size: 13px; }
figure label { display: block; width: var(--width); height: 160px; cursor: zoom-in; }
figure input { position: absolute; opacity: 0; }
figure img { width: 100%; height: 100%; object-fit: contain; background: #eef1f5; display: block; }
figure :focus-visible + span { display: block; outline: 2px solid #0072b2; }
figure span { display: block; height: 100%; }
figure input:checked + span { position: fixed; inset: 0; z-index: 1; display: flex; overflow: auto;
  background: #1c2530ee; cursor: zoom-out; }
figure input:checked + span img { width: auto; height: auto; margin: auto; flex: none;
  min-height: 320px; image-rendering: pixelated; }
</style>
"""


def as_html(value: object) -> str:
    return escape(str(value))


def page(title: str, parts: Iterable[str]) -> str:
    """A page that runs no script and loads nothing. `parts` come from the other functions here."""
    top = f"{_START}{_HEAD}<title>{as_html(title)}</title>\n<h1>{as_html(title)}</h1>"
    return "\n".join([top, *parts, "</html>\n"])


def heading(text: str) -> str:
    return f"<h2>{as_html(text)}</h2>"


def paragraph(text: str) -> str:
    return f"<p>{as_html(text)}</p>"


def warning(text: str) -> str:
    return f'<p class="warning">{as_html(text)}</p>'


def tiles(figures: Iterable[tuple[str, str, str]]) -> str:
    """The headline figures, each as (name, value, remark)."""
    cells = (
        f"<div>{as_html(name)}<b>{as_html(value)}</b><small>{as_html(remark)}</small></div>"
        for name, value, remark in figures
    )
    return f'<div class="tiles">{"".join(cells)}</div>'
