"""Results as data frames."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, get_args

import numpy as np

from eigencut._typing import Array
from eigencut._validation import check_choice
from eigencut.errors import InputError

FrameLibrary = Literal["pandas", "polars"]


class CellNames(list[Hashable]):
    """The `obs_names` of an AnnData. Labels for them are categories of text, as scanpy's tools expect."""


def headed(heading: str, entries: Array) -> dict[str, Array]:
    """One column under `heading`, or a matrix's columns under it and their numbers from 1."""
    if entries.ndim == 1:
        return {heading: entries}
    return {f"{heading}{number}": column for number, column in enumerate(entries.T, 1)}


def frame_of(names: Sequence[Hashable], columns: dict[str, Array], library: FrameLibrary) -> Any:
    """A data frame with the column ``vertex`` and then `columns`. In pandas the names are the index too."""
    check_choice("library", library, get_args(FrameLibrary))
    try:
        return _pandas_frame(names, columns) if library == "pandas" else _polars_frame(names, columns)
    except ImportError:
        raise InputError(f"to_frame needs {library}; run: pip install {library}") from None


def _pandas_frame(names: Sequence[Hashable], columns: dict[str, Array]) -> Any:
    import pandas

    index = pandas.Index(names, tupleize_cols=False)
    frame = pandas.DataFrame({"vertex": index, **columns}, index=index)
    if isinstance(names, CellNames) and "cluster" in columns:
        labels, codes = np.unique(columns["cluster"], return_inverse=True)
        frame["cluster"] = pandas.Categorical.from_codes(codes, labels.astype(str))
    return frame


def _polars_frame(names: Sequence[Hashable], columns: dict[str, Array]) -> Any:
    import polars

    kinds = set(map(type, names))
    vertices = polars.Series(
        list(names), dtype=None if len(kinds) < 2 and tuple not in kinds else polars.Object
    )
    return polars.DataFrame({"vertex": vertices, **columns})
