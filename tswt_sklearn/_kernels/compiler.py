"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

BOUNDS_ARE_CHECKED = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]

# Numba's cache notices neither edits to other files nor the bounds-check switch.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_BUILD = f"{zlib.crc32(_SOURCES, BOUNDS_ARE_CHECKED):08x}"


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: serial, without the GIL, and cached on disk.

    Threads come from joblib, since Numba's own can kill a process that forks.
    """
    function.__qualname__ += f"_{_BUILD}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel. It may not allocate, which spares it all reference counting."""
    return numba.njit(  # type: ignore[call-overload]
        forceinline=True,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)
