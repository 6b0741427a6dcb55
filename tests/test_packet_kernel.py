"""The kernel against PyWavelets, and the proofs that it keeps to its own memory."""

import subprocess
import sys

import numpy as np
import oracles
import pytest
import pywt
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tswt_sklearn._kernels import packet_energy
from tswt_sklearn._kernels.compiler import BOUNDS_ARE_CHECKED
from tswt_sklearn._kernels.packet_plan import MODES, make_plan
from tswt_sklearn._kernels.pixels import survey

SIDES = st.integers(1, 70) | st.integers(100, 300)


@st.composite
def workloads(draw):
    height, width = draw(SIDES), draw(SIDES)
    depth = draw(st.integers(0, min(4, min(height, width).bit_length() - 1)))
    wavelet = draw(st.sampled_from(["haar", "db2", "db10"]) | st.sampled_from(SHORT_WAVELETS))
    dtype = draw(st.sampled_from(["uint8", "float32"]))
    return height, width, depth, wavelet, draw(st.sampled_from(MODES)), dtype


SHORT_WAVELETS = [w for w in pywt.wavelist(kind="discrete") if pywt.Wavelet(w).dec_len <= 40]


def run_kernel(images, wavelet, depth, mode, fill, shrink=0):
    planes = images[:, None].view()
    planes.flags.writeable = False
    taps = packet_energy.interleave_taps(*pywt.Wavelet(wavelet).filter_bank[:2])
    plan = make_plan(*images.shape[1:], depth, len(taps), mode)
    scratch, sums = packet_energy.allocate(plan)
    scratch[:], sums[:] = fill, fill
    tones, out = np.empty((len(images), 1, 3)), np.empty(len(images) * len(plan.node_sums))
    survey(planes, tones)
    scratch = scratch[: len(scratch) - shrink]
    packet_energy.transform(planes, tones, 1.0, True, taps, *plan[:5], scratch, sums, out)
    return out.reshape(len(images), -1)


@pytest.mark.kernel
@settings(max_examples=200)
@given(workloads())
@example((1100, 9, 3, "db10", "periodization", "uint8"))
@example((9, 2300, 2, "db3", "zero", "float32"))
@example((32, 32, 5, "db20", "periodic", "float32"))
@example((50, 33, 4, "db2", "periodization", "float32"))
def test_equals_pywavelets_whatever_the_scratch_held(workload):
    height, width, depth, wavelet, mode, dtype = workload
    images = np.random.default_rng(height).integers(0, 256, (2, height, width)).astype(dtype)
    result = run_kernel(images, wavelet, depth, mode, fill=np.nan)
    oracles.assert_energies_close(result[1], oracles.energies(images[1], wavelet, depth, mode))
    np.testing.assert_array_equal(result, run_kernel(images, wavelet, depth, mode, fill=1e30))
    np.testing.assert_array_equal(result[1:], run_kernel(images[1:], wavelet, depth, mode, fill=0))


def test_scratch_does_not_grow_with_height():
    short, tall = (make_plan(height, 256, 3, 20, "periodization") for height in (1024, 16384))
    assert tall.n_scratch == short.n_scratch


@pytest.mark.kernel
@pytest.mark.skipif(not BOUNDS_ARE_CHECKED, reason="test_kernel_builds.py runs it")
def test_the_bounds_check_catches_an_overrun():
    with pytest.raises(IndexError):
        run_kernel(np.ones((1, 64, 64), "uint8"), "db2", 2, "symmetric", fill=0, shrink=64)


def test_works_where_no_cache_can_be_written(tmp_path):
    code = """
import tempfile, numpy as np
def refuse(*args, **kwargs):
    raise PermissionError
tempfile.TemporaryFile = refuse  # How Numba tries a folder.
from tswt_sklearn import WaveletPacketEnergy
from tswt_sklearn._kernels.packet_energy import transform
print(WaveletPacketEnergy("haar", 1).fit_transform([np.eye(2)])[0, 0], transform.stats.cache_path)
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert output.split() == ["0.5", "None"]
