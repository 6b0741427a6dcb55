import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from tswt_sklearn._features.repeats import join_groups
from tswt_sklearn._kernels.repeats import REACH, SIDE, keep_nearest, link_matches
from tswt_sklearn.datasets import find_repeats, load_textures

ROWS, COLUMNS = np.mgrid[:96, :96]


@pytest.fixture(scope="module")
def tiles():
    """Disjoint 120×96 tiles of the three bundled textures."""
    corners = [(top, left) for top in (0, 130, 260) for left in (0, 130, 260, 390)]
    return [x[r : r + 120, c : c + 96] for x in load_textures().data for r, c in corners]


def recompressed(image):
    Image.fromarray(image).save(content := io.BytesIO(), "JPEG", quality=50)
    return Image.open(content)


def half_masked(image):
    is_hidden = np.broadcast_to(np.arange(image.shape[1]) > 56, image.shape)
    return np.ma.array(np.where(is_hidden, np.nan, image), mask=is_hidden)


@pytest.mark.parametrize(
    "alter",
    [
        np.copy,
        recompressed,
        np.fliplr,
        np.flipud,
        np.transpose,
        lambda x: np.rot90(x, 1),
        lambda x: np.rot90(x, 2),
        lambda x: np.rot90(x, 3),
        lambda x: x // 3,
        lambda x: x.astype(np.uint16) * 16,
        lambda x: 1e9 + x / 1000,
        lambda x: np.dstack([x, x // 2, 255 - x // 4]),
        lambda x: Image.fromarray(x).resize((48, 60)),
        lambda x: Image.fromarray(x).resize((850, 200)),
        lambda x: (x / 255) ** 0.6 * np.linspace(0.5, 1, 96),  # Another exposure.
    ],
)
def test_a_repeat_is_linked_to_its_original_alone(tiles, alter):
    assert find_repeats([*tiles, *map(alter, tiles)]).tolist() == [*range(len(tiles))] * 2


@pytest.mark.parametrize("alter", [half_masked, lambda x: x[4:, :-3] // 2])
def test_part_of_a_view_is_enough_unless_it_is_as_regular_as_the_bricks(tiles, alter):
    irregular = tiles[12:]
    assert find_repeats([*irregular, *map(alter, irregular)]).tolist() == [*range(24)] * 2


@pytest.mark.parametrize(
    "pattern",
    [
        lambda a, b: 60 * np.sign(np.sin(COLUMNS / 3.3 + 7 * a)) * np.sin(ROWS / 4.1 + 7 * b),
        lambda a, b: 40 * np.sin(COLUMNS * np.pi / 6) + 40 * np.sin(ROWS * np.pi / 6),
        lambda a, b: 60 * np.sin((COLUMNS + 0.6 * ROWS) / 4 + 7 * a),
        lambda a, b: ROWS * a + COLUMNS * b,
        lambda a, b: 90 - np.hypot(ROWS - 48, COLUMNS - 48) ** 2 / 30,
        lambda a, b: np.where(np.hypot(ROWS - 48, COLUMNS - 48) < 44, 50, -100),
        lambda a, b: np.where(ROWS > 80, 100 * np.sign(np.sin(COLUMNS**2 // 40 + ROWS // 3)), 0),
    ],
    ids=["weave", "weave in phase", "twill", "gradient", "vignette", "aperture", "caption"],
)
def test_a_shared_pattern_is_no_repeat(pattern, rng):
    images = [pattern(*rng.random(2)) + rng.normal(0, 3, ROWS.shape) for _ in range(40)]
    assert find_repeats([*images, images[0][::-1] / 2]).tolist() == [*range(40), 0]


def test_a_shared_mask_is_no_repeat(tiles):
    assert find_repeats(list(map(half_masked, tiles))).tolist() == list(range(len(tiles)))


def test_images_without_detail_match_only_their_exact_copies(rng):
    flat, tiny = np.full((40, 50), 7, np.uint8), rng.random((30, 5, 6))
    images = [flat, flat + 1, flat.copy(), np.ones((1, 1)), *tiny, tiny[0].copy()]
    assert find_repeats(images).tolist() == [0, 1, 0, 2, *range(3, 33), 3]
    assert find_repeats([flat]).tolist() == [0]


def test_many_copies_do_not_hide_another_exposure(tiles, rng):
    views = [tiles[12], tiles[12][5:, 4:]]
    images = [view + rng.normal(0, 1, view.shape) for view in views for _ in range(40)]
    assert find_repeats([*images, *tiles[13:16]]).tolist() == [0] * 80 + [1, 2, 3]


def test_a_set_too_large_to_compare_every_pair(rng):
    images = gaussian_filter(rng.random((3400, 32, 32), np.float32), (0, 0.6, 0.6))
    copies = np.rot90(images[:200], axes=(1, 2)) + rng.normal(0, 0.005, (200, 32, 32))
    groups = find_repeats(np.concatenate([images, copies]), n_jobs=2)
    assert groups.tolist() == [*range(3400), *range(200)]


def test_known_groups_stay_whole(tiles):
    images = [*tiles[:5], tiles[1].T]
    assert find_repeats(images, groups=["a", "a", None, None, "b", "b"]).tolist() == [
        0,
        0,
        1,
        2,
        0,
        0,
    ]
    with pytest.raises(ValueError, match="6 images and 2 groups"):
        find_repeats(images, groups=[0, 1])


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=9))
def test_joined_groups_are_the_transitive_closure(pairs):
    first, second = np.transpose(pairs)
    direct = (first[:, None] == first) | (second[:, None] == second)
    joined = join_groups(first, second)
    np.testing.assert_array_equal(joined[:, None] == joined, np.linalg.matrix_power(direct, 9))


@pytest.mark.kernel
@given(st.integers(0, 99), st.integers(1, 12), st.integers(1, 5))
def test_keep_nearest_is_a_sort(seed, n_images, n_kept):
    rng = np.random.default_rng(seed)
    products, groups = rng.random((n_images, n_images), np.float32), rng.integers(5, size=n_images)
    nearest = np.full((n_images, n_kept), -1)
    likeness, images = np.full(nearest.shape, -np.inf, np.float32), np.arange(n_images)
    for columns in (images[::2].copy(), images):
        keep_nearest(products[:, columns].copy(), images, columns, groups, nearest, likeness)
    for image, row in enumerate(nearest):
        expected = [j for j in np.argsort(-products[image]) if groups[j] != groups[image]]
        assert row[row >= 0].tolist() == expected[:n_kept]


def turns(cells):
    """In the kernel's order, which settles ties."""
    for _ in range(4):
        yield cells
        yield cells[::-1]
        cells = cells[::-1].T


def plain_evidence(first, second):
    """Of two (SIDE, SIDE) arrays of -1, 1 and 0 for a cell that does not count."""
    padded, turned, half = np.pad(second, REACH + 1), list(turns(first)), SIDE // 2

    def products(y, x, turn):
        return turned[turn] * padded[y : y + SIDE, x : x + SIDE]

    def fit(y, x, turn):
        moved = [products(y + i, x + j, turn) for i in range(3) for j in range(3)]
        return np.reshape(moved, (9, 2, half, 2, half)).sum(axis=(2, 4)).max(axis=0).sum()

    places = list(np.ndindex(2 * REACH + 1, 2 * REACH + 1, 8))
    places.sort(key=lambda p: -products(p[0] + 1, p[1] + 1, p[2]).sum())
    y, x, turn = places[0]
    rival = next(p for p in places if p[2] != turn or max(abs(p[0] - y), abs(p[1] - x)) > 2)
    n_cells = np.count_nonzero(products(y + 1, x + 1, turn))
    return (fit(y, x, turn) - fit(*rival)) / np.sqrt(n_cells)


@pytest.mark.kernel
@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(0, 7), *[st.integers(-REACH - 1, REACH + 1)] * 2)
def test_link_matches_weighs_the_evidence_as_plain_code_does(seed, turn, down, across):
    rng = np.random.default_rng(seed)
    first = rng.choice([-1, 0, 1], (SIDE, SIDE))
    second = np.roll(list(turns(first))[turn], (down, across), (0, 1))
    second = second * rng.choice([-1, 0, 1, 1, 1], second.shape)
    planes = [[cells > 0, cells != 0] for cells in (first, second)]
    bits = np.packbits(planes, bitorder="little").view("<u4").reshape(2, 2, SIDE)
    evidence = plain_evidence(first, second) / 2
    for least, expected in ((evidence - 1e-4, [0, 0]), (evidence + 1e-4, [0, 1])):
        groups, shares, n_misses = np.arange(2), np.float32([1, 0.25]), np.int32([2, 2])
        nearest, is_open = np.array([[1], [-1]]), np.ones(2, bool)
        link_matches(bits, shares, nearest, least, n_misses, groups, is_open)
        assert groups.tolist() == expected
