import os
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

from tswt_sklearn import WaveletPacketEnergy
from tswt_sklearn._images import open_images
from tswt_sklearn.datasets import load_textures, read_image

GREY = load_textures().data[2, :40, :56].copy()
RGB = np.stack([GREY, GREY[::-1], GREY[:, ::-1]], axis=2)
DEEP = GREY.astype(np.uint16) * 257


def energies(images, **options):
    return WaveletPacketEnergy("db2", 2, **options).fit_transform(images)


def shuffled_palette(path):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[GREY])
    image.putpalette(order.repeat(3).tobytes())
    image.save(path)


def pillow(mode, pixels=GREY, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def with_thumbnail(path):
    tifffile.imwrite(path, GREY)
    tifffile.imwrite(path, GREY[::4, ::4], append=True, subfiletype=1)


def with_thumbnail_first(path):
    tifffile.imwrite(path, GREY[::4, ::4], subfiletype=1)
    tifffile.imwrite(path, GREY, append=True)


WRITERS = {
    **{f"plain.{suffix}": pillow("L") for suffix in ("png", "bmp", "Tif", "gif", "pgm")},
    **{f"palette.{suffix}": shuffled_palette for suffix in ("png", "gif", "bmp", "tif")},
    **{
        f"{mode}.{suffix}": pillow(mode)
        for mode in ("RGB", "RGBA", "LA")
        for suffix in ("png", "tif")
    },
    "lzw.tif": pillow("L", compression="tiff_lzw"),
    "lossless.webp": pillow("RGB", lossless=True),
    "16 bit.png": lambda path: Image.fromarray(DEEP).save(path),
    "16 bit.tif": tiff(DEEP),
    "big endian.tif": tiff(DEEP, byteorder=">"),
    "float.tif": tiff(np.float32(GREY / 255)),
    "white is zero.tif": tiff(~GREY, photometric="miniswhite"),
    "white is zero 16.tif": tiff(~DEEP, photometric="miniswhite"),
    "thumbnail.tif": with_thumbnail,
    "thumbnail first.tif": with_thumbnail_first,
    "16 bit.pgm": lambda path: path.write_bytes(b"P5 56 40 65535\n" + DEEP.tobytes()),
    "plain.jp2": pillow("RGB"),
    "plain.tga": pillow("RGB"),
    "plain.ppm": pillow("RGB"),
    "really a bmp.png": pillow("L", format="BMP"),
    "really a png.tif": pillow("L", format="PNG"),
    "really a tiff.jpg": tiff(DEEP, bigtiff=True),
    "plain.j2k": pillow("L"),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("color", ["gray", "separate"])
def test_one_picture_gives_the_same_features_however_it_is_saved(tmp_path, name, color):
    WRITERS[name](tmp_path / name)
    np.testing.assert_allclose(
        energies([tmp_path / name], color=color), energies([GREY]), rtol=2e-6
    )


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.gif"])
def test_black_and_white(tmp_path, name):
    Image.fromarray(GREY > 120).save(tmp_path / name)
    np.testing.assert_allclose(energies([tmp_path / name]), energies([GREY > 120]), rtol=2e-6)


def test_sixteen_bit_colour_keeps_every_bit(tmp_path, rng):
    pixels = rng.integers(0, 65536, (20, 24, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb")
    for name in ("a.png", "a.tif"):
        np.testing.assert_array_equal(read_image(tmp_path / name), pixels)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_a_multi_band_tiff(tmp_path, rng, planar):
    pixels = rng.random((20, 24, 6))
    stored = pixels if planar == "contig" else np.moveaxis(pixels, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", planarconfig=planar)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "RGB"), ("a.png", "RGB"), *(("a.tif", mode) for mode in ("RGB", "CMYK", "YCbCr"))],
)
def test_exif_orientation_is_applied(tmp_path, orientation, name, mode):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pillow(mode, RGB, exif=exif)(tmp_path / name)
    pillow(mode, RGB)(tmp_path / f"plain {name}")
    expected = Image.fromarray(read_image(tmp_path / f"plain {name}"))
    expected.getexif()[0x0112] = orientation
    np.testing.assert_array_equal(read_image(tmp_path / name), ImageOps.exif_transpose(expected))


def test_a_cmyk_jpeg_looks_as_it_should(tmp_path):
    pillow("CMYK", RGB, quality=100)(tmp_path / "a.jpg")
    assert np.abs(read_image(tmp_path / "a.jpg") - RGB.astype(int)).max() <= 3


@pytest.mark.parametrize("planar", [False, True])
def test_a_deep_cmyk_tiff_keeps_its_bits(tmp_path, planar):
    inks = np.array([[[1, 2, 65535, 0], [0, 13107, 65535, 13107]]], np.uint16).repeat(5, axis=0)
    stored, layout = (inks.transpose(2, 0, 1), "separate") if planar else (inks, "contig")
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="separated", planarconfig=layout)
    # 13107 is a fifth, which leaves 0.8 of the light, and 0.64 with black on top.
    assert read_image(tmp_path / "a.tif")[0].tolist() == [[65534, 65533, 0], [52428, 41942, 0]]


def test_a_phones_jpeg_with_a_preview_is_one_image(tmp_path):
    preview = [Image.new("RGB", (8, 8))]
    pillow("RGB", RGB, format="MPO", save_all=True, append_images=preview)(tmp_path / "a.jpg")
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_transparent_pixels_are_masked(tmp_path, name):
    hidden = GREY > 150
    Image.fromarray(np.dstack([RGB, np.uint8(255) * ~hidden])).save(tmp_path / name, lossless=True)
    np.testing.assert_array_equal(read_image(tmp_path / name).mask[..., 0], hidden)
    with pytest.raises(ValueError, match=f"{name} has masked or transparent"):
        energies([tmp_path / name])


@pytest.mark.parametrize(("name", "mode"), [("a.png", "L"), ("a.png", "P"), ("a.gif", "L")])
def test_a_transparent_colour_is_masked(tmp_path, name, mode):
    pillow(mode, transparency=int(GREY[0, 0]))(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name).mask, GREY[0, 0] == GREY)


@pytest.mark.parametrize("kept", [0, 0.02, 0.6, 0.95])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp", "a.gif"])
def test_a_cut_file_is_named(tmp_path, name, kept):
    pillow("RGB", RGB)(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        energies([GREY, path], n_jobs=2)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone"):
        energies([tmp_path / "gone.png"])


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png"])
def test_several_pages_are_refused(tmp_path, name):
    pillow("L", save_all=True, append_images=[Image.fromarray(~GREY)])(tmp_path / name)
    with pytest.raises(ValueError, match="several pages"):
        read_image(tmp_path / name)


def test_a_stack_with_a_single_tiff_header_is_refused(tmp_path):
    options = {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY] * 5), **options)
    with pytest.raises(ValueError, match="several pages"):
        read_image(tmp_path / "a.tif")


def test_a_huge_declared_size_is_refused(tmp_path):
    pillow("L")(png := tmp_path / "a.png")
    data = png.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + data[24:29]
    png.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    tifffile.imwrite(tmp_path / "a.tif", GREY)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(60_000)
    for name in ("a.png", "a.tif"):
        with pytest.raises(ValueError, match=r"60000×60000 pixels, and the limit is 625,000,000"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp", "a.tif"])
def test_pillows_lower_limit_neither_applies_nor_changes(tmp_path, monkeypatch, name):
    pillow("P")(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(tmp_path / name).shape == GREY.shape
    assert Image.MAX_IMAGE_PIXELS == 100


def test_paths_in_any_container(photo_folder):
    paths = sorted(photo_folder.glob("*/*"))
    expected = energies([read_image(path) for path in paths])
    names = [str(path) for path in paths]
    column = pd.Series(names, index=range(100, 124))
    for X in (paths, names, np.array(names), column, column.to_frame()):
        np.testing.assert_array_equal(energies(X, n_jobs=2), expected)
    table = WaveletPacketEnergy().set_output(transform="pandas").fit_transform(column.to_frame())
    assert table.index.equals(column.index)


@pytest.mark.parametrize("nodata", [-9999, np.nan])
def test_a_geotiffs_gaps_are_masked(tmp_path, nodata):
    heights = np.where(GREY > 150, nodata, GREY.astype(np.float32))
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, str(nodata))])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").mask, GREY > 150)


