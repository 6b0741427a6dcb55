import io
import json
import re
from base64 import b64decode
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.stats import binomtest
from sklearn import metrics

from tswt_sklearn import TextureClassifier
from tswt_sklearn._evaluation.splits import group, plan_folds
from tswt_sklearn.datasets import load_textures
from tswt_sklearn.evaluation import Evaluation, compare_methods, evaluate_model, evaluate_regressor
from tswt_sklearn.report import html_report


def test_figures_worked_by_hand():
    y, predicted = np.array(list("aaabb")), np.array(list("abbba"))
    result = Evaluation("", [], [], y, {"poor": predicted, "good": y}, [])
    assert (result.accuracy, result.best) == ({"poor": 0.4, "good": 1}, "good")
    assert result.class_accuracy("poor") == {"a": 1 / 3, "b": 0.5}
    assert result.confusions("poor") == [("a", "b", 2), ("b", "a", 1)]


def test_labels_that_mean_nothing_score_at_chance(rng):
    result = compare_methods(rng.random((120, 24, 24)), np.arange(120) % 4, n_folds=2)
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


@pytest.mark.parametrize("methods", [["texture", "paper"], ["paper", "texture"]])
def test_masks_leave_out_only_the_methods_that_cannot_take_them(patches, methods):
    images = np.ma.array(patches[0][::4])
    images[0, :9, :9] = np.ma.masked
    result = compare_methods(images, patches[2][::4], methods=methods, n_folds=2)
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


def specimens(rng, n_specimens, n_crops=4):
    """Unrelated crops of specimens that each have a grain and a tone of their own."""
    looks = np.repeat(rng.uniform(0.3, 2, (n_specimens, 3)), n_crops, axis=0)
    images = [gaussian_filter(rng.random((32, 32)), look[:2]) * look[2] for look in looks]
    return np.array(images), np.arange(n_specimens).repeat(n_crops)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=20))
def test_figures_are_those_of_scikit_learn_and_scipy(pairs):
    y, predicted = np.transpose(pairs)
    result, classes = Evaluation("", [], [], y, {"m": predicted}, []), np.unique(y)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        y, predicted, labels=classes, zero_division=np.nan
    )
    np.testing.assert_allclose(np.array([*result.precision("m").values()], float), precision)
    assert result.balanced_accuracy["m"] == pytest.approx(recall.mean())
    wilson = binomtest(sum(y == predicted), len(y)).proportion_ci(method="wilson")
    assert result.interval("m") == pytest.approx(tuple(wilson))
    tripled = Evaluation("", [], [], y.repeat(3), {"m": predicted.repeat(3)}, [])
    tripled.groups = np.arange(len(y)).repeat(3)
    assert tripled.interval("m") == pytest.approx(tuple(wilson))


def test_the_headline_is_not_the_luckiest_method():
    y = np.array(list("aabb"))
    result = Evaluation(
        "", np.ones((4, 9, 9)), list("wxyz"), y, {"paper": y, "texture": y[::-1]}, []
    )
    assert (result.headline, result.best) == ("texture", "paper")
    assert "partly luck" in str(result)
    assert "Accuracy of texture<b>0.0%" in html_report(result)


def test_a_large_class_does_not_pass_for_skill(rng):
    result = compare_methods(
        rng.random((200, 16, 16)), np.arange(200) < 6, methods="texture", n_folds=2
    )
    assert result.baseline == 0.97
    assert result.balanced_accuracy["texture"] < 0.7
    assert "NOT CLEARLY BETTER THAN GUESSING" in str(result)
    assert "NOT CLEARLY BETTER THAN GUESSING" in html_report(result)


def test_copies_and_specimens_do_not_make_meaningless_labels_look_learnt(rng):
    groups, steps = np.arange(40).repeat(3), np.mgrid[:32, :32]
    waves = np.sin(np.tensordot(rng.uniform(0, 2.5, (40, 2)), steps, 1))
    images = waves[groups] * rng.uniform(1, 3, 40)[groups, None, None] + rng.random((120, 32, 32))
    options = {"y": groups % 4, "methods": "texture", "n_folds": 3}
    assert compare_methods(images, **options).accuracy["texture"] > 0.6  # The leak is there.
    assert compare_methods(images, groups=groups, **options).accuracy["texture"] < 0.5
    images[1::3], images[2::3] = images[::3, ::-1, ::-1], images[::3] * 0.9
    result = compare_methods(images, **options)
    assert result.accuracy["texture"] < 0.5
    assert "120 images in 40 set(s) of repeats" in result.notes[0]
    assert not result.leak


