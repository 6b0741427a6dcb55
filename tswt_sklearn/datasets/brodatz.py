"""The Brodatz album, downloaded on first use."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ._bunch import labelled
from ._pooch import import_pooch

_CHECKSUMS = Path(__file__).with_name("brodatz.md5")


def fetch_brodatz(
    plates: Iterable[int] | None = None,
    *,
    data_home: str | os.PathLike[str] | None = None,
    base_url: str = "https://www.ux.uis.no/~tranden/brodatz/",
    download_if_missing: bool = True,
    verbose: bool = False,
    return_X_y: bool = False,
) -> Any:
    """Download plates of Brodatz's *Textures* (1966), as 640² scans hosted by Trygve Randen.

    Each file is checked against its checksum, and kept. The plates have no open licence that we
    know of.

    Parameters
    ----------
    plates : iterable of int, optional
        Plate numbers from 1 to 112; there is no 14. The default is all 111.
    data_home : str or path-like, optional
        The files are kept in its subfolder ``brodatz``. The default is the user's cache folder.
    base_url : str
        Where the files ``D1.gif`` and so on are, should you have a mirror.
    download_if_missing : bool, default=True
        If False, a missing or damaged plate raises OSError.
    verbose : bool, default=False
        Show a progress bar.
    return_X_y : bool, default=False
        Return ``(data, target)``.

    Returns
    -------
    Bunch
        ``data`` holds the paths, and ``target`` the names, such as ``"D4"``.
    """
    pooch = import_pooch()
    lines = map(str.split, _CHECKSUMS.read_text().splitlines())
    registry = {name: f"md5:{checksum}" for checksum, name in lines}
    names = list(registry) if plates is None else [f"D{plate}.gif" for plate in plates]
    if unknown := [name for name in names if name not in registry]:
        raise ValueError(f"There is no plate {unknown[0]}: numbers run from 1 to 112, without 14.")
    folder = Path(data_home or pooch.os_cache("tswt-sklearn")).expanduser() / "brodatz"
    store = pooch.create(folder, base_url, registry=registry, retry_if_failed=1)

    def download(url: str, output_file: str, _: Any) -> None:
        if not download_if_missing:
            raise OSError(f"it is missing or damaged in {folder}, and download_if_missing is False")
        pooch.HTTPDownloader()(url, output_file, store)

    paths = []
    for name in tqdm(names, unit="plate", disable=not verbose):
        try:
            paths.append(store.fetch(name, downloader=download))
        except (OSError, ValueError) as error:
            raise OSError(f"Could not get the Brodatz plate {name}: {error}") from error
    return labelled(np.array(paths, object), [Path(name).stem for name in names], return_X_y)