def test_a_tiffs_internal_mask(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB, compression="jpeg")
    tifffile.imwrite(
        tmp_path / "a.tif", GREY <= 150, append=True, subfiletype=4, photometric="mask"
    )
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").mask[..., 2], GREY > 150)


def test_sixteen_bit_colour_that_cannot_be_kept_is_refused(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 2 2 65535\n" + bytes(24))
    with pytest.raises(ValueError, match="lose precision"):
        read_image(tmp_path / "a.ppm")


def test_nan_in_a_file_is_masked_and_in_an_array_is_told_to_be(tmp_path):
    bands = RGB.astype(np.float32)
    bands[GREY > 150, 1] = np.nan
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").mask[..., 0], GREY > 150)
    with pytest.raises(ValueError, match=r"NaN.*masked_invalid"):
        energies([bands])


@pytest.mark.filterwarnings("ignore:.*EXIF")
@pytest.mark.parametrize(
    "garbage", [b"garbage!" * 4, b"II*\0", b"MM\0*\xff\xff\xff\xff", b"II+\0ab"]
)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_an_exif_block_of_garbage_is_ignored(tmp_path, name, garbage):
    pillow("RGB", RGB, exif=b"Exif\0\0" + garbage, dpi=(72, 72))(tmp_path / name)
    pillow("RGB", RGB)(plain := tmp_path / f"plain {name}")
    np.testing.assert_array_equal(read_image(tmp_path / name), read_image(plain))


@pytest.mark.parametrize("kind", ["text", "zipped", "international", "profile"])
def test_a_png_with_large_metadata(tmp_path, caplog, kind):
    info, text = PngImagePlugin.PngInfo(), "x" * 9_000_000
    if kind != "profile":
        (info.add_itxt if kind == "international" else info.add_text)("a", text, zip=kind != "text")
    profile = text.encode() if kind == "profile" else None
    pillow("L", pnginfo=info, icc_profile=profile)(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), GREY)
    assert not caplog.records