@given(
    st.lists(st.tuples(*[st.integers(0, n) for n in (2, 7, 20)]), max_size=30), st.integers(2, 5)
)
def test_no_group_is_divided_unless_that_is_said(rows, n_folds):
    y, known, repeats = np.transpose([(0, 0, 0), (0, 1, 1), (1, 2, 2), (1, 3, 3), *rows])
    repeats = np.unique(repeats, return_inverse=True)[1]
    plan = plan_folds(group([""] * len(y), y, known, repeats), repeats, n_folds, 0)
    splits = plan.splits()
    assert sorted(i for _, test in splits for i in test) == np.flatnonzero(plan.folds >= 0).tolist()
    assert len(splits) > 1
    for train, test in () if plan.leak else splits:
        assert not {*known[train]} & {*known[test]}
        assert not {*repeats[train]} & {*repeats[test]}


def test_one_batch_a_class_gives_a_marked_figure_and_keeps_repeats_together(rng):
    images, batches = specimens(rng, 2, 6)
    images[1] = images[0].T
    result = compare_methods(images, batches, groups=batches, methods="pyramid")
    assert len(result.y) == 12
    assert result.groups.tolist() == [0, *range(11)]
    assert "NOT HELD OUT BY SPECIMEN" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["held_out_by_specimen"] is False


def test_a_given_split_scores_only_what_training_has_not_seen(rng):
    images, y = specimens(rng, 2, 6)
    images[5] = images[0].T
    parts, groups = ["train"] * 3 + ["val", "test", "test"], [*range(11), 6]
    result = compare_methods(images, y, parts=parts * 2, groups=groups, methods="pyramid")
    assert result.sources == [f"image {index}" for index in (3, 4, 9, 10)]
    assert result.parts.tolist() == ["val", "test"] * 2
    assert sum("Not scored: 1 image" in note for note in result.notes) == 2


def test_a_fitted_model_is_not_scored_on_its_training_images(rng):
    images, y = specimens(rng, 2, 6)
    model = TextureClassifier().fit(images[::2], y[::2])
    result = evaluate_model(model, images, [*map(str, y[:-1]), "new"])
    assert result.sources == [f"image {index}" for index in range(1, 12, 2)]
    assert result.predictions["model"].tolist() == list(map(str, model.predict(images[1::2])))
    assert "lacks them: new" in result.notes[-1]
    assert "training images" in evaluate_model(model, images[::2], y[::2]).leak


def test_numbers_are_held_out_by_specimen_and_set_beside_the_mean(rng):
    images, groups = specimens(rng, 24, 2)
    tones = images.mean(axis=(1, 2))
    result = evaluate_regressor(images, tones, groups=groups, n_folds=3)
    assert result.scores["r2"] == pytest.approx(metrics.r2_score(tones, result.predicted))
    assert result.scores["r2"] > 0.7 > 0 >= result.baseline["r2"]
    assert result.interval()[0] < result.scores["mean_absolute_error"] < result.interval()[1]
    assert not result.warnings
    noise = evaluate_regressor(images, rng.random(24)[groups], groups=groups, n_folds=3)
    assert noise.scores["r2"] < 0.3
    assert "NOT CLEARLY BETTER" in html_report(noise)


def test_mistakes_come_most_confident_first_and_at_full_size(rng):
    y, images = np.array(["a", "b"]), [rng.random((30, 40)), rng.random((500, 700))]
    result = Evaluation("", images, ["x", "y"], y, {"m": y[::-1]}, [], {"m": np.array([0.6, 0.97])})
    page = html_report(result)
    assert page.index("b taken for a, 97% sure") < page.index("a taken for b, 60% sure")
    first = re.search('base64,([^"]+)', page)[1]
    assert Image.open(io.BytesIO(b64decode(first))).size == (700, 500)
