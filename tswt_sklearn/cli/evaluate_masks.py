"""`tswt evaluate` on images and their masks."""

import json
import math
from pathlib import Path
from typing import Any

import click
import numpy as np
from tqdm import tqdm

from .. import _report
from .._evaluation.masks import (
    Plan,
    Scored,
    iou,
    plan_scoring,
    plan_splits,
    score_splits,
    with_labels_of,
)
from .._images import open_images
from .._utils.atomic import write_atomically
from .._utils.pictures import as_picture, class_colors, overlay, with_legend
from .._utils.text import format_table
from ..datasets.layouts import part_below
from ..datasets.marks import Labelled, background_advice
from ..datasets.pairs import find_pairs
from ..segmenter import TextureSegmenter
from . import common
from .segment_training import load_segmenter, read_marked

MAX_PICTURES = 24
_PANEL_SIDE = 1200


def evaluate_masks(
    folder: str,
    *,
    folds: int,
    as_json: bool,
    report: str | None,
    seed: int,
    n_jobs: int,
    force: bool,
    zero_is_class: bool,
    rotation_invariant: bool,
    model_file: str | None,
) -> None:
    """Print each class's IoU on held-out images, beside that of "all background"."""
    pairs, failures = find_pairs(folder), common.Failures()
    common.check_outputs([report], [model_file, *pairs, *pairs.values()], force)
    model = TextureSegmenter(zero_is_class=zero_is_class, rotation_invariant=rotation_invariant)
    model = (load_segmenter(model_file) if model_file else model).set_params(n_jobs=n_jobs)
    name = f"the masks in {Path(folder).resolve().name}"
    examples, found = read_marked(pairs, name, zero_is_class or model.zero_is_class, failures)
    parts = [part_below(folder, example.path) for example in examples]
    if model_file:
        found, plan = with_labels_of(model, found), plan_scoring(parts)
    else:
        plan = plan_splits(examples, parts, folds, seed, n_jobs)
    if found.zero_share:
        plan.notes.append(f"The {found.zero_share:.0%} of pixels that are 0 are not scored.")
    if failures.messages:
        plan.notes.append(f"Left out {len(failures.messages)} pair(s) that could not be used.")

    common.say(f"Evaluating {len(examples)} images")
    n_scored = sum(len(test) for _, test in plan.splits)
    scoring = score_splits(model, examples, found, plan.splits)
    scored = list(tqdm(scoring, total=n_scored, unit="image", disable=not common.shows_bars()))
    figures = _figures(scored, found, plan)
    if report:
        warnings = [background_advice(found, name)] * bool(found.zero_share)
        title = f"Segmentation of {Path(folder).resolve().name}"
        page = _report.page(title, _page_parts(figures, scored, found, warnings))
        write_atomically(report, page.encode(errors="replace"))
        common.say(f"Wrote {report}")
    text = "\n".join([plan.protocol, *plan.notes, "", format_table(_table(figures))])
    click.echo(json.dumps(figures, indent=2) if as_json else text)
    failures.check()


def _figures(scored: list[Scored], found: Labelled, plan: Plan) -> dict[str, Any]:
    """What --json prints. The pixels of all held-out images are pooled."""
    labels, confusion = list(found.areas), np.sum([x.confusion for x in scored], axis=0)
    true, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    if not true.any():
        raise ValueError("The held-out images have no labelled pixel that is visible.")
    background = 0 if labels[0] == 0 else int(true.argmax())
    constant = np.zeros_like(confusion)
    constant[:, background] = true

    def by_class(values: np.ndarray) -> dict[str, float | None]:
        pairs = zip(labels, values.tolist(), strict=True)
        return {str(label): None if math.isnan(value) else value for label, value in pairs}

    def scores(counts: np.ndarray) -> dict[str, Any]:
        mean = float(np.nanmean(iou(counts))) if counts.any() else None
        return {"mean_iou": mean, "iou": by_class(iou(counts))}

    return {
        "protocol": plan.protocol,
        "notes": plan.notes,
        **scores(confusion),
        "all_background": {"label": labels[background], **scores(constant)},
        "true_area": by_class(true / true.sum()),
        "predicted_area": by_class(predicted / true.sum()),
        "colors": {str(label): color for label, color in found.colors.items()},
        "confusion": confusion.tolist(),
        "images": [
            {"path": x.example.path, "slice": x.example.slice, **scores(x.confusion)}
            for x in sorted(scored, key=lambda x: x.example[:2])
        ],
    }


def _table(figures: dict[str, Any]) -> list[list[str]]:
    baseline = figures["all_background"]
    columns = figures["iou"], baseline["iou"], figures["true_area"], figures["predicted_area"]
    header = [
        "class",
        "IoU",
        f"all background ({baseline['label']})",
        "true area",
        "predicted area",
    ]
    rows = [
        [
            f"{label} {figures['colors'].get(label, '')}".strip(),
            *(_percent(x[label]) for x in columns),
        ]
        for label in figures["iou"]
    ]
    means = ["mean", _percent(figures["mean_iou"]), _percent(baseline["mean_iou"]), "", ""]
    return [header, *rows, means]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _page_parts(
    figures: dict[str, Any], scored: list[Scored], found: Labelled, warnings: list[str]
) -> list[str]:
    labels, baseline = list(found.areas), figures["all_background"]
    counts = {(labels[i], labels[j]): int(n) for (i, j), n in np.ndenumerate(figures["confusion"])}
    ranked = [(np.nanmean(iou(x.confusion)), x) for x in scored if x.confusion.any()]
    worst = sorted(ranked, key=lambda pair: pair[0])[:MAX_PICTURES]
    pictures = [
        _report.Figure(
            _panels(x, found),
            f"Mean IoU {mean:.1%}",
            _report.short_path(x.example.path)
            + f", slice {x.example.slice}" * bool(x.example.slice),
        )
        for mean, x in worst
    ]
    headlines = [
        ("Mean IoU", _percent(figures["mean_iou"]), "over the classes, on held-out images"),
        ("All background", _percent(baseline["mean_iou"]), f"always answering {baseline['label']}"),
    ]
    return [
        _report.paragraph(figures["protocol"]),
        *map(_report.warning, [*warnings, *figures["notes"]]),
        _report.tiles(headlines),
        _report.heading("Classes"),
        _report.paragraph(
            "IoU is the overlap of a class's true and predicted area, over their union."
        ),
        _report.table(_table(figures)),
        _report.heading("Confusions"),
        _report.confusion_matrix(counts, as_shares=True),
        _report.heading("Images, worst first"),
        _report.paragraph(
            f"{len(worst)} of {len(scored)}. Each shows the image, its mask and the prediction."
        ),
        _report.gallery(pictures, width=500),
    ]


def _panels(scored: Scored, found: Labelled) -> np.ndarray:
    thinned = (slice(None, None, -(-max(scored.truth.shape) // _PANEL_SIDE)),) * 2
    (image,) = open_images([scored.example.image])
    image, colors = image[thinned], class_colors(list(found.areas), found.colors)
    maps = np.ma.filled(scored.truth[thinned], 0), scored.predicted[thinned]
    panels = as_picture(image), *(overlay(image, labels, colors) for labels in maps)
    gap = np.full((len(image), 6, 3), 255, np.uint8)
    picture = np.hstack([panels[0], gap, panels[1], gap, panels[2]])
    return with_legend(picture, {x: found.colors.get(x, x) for x in found.areas}, colors)
