"""An evaluation as one self-contained web page."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from . import _report as html
from ._evaluation import labels, numbers
from .evaluation import Evaluation, RegressionEvaluation

MAX_MISTAKES = 120
_N_ERRORS = 24


def html_report(
    evaluation: Evaluation | RegressionEvaluation, title: str = "Texture evaluation"
) -> str:
    """A page with the figures, the confusions and the mistakes, which open at full size.

    It loads nothing from elsewhere: the pictures are inside it.

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.evaluation import compare_methods
    >>> from tswt_sklearn.report import html_report
    >>> result = compare_methods(*load_textures(return_X_y=True), methods=["pyramid"])
    >>> "Confusion matrix of pyramid" in html_report(result)
    True
    """
    parts = _classes(evaluation) if isinstance(evaluation, Evaluation) else _numbers(evaluation)
    texts = map(html.paragraph, [evaluation.protocol, *evaluation.notes])
    return html.page(title, [*map(html.warning, evaluation.warnings), next(parts), *texts, *parts])


def _classes(result: Evaluation) -> Iterator[str]:
    method, sizes = result.headline, result.class_sizes
    yield html.tiles(
        [
            (
                f"Accuracy of {method}",
                f"{result.accuracy[method]:.1%}",
                f"95% interval: {labels.span(result.interval(method))}",
            ),
            (
                "Balanced accuracy",
                f"{result.balanced_accuracy[method]:.1%}",
                f"95% interval: {labels.span(result.interval(method, balanced=True))}",
            ),
            (
                "Always the largest class",
                f"{result.baseline:.1%}",
                f"balanced: {1 / len(sizes):.1%}",
            ),
        ]
    )
    yield html.heading("Methods")
    yield html.table(labels.method_rows(result))
    yield from map(html.paragraph, labels.remarks(result))
    if confusions := labels.confusion_rows(result):
        yield html.heading(f"Main confusions of {method}")
        yield html.table(confusions, n_left=2)
    yield html.heading(f"Confusion matrix of {method}")
    pairs = zip(result.y.tolist(), result.predictions[method].tolist(), strict=True)
    yield html.confusion_matrix(Counter(pairs))
    yield html.heading(f"Mistakes of {method}")
    yield from _mistakes(result)
    yield html.heading(f"Classes, by {method}")
    yield html.paragraph(
        "Recall is the share of a class that was found. Precision is the share right among the "
        "samples that were given that class."
    )
    yield html.table(labels.class_rows(result))


def _mistakes(result: Evaluation) -> Iterator[str]:
    predicted, confidences = (
        x.get(result.headline) for x in (result.predictions, result.confidences)
    )
    wrong = np.flatnonzero(predicted != result.y)
    if confidences is not None:
        wrong = wrong[np.argsort(-confidences[wrong], kind="stable")]

    def figure(i: int) -> html.Figure:
        sure = "" if confidences is None else f", {confidences[i]:.0%} sure"
        caption = f"{result.y[i]} taken for {result.predictions[result.headline][i]}{sure}"
        return html.Figure(result.samples[i], caption, html.short_path(result.sources[i]))

    scope = (
        f"The {MAX_MISTAKES} most confident are shown"
        if len(wrong) > MAX_MISTAKES
        else "The most confident come first"
    )
    advice = f" {scope}: check their labels. Click one to see it at full size." * bool(len(wrong))
    yield html.paragraph(f"{len(wrong)} of {len(result.y)} samples.{advice}")
    yield html.gallery([figure(i) for i in wrong[:MAX_MISTAKES]])


def _numbers(result: RegressionEvaluation) -> Iterator[str]:
    rows = numbers.score_rows(result)
    _, r2, error, interval, _ = rows[1]
    yield html.tiles(
        [
            ("R²", r2, "1 is perfect, and the mean gets about 0"),
            ("Mean absolute error", error, f"95% interval: {interval}"),
            ("Always the mean", rows[2][2], "mean absolute error"),
        ]
    )
    yield html.heading("Scores")
    yield html.table(rows)
    yield html.heading("Largest errors")
    yield html.paragraph("Click one to see it at full size.")
    worst = np.argsort(-np.abs(result.predicted - result.y), kind="stable")[:_N_ERRORS]
    yield html.gallery(
        [
            html.Figure(
                result.samples[i],
                f"{result.y[i]:.4g} taken for {result.predicted[i]:.4g}",
                html.short_path(result.sources[i]),
            )
            for i in worst
        ]
    )
