import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tswt_sklearn.datasets import (
    brodatz,
    fetch_brodatz,
    load_folder,
    load_textures,
    make_mosaic,
    sample_patches,
    train_test_patches,
)


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_folder_as_users_keep_it(tmp_path):
    images = ["b/1.Tif", "b/day 2/x.png", "béton ciré/a b.JPG"]
    clutter = [
        ".DS_Store",
        "b/._1.png",
        "b/Thumbs.db",
        "b/notes.txt",
        "b/png",
        ".git/x.png",
        "c/x.md",
    ]
    touch(tmp_path, *images[::-1], *clutter)
    (tmp_path / "b" / "loop").symlink_to(tmp_path / "b")
    with pytest.warns(UserWarning, match="no images: c"):
        found = load_folder(f"{tmp_path}/")
    assert [Path(path) for path in found.data] == [tmp_path / name for name in images]
    assert found.target.tolist() == ["b", "b", "béton ciré"]
    assert found.target_names.tolist() == ["b", "béton ciré"]


def test_loose_files(tmp_path):
    touch(tmp_path, "oak.png", "pine.png")
    assert load_folder(tmp_path).target.tolist() == ["oak", "pine"]
    touch(tmp_path, "ash/1.png")
    with pytest.warns(UserWarning, match="Left out 2 image"):
        assert load_folder(tmp_path).target.tolist() == ["ash"]


def test_an_empty_or_missing_folder(tmp_path):
    with pytest.raises(ValueError, match="no images"):
        load_folder(tmp_path)
    with pytest.raises(FileNotFoundError):
        load_folder(tmp_path / "gone")


@given(
    st.integers(24, 50),
    st.integers(24, 50),
    st.integers(1, 3),
    st.integers(1, 3),
    st.integers(1, 8),
)
def test_parts_share_no_pixel(height, width, n_rows, n_columns, size):
    images = np.arange(2 * height * width).reshape(2, height, width)
    cut = sample_patches(images, ["a", "b"], size=size, grid=(n_rows, n_columns), random_state=0)
    owners = {}
    for patch, label, group, part, (row, column) in zip(*cut.values(), strict=True):
        np.testing.assert_array_equal(
            patch, images[group, row : row + size, column : column + size]
        )
        assert label == "ab"[group]
        assert all(owners.setdefault(pixel, part) == part for pixel in patch.flat)
    assert set(cut.parts) == set(range(n_rows * n_columns))


def test_training_and_test_patches_share_no_pixel():
    train, test, *_ = train_test_patches(np.arange(1000).reshape(1, 40, 25), size=20)
    assert train.max() < test.min()
    with pytest.raises(ValueError, match="largest patch that it can give has size=20"):
        train_test_patches(np.ones((1, 40, 25)), size=21)


def test_patches_keep_their_type_and_mask():
    masked = np.ma.array(np.ones((8, 8), np.uint8), mask=np.eye(8))
    mixed = sample_patches([masked, np.ones((8, 8))], size=8, n_patches=1).data
    assert [patch.dtype for patch in mixed] == [np.uint8, float]
    np.testing.assert_array_equal(sample_patches([masked], size=8).data[0].mask, np.eye(8))


@pytest.mark.parametrize("shape", [(100, 150), (601, 77)])
def test_a_mosaic_shows_each_texture_where_its_label_is(shape):
    textures = [np.full((40, 40, 3), value, np.uint8) for value in (1, 2, 3)]
    mosaic = make_mosaic(textures, shape=shape, n_regions=5, mark_size=9, random_state=0)
    np.testing.assert_array_equal(mosaic.image[..., 0], mosaic.labels)
    marked = mosaic.marks > 0
    np.testing.assert_array_equal(mosaic.marks[marked], mosaic.labels[marked])
    assert np.bincount(mosaic.marks[marked]).tolist() == [0, 81, 81, 81]


def test_bundled_textures():
    assert load_textures().data.shape == (3, 512, 512)


PLATE = b"a plate" * 1000


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback stand-in for the album. It sends `server.replies` in turn, then whole plates."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", len(PLATE))
            self.end_headers()
            self.wfile.write(self.server.replies.pop(0) if self.server.replies else PLATE)

        def log_message(self, *_):
            pass

    (tmp_path / "sums").write_text(f"{hashlib.md5(PLATE).hexdigest()}  D1.gif\n")
    monkeypatch.setattr(brodatz, "_CHECKSUMS", tmp_path / "sums")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.replies = [], []
        http.options = {"data_home": tmp_path, "base_url": f"http://127.0.0.1:{http.server_port}/"}
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def test_a_plate_is_downloaded_once(server):
    for _ in range(2):
        (path,), names = fetch_brodatz(return_X_y=True, **server.options)
    assert (Path(path).read_bytes(), names.tolist(), server.requests) == (
        PLATE,
        ["D1"],
        ["/D1.gif"],
    )


@pytest.mark.parametrize("reply", [PLATE[:100], PLATE[::-1]], ids=["cut off", "corrupt"])
def test_a_bad_download_is_not_kept(server, tmp_path, reply):
    server.replies = [reply] * 2
    with pytest.raises(OSError, match=r"Could not get the Brodatz plate D1\.gif"):
        fetch_brodatz(**server.options)
    assert not list((tmp_path / "brodatz").iterdir())
    assert Path(fetch_brodatz(**server.options).data[0]).read_bytes() == PLATE


def test_nothing_is_downloaded_unasked(server):
    with pytest.raises(OSError, match="download_if_missing"):
        fetch_brodatz(download_if_missing=False, **server.options)
    with pytest.raises(ValueError, match="no plate D14"):
        fetch_brodatz([14], **server.options)
    assert not server.requests


def test_the_album_has_111_checksums():
    names = brodatz._CHECKSUMS.read_text().split()[1::2]
    assert names == [f"D{n}.gif" for n in range(1, 113) if n != 14]
