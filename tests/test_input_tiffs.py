import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from tswt_sklearn._images import open_images, read_stack
from tswt_sklearn.datasets import load_textures, read_image

GREY = load_textures().data[2, :40, :56].copy()
RGB = np.stack([GREY, GREY[::-1], GREY[:, ::-1]], axis=2)
REVERSED = {
    "photometric": "palette",
    "colormap": np.tile(np.arange(256, dtype="u2")[::-1] * 257, (3, 1)),
}
GAPS = GREY > 150
equal = np.testing.assert_array_equal


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def no_data(text):
    return {"extratags": [(42113, "s", 0, text)]}


@pytest.mark.parametrize("flavour", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("n_channels", [2, 3, 6])
def test_channels_on_pages_are_one_picture(path, rng, flavour, n_channels):
    channels = rng.integers(0, 65536, (n_channels, 20, 24), np.uint16)
    tifffile.imwrite(path, channels, photometric="minisblack", metadata={"axes": "CYX"}, **flavour)
    equal(read_image(path), np.moveaxis(channels, 0, 2))


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("ZYX", {"metadata": None}),
        ("ZYX", {"compression": "zlib"}),
        ("ZYX", {"volumetric": True, "tile": (16, 16)}),
        ("TYXS", {"imagej": True, "photometric": "rgb"}),
        ("TZCYX", {"imagej": True}),
        ("ZCYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("CZYX", {"ome": True}),
        ("TCZYX", {"ome": True, "compression": "lzw"}),
    ],
)
def test_a_stack_gives_its_slices(path, rng, axes, options):
    sizes = {"T": 2, "Z": 5, "C": 2, "Y": 20, "X": 24, "S": 3}
    stack = rng.integers(0, 256, [sizes[axis] for axis in axes], "u1" if "S" in axes else "u2")
    tifffile.imwrite(path, stack, **{"metadata": {"axes": axes}, **options})
    stack = np.moveaxis(stack, axes.index("C"), -1) if "C" in axes else stack
    expected = stack.reshape(-1, *stack.shape[-3 if {"C", "S"} & set(axes) else -2 :])
    assert len(read_stack(path)) == len(expected)
    equal(list(read_stack(path)), expected)
    with pytest.raises(ValueError, match=rf"several pages \({len(expected)}\)"):
        read_image(path)


def test_appended_pages_are_slices_and_a_picture_is_one(path):
    for page in (GREY, ~GREY, GREY[:, :50]):
        tifffile.imwrite(path, page, append=True)
    first, second, third = read_stack(path)
    equal(np.hstack([first, second, third]), np.hstack([GREY, ~GREY, GREY[:, :50]]))
    Image.fromarray(RGB).save(path, "PNG")
    equal(list(read_stack(path)), [RGB])


def test_slices_are_read_one_at_a_time(path):
    tifffile.imwrite(path, np.stack([GREY] * 5), compression="zlib")
    path.write_bytes(path.read_bytes()[:-100])
    slices = iter(read_stack(path))
    equal(next(slices), GREY)
    with pytest.raises(ValueError, match=r"a\.tif: the file is truncated"):
        list(slices)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("step", [2, 3, 7])
@pytest.mark.parametrize("layout", ["after", "before", "palette", "in a SubIFD"])
def test_a_small_copy_is_passed_over(path, metadata, step, layout):
    full, small = {"data": GREY}, {"data": RGB[::step, ::step]}
    pages = {
        "after": [full, small],
        "before": [small, full],
        "palette": [{**small, "subfiletype": 1}, {"data": ~GREY, **REVERSED}],
        "in a SubIFD": [{**small, "subfiletype": 1, "subifds": 1}, full],
    }
    with tifffile.TiffWriter(path) as writer:
        for page in pages[layout]:
            writer.write(**page, metadata=metadata)
    equal(read_image(path), GREY)


@pytest.mark.parametrize("others", [[GREY[:10, :28]], [GREY[::2, ::2]] * 2])
def test_smaller_pictures_that_are_no_copy_are_not_passed_over(path, others):
    for page in (GREY, *others):
        tifffile.imwrite(path, page, append=True, metadata=None)
    with pytest.raises(ValueError, match="several pages"):
        read_image(path)


@pytest.mark.parametrize("n_pages", [1, 2])
def test_a_file_of_an_ome_set_stands_for_itself(tmp_path, n_pages):
    files = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="{n_pages}">'
        f'<UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    for c in range(2):
        description = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint8" '
            f'SizeX="56" SizeY="40" SizeC="2" SizeZ="{n_pages}" SizeT="1">'
            f"{files}</Pixels></Image></OME>"
        )
        pages = np.stack([GREY + c] * n_pages)
        tifffile.imwrite(tmp_path / f"{c}.ome.tif", pages, description=description, metadata=None)
    equal(list(read_stack(tmp_path / "1.ome.tif")), [GREY + 1] * n_pages)


