"""Fast, explainable texture recognition with wavelets, as scikit-learn estimators."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that `tswt --help` need not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
