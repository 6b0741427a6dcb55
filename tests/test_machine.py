"""What the process and the machine around it may do to a run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

from tswt_sklearn._kernels.compiler import kernel
from tswt_sklearn._utils.parallel import _thread_pools, one_blas_thread
from tswt_sklearn.cli.process import expand_wildcards

INTERRUPTED_SAVE = """
import os, signal, sys, click
from tswt_sklearn._utils.atomic import write_atomically
from tswt_sklearn.cli.process import run

path, number = sys.argv.pop(1), int(sys.argv.pop(1))
os.fsync = lambda _: signal.raise_signal(number)
run(click.command()(lambda: write_atomically(path, b"new")))
"""


@pytest.fixture
def fresh_kernel(tmp_path):
    """Makes one kernel anew, as each run does, with its cache in `tmp_path`."""
    (source := tmp_path / "double.py").write_text("def double(x): return 2 * x")

    def make():
        namespace = {"__name__": __name__}
        exec(compile(source.read_text(), source, "exec"), namespace)
        return kernel(namespace["double"])

    return make


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 30])
def test_a_damaged_cache_is_compiled_again_and_mended(fresh_kernel, suffix, kept):
    (first := fresh_kernel())(2)
    (path,) = Path(first.stats.cache_path).glob(f"double*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert fresh_kernel()(2) == 4
    assert (third := fresh_kernel())(2) == 4
    assert third.stats.cache_hits


def test_a_full_disk_runs_uncached(fresh_kernel, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full_disk)
    assert fresh_kernel()(2) == 4


def test_numba_switched_off_gets_one_line(photo_folder):
    command = [sys.executable, "-m", "tswt_sklearn", "features", photo_folder]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert "NUMBA_DISABLE_JIT" in line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_save_leaves_only_the_old_file(tmp_path, number):
    (path := tmp_path / "model").write_text("old")
    run = subprocess.run([sys.executable, "-c", INTERRUPTED_SAVE, path, str(int(number))])
    assert (run.returncode, list(tmp_path.iterdir())) == (128 + number, [path])
    assert path.read_text() == "old"


def test_wildcards_on_windows_leave_brackets_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("scan1.png", "scan[1].png", "out1.png"):
        Path(name).touch()
    named = ["scan[1].png", "-o", "out[1].png", "none*"]
    assert expand_wildcards(named) == named
    assert expand_wildcards(["s*.png", "scan[?].png"]) == ["scan1.png", *["scan[1].png"] * 2]


@pytest.mark.skipif(sys.platform == "darwin", reason="Accelerate has no thread pool to limit.")
def test_blas_is_found_and_limited():
    with one_blas_thread():
        pools = _thread_pools().select(user_api="blas").info()
    assert {pool["num_threads"] for pool in pools} == {1}