def test_heic_photos():
    """The files are lossless copies of a corner of scikit-image's gravel (CC0)."""
    grey, data = load_textures().data[2, :41, :57], Path(__file__).parent / "data"
    rgb = np.stack([grey, grey[::-1], grey[:, ::-1]], axis=2)
    np.testing.assert_array_equal(read_image(data / "rotated.heic"), np.rot90(rgb, -1))
    np.testing.assert_allclose(read_image(data / "10-bit.heic") / 65535, rgb / 255, atol=0.002)


def test_avif_is_not_taken_for_heic(tmp_path):
    pillow("L", quality=100)(path := tmp_path / "a.heic.avif")
    path.write_bytes(path.read_bytes().replace(b"ftypavif", b"ftypmif1"))
    np.testing.assert_allclose(read_image(path), GREY, atol=3)


@pytest.mark.parametrize("codec", ["jp2", "j2k"])
@pytest.mark.parametrize("n_bits", [4, 10, 12, 14, 16])
@pytest.mark.parametrize("bands", [(), (3,), (5,)])
def test_a_jpeg_2000s_white_is_one(tmp_path, rng, codec, n_bits, bands):
    samples = rng.integers(0, 1 << n_bits, (40, 56, *bands), "u1" if n_bits < 8 else "u2")
    content = imagecodecs.jpeg2k_encode(samples, codecformat=codec, bitspersample=n_bits)
    (tmp_path / "a").write_bytes(content)
    white = np.iinfo(samples.dtype).max
    np.testing.assert_allclose(
        read_image(tmp_path / "a"), samples * (white / (2**n_bits - 1)), atol=0.5
    )


def test_a_jpeg_2000s_fourth_band_is_what_it_declares(tmp_path):
    bands = np.dstack([RGB, np.where(GREY > 150, 0, GREY)])
    Image.fromarray(bands).save(tmp_path / "alpha.jp2")
    shown = read_image(tmp_path / "alpha.jp2")
    np.testing.assert_array_equal(shown.mask[..., 0], bands[..., 3] == 0)
    np.testing.assert_array_equal(shown.data, RGB)

    declared = struct.pack(">3H", 3, 1, 0), struct.pack(">3H", 3, 65535, 65535)
    (tmp_path / "infrared.jp2").write_bytes(
        (tmp_path / "alpha.jp2").read_bytes().replace(*declared)
    )
    shown = read_image(tmp_path / "infrared.jp2")
    assert not np.ma.is_masked(shown)
    np.testing.assert_array_equal(shown, bands)

    inks = Image.frombytes("CMYK", (56, 40), bands.tobytes())
    inks.save(tmp_path / "cmyk.jp2")
    shown = read_image(tmp_path / "cmyk.jp2")
    assert not np.ma.is_masked(shown)
    np.testing.assert_allclose(shown, np.asarray(inks.convert("RGB"), int), atol=1)


def test_a_deep_pil_image_with_transparency(tmp_path):
    Image.fromarray(DEEP).save(tmp_path / "a.png", transparency=int(DEEP[0, 0]))
    with Image.open(tmp_path / "a.png") as image:
        for shown in (*open_images([image]), read_image(tmp_path / "a.png")):
            np.testing.assert_array_equal(shown.mask, DEEP[0, 0] == DEEP)
            np.testing.assert_array_equal(shown.data, DEEP)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (imagecodecs.jpegxl_encode(RGB), "JPEG XL"),
        (imagecodecs.jpeg8_encode(DEEP >> 4, bitspersample=12), "JPEG"),
        (b"8BPS\0\1" + bytes(60), "Photoshop"),
        (bytes(128) + b"DICM" + bytes(60), "DICOM"),
        (b"v/1\1" + bytes(60), "EXR"),
        (b"%PDF-1.4" + bytes(60), "(PDF|Portable Document)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(tmp_path, content, name):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ValueError, match=f"a.png: its format is .*{name}"):
        read_image(tmp_path / "a.png")


@pytest.mark.skipif(os.name == "nt", reason="It has no pipes in folders, and links need rights.")
@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.symlink_to(path),
        lambda path: os.mkfifo(path),
        Path.mkdir,
        tiff(np.ones((16, 16, 5), "u1"), photometric="minisblack", planarconfig="contig"),
    ],
)
def test_an_odd_file_among_good_ones_is_named(tmp_path, make):
    make(tmp_path / "odd.tif")
    with pytest.raises((ValueError, OSError), match=r"odd\.tif"):
        energies([GREY, tmp_path / "odd.tif", GREY])
