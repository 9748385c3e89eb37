"""Model files: an .npz archive of a state's arrays, with the rest as JSON in the member "model"."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

from eigencut._points.saving.checks import checked
from eigencut._points.saving.encoding import decoded, encoded
from eigencut._points.saving.pickles import read_pickle
from eigencut._points.saving.state import State, check_version, restore
from eigencut.errors import InputError
from eigencut.io.destinations import write_file
from eigencut.io.matrices import read_npy
from eigencut.io.source import PathLike, open_source

# `save` does not compress. An archive that was packed again may unpack to this many times its size.
_MOST_EXPANSION = 100


def save_state(state: State, path: str | os.PathLike[str]) -> None:
    """Write a model file, whole or not at all."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file, not this {type(path).__name__}")
    try:
        checked(state)
    except ValueError as error:
        raise InputError(f"this model was altered, and could not be loaded again: {error}") from None
    arrays: dict[str, Any] = {}
    text = json.dumps(encoded(state, "", arrays), separators=(",", ":"))
    archive = io.BytesIO()
    np.savez(archive, model=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_file(Path(path), [archive.getvalue()])


def load(path: PathLike, *, trusted: Iterable[Any] = ()) -> Any:
    """Read a model that `save` wrote, or a pickled one of any release. No code in the file is run.

    Parameters
    ----------
    path
        A path, or a file that is open for reading bytes.
    trusted
        Functions and classes of your own that a pickle may refer to and call, such as a callable `affinity`.

    Returns
    -------
    PointClustering, SpectralClustering or SpectralEmbedding
        What was saved. A pickled list, tuple or dict that holds models comes back as such.

    Raises
    ------
    InputError
        If the file is damaged, holds something else, or comes from a newer release.
    """
    try:
        named = {f"{thing.__module__}.{thing.__qualname__}": thing for thing in trusted}
    except (AttributeError, TypeError):
        raise InputError(f"trusted must be a list of functions and classes, not {trusted!r}") from None
    with open_source(path) as source:
        if source.is_compressed:
            raise InputError("the file is compressed; unpack it first")
        try:
            if source.start.startswith(b"PK"):
                return _model(_read_archive(source.stream, source.size))
            return read_pickle(source.stream, source.size, named, _model)
        except (InputError, ImportError):
            raise
        except Exception as error:  # zipfile, json, pickle and each constructor have errors of their own
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
            raise InputError(f"the saved model is damaged: {cause}") from None


def _model(state: State, subclass: type | None = None) -> Any:
    check_version(state)
    try:
        return restore(checked(state), subclass)
    except InputError as error:
        raise ValueError(str(error).partition(";")[0]) from None  # its advice is for a caller's argument


def _read_archive(stream: IO[bytes], size: int) -> State:
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if "model.npy" not in archive.namelist():
            raise InputError(f"this is not a saved eigencut model: it holds {archive.namelist()[:5]}")
        if (unpacked := sum(member.file_size for member in members)) > _MOST_EXPANSION * size:
            raise InputError(
                f"it would unpack to {unpacked:,} bytes, and the limit is {_MOST_EXPANSION} times its size"
            )
        arrays = {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
    data = json.loads(arrays["model"].tobytes())
    check_version(data)  # first, since a newer version may have types that are not known here
    return decoded(data, arrays)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack unbounded
        raise ValueError(f"{member.filename} is not packed as NumPy packs arrays")
    with archive.open(member) as stream:
        return read_npy(io.BytesIO(stream.read(member.file_size)))
