"""`tswt evaluate` on a data set in MVTec's layout."""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.ndimage import binary_dilation
from tqdm import tqdm

from .. import _report
from .._defects.pictures import heat_overlay
from .._evaluation.defects import Case, PixelCounts, auroc, find_cases
from .._images import read_image
from .._utils.atomic import write_atomically
from .._utils.pictures import as_picture
from .._utils.text import format_table, paragraphs
from ..datasets.folders import find_good_images, find_images
from ..defects import DefectDetector
from . import common

MAX_PICTURES = 24  # in each gallery
_PANEL_SIDE = 1200
_TRUTH_COLOUR = (0, 200, 90)


def evaluate_defects(
    folder: str, *, as_json: bool, report: str | None, n_jobs: int, force: bool, seed: int = 0
) -> None:
    """Fit on the good training images, and print the AUROCs and the verdicts of the test images."""
    good, cases = find_good_images(folder), find_cases(folder)
    common.check_outputs([report], find_images(folder), force)
    common.say(f"Training on {len(good)} good images, and testing on {len(cases)}")
    model = DefectDetector(random_state=seed, n_jobs=n_jobs).fit(good)
    failures = common.Failures()
    scores, pixels = _score(model, cases, failures)
    if not scores:
        failures.check()
    figures = _figures(model, good, scores, pixels)
    if n_failed := len(cases) - len(scores):
        figures["notes"].append(f"Left out {n_failed} test image(s) that could not be used.")
    if report:
        title = f"Defects in {Path(folder).resolve().name}"
        page = _report.page(title, _page_parts(figures, model, scores))
        write_atomically(report, page.encode(errors="replace"))
        common.say(f"Wrote {report}")
    headlines = [f"{name}: {value} ({remark})" for name, value, remark in _headlines(figures)]
    text = paragraphs([figures["protocol"], *figures["notes"], *headlines])
    text += "\n\n" + format_table(_table(figures))
    click.echo(json.dumps(figures, indent=2) if as_json else text)
    failures.check()


def _score(
    model: DefectDetector, cases: list[Case], failures: common.Failures
) -> tuple[dict[Case, float], PixelCounts]:
    by_path, scores, pixels = {case.path: case for case in cases}, {}, PixelCounts()

    def add(paths: list[str]) -> None:
        left = [path for path in paths if by_path[path] not in scores]  # A group may be retried.
        for path, finding in zip(left, model._inspect(left) if left else (), strict=True):
            if (truth := by_path[path].read_truth(finding.shape)) is not None:
                seen = ... if finding.hidden is None else ~finding.hidden
                pixels.add(finding.heat_map()[seen], truth[seen])
            scores[by_path[path]] = finding.score
            bar.update()

    with tqdm(total=len(cases), unit="image", disable=not common.shows_bars()) as bar:
        list(common.in_groups(add, list(by_path), failures.report))
    return scores, pixels