@pytest.mark.parametrize("n_bits", [2, 4, 10, 12, 14])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite", "rgb"])
def test_white_is_one_at_any_depth(path, rng, n_bits, photometric):
    shape, white = (8, 8, 3) if photometric == "rgb" else (8, 8), 2**n_bits - 1
    samples = rng.integers(0, white + 1, shape)
    bits = (samples[..., None] >> np.arange(n_bits)[::-1]) & 1
    # The packed bits, in a file that is long enough, and is then told its true depth.
    stored = np.resize(np.packbits(bits), (*shape, 2)).view("u2")[..., 0]
    tifffile.imwrite(path, stored, photometric=photometric, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite((n_bits,) * (samples.size // 64))
        file.pages[0].tags["StripByteCounts"].overwrite(bits.size // 8)
    expected = 1 - samples / white if photometric == "miniswhite" else samples / white
    shown = read_image(path)
    np.testing.assert_allclose(shown / np.iinfo(shown.dtype).max, expected, atol=1e-5)
    if (n_bits, photometric) == (12, "minisblack"):
        with Image.open(path) as image:
            equal(*open_images([image]), shown)


@pytest.mark.parametrize(
    ("dtype", "tag", "gap"),
    [
        *(("f4", tag, np.finfo("f4").min) for tag in ("-3.4028234663852886e+38", "-3.4e+38")),
        *(("f4", tag, np.finfo("f4").min) for tag in ("-3.40282e+038", "-3.40283e+38")),
        ("f4", "3.4e38", np.finfo("f4").max),
        ("f8", "-1.79769e+308", np.finfo("f8").min),
        ("f4", "-9999,9", -9999.9),
        ("f4", "-inf", -np.inf),
        ("i2", "-9999.0", -9999),
        ("i2", "32767 ", 32767),
        ("u2", "6.5535e4", 65535),
        *(("u1", tag, None) for tag in ("-9999", "nan", "0.5", "none", "256")),
    ],
)
def test_no_data_masks_the_gaps_and_nothing_else(path, caplog, dtype, tag, gap):
    heights = np.where(GREY < 100, 0, GREY).astype(dtype)
    heights[GAPS] = gap or 1
    tifffile.imwrite(path, heights, **no_data(tag))
    equal(np.ma.getmaskarray(read_image(path)), GAPS & (gap is not None))
    assert not caplog.records


def test_no_data_in_a_palette_in_one_band_and_in_absent_tiles(path):
    tifffile.imwrite(path, np.where(GAPS, 7, GREY | 8), **REVERSED, **no_data("7"))
    equal(read_image(path).mask, GAPS)
    tifffile.imwrite(path, np.where(GAPS[..., None], 0, np.uint8([9, 0, 0])), **no_data("0"))
    equal(read_image(path).mask[..., 0], GAPS)
    bands = np.where(GAPS[..., None], [1, -9999, 2], [1, 0, 2]).astype("i2")
    tifffile.imwrite(path, bands, photometric="rgb", **no_data("-9999"))
    equal(read_image(path).mask[..., 0], GAPS)
    tiles = iter([np.zeros((16, 16), "i2"), None])
    tifffile.imwrite(path, tiles, shape=(16, 32), dtype="i2", tile=(16, 16), **no_data("-9999.0"))
    equal(read_image(path).mask[0], np.arange(32) >= 16)


@pytest.mark.parametrize("extras", [("unassalpha", "unspecified"), ("unspecified", "unassalpha")])
def test_alpha_beside_another_band(path, extras):
    bands = {"unassalpha": np.uint8(255) * ~GAPS, "unspecified": ~GREY}
    samples = np.dstack([RGB, *map(bands.get, extras)])
    tifffile.imwrite(path, samples, photometric="rgb", extrasamples=extras)
    equal(read_image(path).mask[..., 3], GAPS)
    equal(read_image(path).data, np.dstack([RGB, ~GREY]))


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_premultiplied_alpha_does_not_darken(path, dtype, white):
    alpha = np.where(GAPS, 0, 0.6)[..., None]
    samples = (np.dstack([RGB / 255 * alpha, alpha]) * white).astype(dtype)
    tifffile.imwrite(path, samples, photometric="rgb", extrasamples=["assocalpha"])
    equal(read_image(path).mask[..., 0], GAPS)
    np.testing.assert_allclose(read_image(path)[~GAPS] / white, RGB[~GAPS] / 255, atol=0.01)


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "jpeg"])
def test_ycbcr_is_shown_as_rgb(path, compression):
    rgb = RGB // 8 + np.uint8([150, 90, 30])
    Image.fromarray(rgb).convert("YCbCr").save(path, compression=compression)
    assert np.abs(read_image(path) - rgb.astype(int)).mean() < 5


def test_lab_is_shown_as_pillow_shows_it(path):
    lab = Image.fromarray(RGB // 2 + 60).convert("LAB")
    lab.save(path)
    np.testing.assert_allclose(read_image(path), np.asarray(lab.convert("RGB"), int), atol=2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"photometric": "cielab"}, "CIELAB"),
        ({"photometric": "ycbcr", "planarconfig": "separate", "subsampling": (1, 1)}, "YCBCR"),
    ],
)
def test_jpeg_in_a_colour_space_that_would_be_misread(path, options, cause):
    is_planar = "planarconfig" in options
    planes = np.moveaxis(RGB, 2, 0).copy() if is_planar else RGB[None]
    strips = map(imagecodecs.jpeg8_encode, planes)
    shape = planes.shape if is_planar else RGB.shape
    tifffile.imwrite(path, strips, shape=shape, dtype="u1", compression="jpeg", **options)
    with pytest.raises(ValueError, match=f"colour space is {cause}"):
        read_image(path)


def test_white_is_zero_needs_a_known_black(path):
    tifffile.imwrite(path, np.float32(1 - GREY / 255), photometric="miniswhite")
    np.testing.assert_allclose(read_image(path), GREY / 255, atol=1e-6)
    for dtype in ("f4", "i2"):
        tifffile.imwrite(path, GREY.astype(dtype), photometric="miniswhite")
        with pytest.raises(ValueError, match="white-is-zero"):
            read_image(path)


def test_sixteen_bit_colour_under_another_suffix(tmp_path, rng):
    pixels = rng.integers(0, 65536, (20, 24, 3), np.uint16)
    tifffile.imwrite(tmp_path / "a.btf", pixels, bigtiff=True)
    equal(read_image(tmp_path / "a.btf"), pixels)
