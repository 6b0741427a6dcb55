from html.parser import HTMLParser

import numpy as np
import pytest

from tswt_sklearn.datasets import load_textures
from tswt_sklearn.evaluation import Evaluation, compare_methods
from tswt_sklearn.report import html_report


def test_figures_worked_by_hand():
    y, predicted = np.array(list("aaabb")), np.array(list("abbba"))
    result = Evaluation("", [], [], y, {"poor": predicted, "good": y}, [])
    assert (result.accuracy, result.best) == ({"poor": 0.4, "good": 1}, "good")
    assert result.class_accuracy("poor") == {"a": 1 / 3, "b": 0.5}
    assert result.confusions("poor") == [("a", "b", 2), ("b", "a", 1)]


def test_labels_that_mean_nothing_score_at_chance(rng):
    result = compare_methods(rng.random((120, 24, 24)), np.arange(120) % 4)
    assert len(result.accuracy) == 6
    assert max(result.accuracy.values()) < 0.42


def test_one_image_a_class_uses_disjoint_patches():
    result = compare_methods(*load_textures(return_X_y=True), methods=["best-basis"])
    assert "disjoint" in result.protocol
    assert result.accuracy["best-basis"] > 0.8
    with pytest.raises(ValueError, match="Add a second image"):
        compare_methods(np.ones((2, 20, 20)), [0, 1])


def test_classes_smaller_than_the_folds(patches):
    chosen = [0, 1, 2, 20, 21, 40]
    result = compare_methods(patches[0][chosen], patches[2][chosen])
    assert "3-fold" in result.protocol
    assert result.y.tolist() == ["brick"] * 3 + ["grass"] * 2
    assert "gravel" in result.notes[-1]


def test_masks_leave_out_only_the_methods_that_cannot_take_them(patches):
    images = np.ma.array(patches[0][::4])
    images[0, :9, :9] = np.ma.masked
    result = compare_methods(images, patches[2][::4])
    assert list(result.accuracy) == ["texture"]
    assert "masked" in result.notes[-1]


def test_names_stay_text_in_the_report(rng):
    names = np.array(["<script>alert(1)</script>", '"><b onclick="x">{0}&amp;'])
    images = [rng.random((9, 9)), rng.integers(0, 256, (300, 200, 3), np.uint8)]
    result = Evaluation("<i>", images, ["<u>.png"] * 2, names, {"m": names[::-1]}, ["<s>"])
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(html_report(result, "<em>"))
    assert {*names, "<i>", "<u>.png", "<s>", "<em>"} <= set(texts)
    assert not {"script", "i", "u", "s", "em"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert [source[:11] for source in sources] == ["data:image/"] * 2