def _figures(
    model: DefectDetector, good: list[str], scores: dict[Case, float], pixels: PixelCounts
) -> dict[str, Any]:
    """What --json prints."""
    values, kinds = np.array(list(scores.values())), np.array([case.kind for case in scores])
    is_defective = np.array([case.is_defective for case in scores])
    is_flagged = values > model.threshold_

    def share_flagged(among: np.ndarray) -> float | None:
        return float(is_flagged[among].mean()) if among.any() else None

    def of_kind(among: np.ndarray) -> dict[str, Any]:
        rivals = among | ~is_defective
        return {
            "n_images": int(among.sum()),
            "n_flagged": int(is_flagged[among].sum()),
            "image_auroc": auroc(is_defective[rivals], values[rivals]),
        }

    notes = []
    if is_defective.all():
        notes.append('No folder of test images is called "good", so all count as defective.')
    if n_unmasked := sum(case.is_defective and not case.mask for case in scores):
        notes.append(
            f"{n_unmasked} defective image(s) have no mask, so their pixels are not scored."
        )
    if names := ", ".join(_report.short_path(good[at]) for at in model.outliers_):
        notes.append(f"These training images seem flawed, and were left out: {names}.")
    return {
        "protocol": f"Fitted on {len(good)} good images, and tested on {(~is_defective).sum()} "
        f"good and {is_defective.sum()} defective ones.",
        "notes": notes,
        "image_auroc": auroc(is_defective, values),
        "pixel_auroc": pixels.auroc(),
        "threshold": model.threshold_,
        "false_alarm_rate": share_flagged(~is_defective),
        "recall": share_flagged(is_defective),
        "kinds": {kind: of_kind(kinds == kind) for kind in dict.fromkeys(kinds.tolist())},
        "images": [
            {"path": case.path, "kind": case.kind, "score": score, "flagged": bool(flagged)}
            for (case, score), flagged in zip(scores.items(), is_flagged, strict=True)
        ],
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _headlines(figures: dict[str, Any]) -> list[tuple[str, str, str]]:
    flagged = f"images that score above {figures['threshold']:.1f}"
    return [
        ("AUROC by image", _percent(figures["image_auroc"]), "50% is chance"),
        ("AUROC by pixel", _percent(figures["pixel_auroc"]), "the pixels of all images, pooled"),
        ("Defects found", _percent(figures["recall"]), f"defective {flagged}"),
        ("False alarms", _percent(figures["false_alarm_rate"]), f"good {flagged}"),
    ]


def _table(figures: dict[str, Any]) -> list[list[Any]]:
    rows = (
        [kind, each["n_images"], each["n_flagged"], _percent(each["image_auroc"])]
        for kind, each in figures["kinds"].items()
    )
    return [["kind", "images", "flagged", "AUROC by image"], *rows]


def _page_parts(
    figures: dict[str, Any], model: DefectDetector, scores: dict[Case, float]
) -> list[str]:
    ranked = sorted(scores, key=scores.__getitem__)
    flagged = [case for case in ranked[::-1] if scores[case] > model.threshold_]
    galleries = {
        "Misses": [x for x in ranked if x.is_defective and scores[x] <= model.threshold_],
        "False alarms": [case for case in flagged if not case.is_defective],
        "Found": [case for case in flagged if case.is_defective],
    }
    parts = [
        _report.paragraph(figures["protocol"]),
        *map(_report.warning, figures["notes"]),
        _report.tiles(_headlines(figures)),
        _report.heading("Kinds"),
        _report.table(_table(figures)),
        _report.paragraph(
            "Below, each image has its true defects outlined in green. Beside it is its heat: "
            "yellow at the threshold and red above, with a blue box around each defect found."
        ),
    ]
    for title, cases in galleries.items():
        shown = cases[:MAX_PICTURES]
        parts.append(_report.heading(f"{title}: {len(cases)}"))
        if len(shown) < len(cases):
            parts.append(_report.paragraph(f"The {len(shown)} farthest from the threshold."))
        if shown:
            parts.append(_report.gallery([_figure(model, case) for case in shown], width=330))
    return parts


def _figure(model: DefectDetector, case: Case) -> _report.Figure:
    image, (finding,) = read_image(case.path), model._inspect([case.path])
    thinned = (slice(None, None, -(-max(finding.shape) // _PANEL_SIDE)),) * 2
    heat = heat_overlay(image, finding.heat_map(), finding.limit, finding.defects())[thinned]
    outlined = as_picture(image[thinned]).copy()
    if (truth := case.read_truth(finding.shape)) is not None:
        around = binary_dilation(truth[thinned], iterations=3)
        outlined[binary_dilation(around, iterations=2) & ~around] = _TRUTH_COLOUR
    picture = np.hstack([outlined, np.full((len(heat), 6, 3), 255, np.uint8), heat])
    caption = f"{case.kind}: score {finding.score:.1f}"
    return _report.Figure(picture, caption, _report.short_path(case.path))
