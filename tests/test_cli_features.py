from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from test_cli import in_a_scratch_folder, rows, run  # noqa: F401

from tswt_sklearn import region_features

LABELS = np.kron([[0, 1], [255, 2]], np.ones((32, 32), int)).astype(np.uint8)
LABELS[0, 0] = 7


def save(path, pixels):
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_bands(path, rng):
    bands = rng.integers(256, size=(64, 64, 5), dtype=np.uint8)
    tifffile.imwrite(path, bands, photometric="minisblack", planarconfig="contig")


@pytest.mark.parametrize("name", ["grey.png", "deep.tif", "palette.png", "colour.png"])
def test_regions_are_those_of_the_library(patches, name):
    save("a.png", patches[0][0])
    save("grey.png", LABELS)
    tifffile.imwrite("deep.tif", LABELS.astype(np.int32))
    save("colour.png", LABELS[..., None] * np.uint8([1, 0, 0]))
    palette = Image.fromarray(LABELS)
    palette.putpalette(np.random.default_rng(0).bytes(768))
    palette.save("palette.png")
    header, *table = rows(run("features", "a.png", "--regions", name))
    expected = region_features(patches[0][0], LABELS)
    assert header == ["path", *expected]
    labels = ["#010000", "#020000", "#070000", "#ff0000"] if "colour" in name else [1, 2, 7, 255]
    assert [row[:2] for row in table] == [["a.png", str(label)] for label in labels]
    found = np.array([row[2:] for row in table], float)
    np.testing.assert_array_equal(found.T, list(expected.values())[1:])


@pytest.mark.parametrize("folder", ["masks", "scans/masks", "scans"])
def test_a_folder_of_regions_is_matched_by_name(patches, folder):
    for name, image in zip("abcd", patches[0], strict=False):
        save(f"scans/{name}.png", image)
    for name, labels in {"a": LABELS, "b": np.sign(LABELS), "c": LABELS[1:]}.items():
        save(f"{folder}/{name}_mask.png", labels)
    result = run("features", "scans", "--regions", folder, code=1)
    assert [Path(row[0]).stem for row in rows(result)[1:]] == list("aaaab")
    assert "c.png is 64×64, and its labels" in result.stderr
    assert "No label image matches" in result.stderr
    assert "2 of 4" in result.stderr


def test_one_label_image_serves_a_series_and_is_never_overwritten(patches):
    save("scans/a.png", patches[0][0])
    save("scans/b.png", patches[0][:3].transpose(1, 2, 0))
    save("wells.png", LABELS)
    for _ in range(2):
        run("features", "scans", "--regions", "wells.png", "-o", "out.csv")
    lines = Path("out.csv").read_text("utf-8-sig").splitlines()
    assert (len(lines), lines[0].count(",")) == (9, 1 + 4 * (84 + 3 * 8))
    run("features", "scans", "--regions", "wells.png", "-o", "wells.png", "--force", code=2)
    run("features", "scans", "--regions", "wells.png", "--kind", "energy", code=2)


@pytest.mark.parametrize("options", [[], ["--color", "separate"], ["--kind", "texture"]])
@pytest.mark.parametrize("is_colour", [False, True])
def test_an_odd_file_costs_only_its_own_row(rng, patches, options, is_colour):
    save("scans/a.png", patches[0][0])
    save("scans/z.png", patches[0][:3].transpose(1, 2, 0) if is_colour else patches[0][1])
    expected = run("features", "scans", *options).stdout
    save_bands("scans/bands.tif", rng)
    Path("scans/loop.png").symlink_to("loop.png")
    Path("scans/gone.png").symlink_to("nowhere.png")
    result = run("features", "scans", *options, code=1)
    assert result.stdout == expected
    assert all(name in result.stderr for name in ("bands.tif", "loop.png", "gone.png"))


def test_bands_get_columns_where_most_files_have_them(rng, patches):
    save("scans/colour.png", patches[0][:3].transpose(1, 2, 0))
    for name in "ab":
        save_bands(f"scans/{name}.tif", rng)
    header, *table = rows(run("features", "scans", "--kind", "texture", code=1))
    assert "s0_c4_tint" in header
    assert len(table) == 2
