"""Draw what the README's commands give on the sample images.

Usage: python docs/make_readme_images.py
"""

import csv
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parent


def tswt(command):
    """The rows that a command prints."""
    arguments = [sys.executable, "-m", "tswt_sklearn", *command.split()]
    return list(csv.DictReader(subprocess.check_output(arguments, text=True).splitlines()))


def save_row(name, panels, height):
    figure, axes = plt.subplots(1, len(panels), figsize=(9, height), layout="constrained")
    for ax, (title, picture) in zip(axes, panels, strict=True):
        ax.imshow(picture.convert("RGB"))
        ax.set_title(title, fontsize=11)
        ax.set_axis_off()
    figure.savefig(DOCS / "images" / name, dpi=100, pil_kwargs={"quality": 85})


with TemporaryDirectory() as folder:
    script = DOCS.parent / "examples" / "make_sample_images.py"
    subprocess.check_call([sys.executable, script, folder])
    os.chdir(folder)

    tswt("train photos -o photos.tswt")
    rows = tswt("predict photos.tswt new")
    titles = (f"{row['path']}\n{row['label']}, {float(row['confidence']):.1%}" for row in rows)
    pictures = (Image.open(row["path"]) for row in rows)
    save_row("readme-classify.jpg", list(zip(titles, pictures, strict=True)), 1.9)

    tswt("segment mosaic.png --marks strokes.png -o labels.png --overlay look.png")
    marked = Image.alpha_composite(
        Image.open("mosaic.png").convert("RGBA"), Image.open("strokes.png")
    )
    panels = [("strokes.png over mosaic.png", marked), ("look.png", Image.open("look.png"))]
    save_row("readme-segment.jpg", panels, 3.1)

    tswt("train photos/gravel -m defects -o gravel.tswt")
    rows = tswt("inspect gravel.tswt parts --overlay heat")
    verdicts = {Path(row["path"]).name: row["verdict"] for row in rows}
    panels = [
        (f"{name}: {verdict}", Image.open(f"heat/{name}")) for name, verdict in verdicts.items()
    ]
    save_row("readme-defects.jpg", panels, 2.5)
    os.chdir(DOCS)
