"""Every kernel's tests again, with bounds checks, at this vector width and at the narrowest."""

import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tswt_sklearn import _kernels
from tswt_sklearn._kernels.compiler import BOUNDS_ARE_CHECKED

BUILDS = [{"NUMBA_BOUNDSCHECK": "1"}, {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic"}]


def test_kernels_stay_inside_their_buffers_on_any_processor():
    others = sorted(set(Path(__file__).parent.glob("test_*.py")) - {Path(__file__)})
    marked = [path for path in others if "mark.kernel" in path.read_text(encoding="utf-8")]
    command = [sys.executable, "-m", "pytest", "-q", "-m", "kernel", *marked, __file__]
    runs = [
        subprocess.Popen(command, env=os.environ | build, stdout=subprocess.PIPE, text=True)
        for build in BUILDS
    ]
    for output, run in [(run.communicate()[0], run) for run in runs]:
        assert run.returncode == 0, output
        assert "skipped" not in output


@pytest.mark.kernel
@pytest.mark.skipif(not BOUNDS_ARE_CHECKED, reason="the test above runs it, after all the others")
def test_no_kernel_was_left_out():
    modules = pkgutil.iter_modules(_kernels.__path__, f"{_kernels.__name__}.")
    kernels = {
        name: value
        for module in modules
        for name, value in vars(import_module(module.name)).items()
        if getattr(value, "targetoptions", {}).get("nogil")
    }
    assert len(kernels) > 10
    assert [name for name, kernel in kernels.items() if not kernel.signatures] == []
