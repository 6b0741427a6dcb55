"""How kernels are compiled and cached. Beside `vector.py`, only this leans on Numba's insides."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ValueError("NUMBA_DISABLE_JIT is set, and tswt-sklearn only runs compiled. Unset it.")

BOUNDS_ARE_CHECKED = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]

# Numba's cache notices neither edits to other files nor the bounds-check switch.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_BUILD = f"{zlib.crc32(_SOURCES, BOUNDS_ARE_CHECKED):08x}"


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and never the result."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file may raise anything.
            return self._forget()

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:  # The index may now point at another signature's old code.
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: serial, without the GIL, and cached on disk.

    Threads come from joblib, since Numba's own can kill a process that forks.
    """
    function.__qualname__ += f"_{_BUILD}"
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _ForgivingCache(function)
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
