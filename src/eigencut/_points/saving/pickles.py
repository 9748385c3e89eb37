"""Reading pickles without running them, and converting those of release 0.1.0 to version 1 of the state.

Every name in a pickle becomes an inert stand-in that records its arguments and state. Values are then built
from those records by the functions here, so no name is imported, and NumPy's and SciPy's own unpickling
hooks, which trust their input, never run. The names below are those of 0.1.0, and must stay as they are.
"""

from __future__ import annotations

import datetime as dt
import pickle
import pickletools
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import IO, Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from scipy import sparse

from eigencut._points.saving.encoding import pandas, random_state, sparse_matrix, timestamp
from eigencut._points.saving.state import State
from eigencut.errors import InputError

# The units of pandas's times, by their codes in NumPy's C interface.
_UNITS: dict[int, Any] = {7: "s", 8: "ms", 9: "us", 10: "ns"}
_PERIODS = "YearEnd QuarterEnd MonthEnd Week BusinessDay Day Hour Minute Second Milli Micro Nano"
# Python 2's names, which protocols 0 to 2 use; and one of Python 3.13.
_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg", "pathlib._local": "pathlib"}


def _dtype(code: str, _align: bool, _copy: bool, state: tuple[Any, ...]) -> np.dtype[Any]:
    unit = f"[{state[8][1][1]}{state[8][1][0].decode()}]" if code in ("M8", "m8") else ""
    return np.dtype(state[1] + ("O" if code.startswith("O") else code) + unit)


def _array(data: Any, dtype: np.dtype[Any], shape: tuple[int, ...], order: Any) -> Any:
    flat = np.fromiter(list.copy(data), object) if dtype.hasobject else np.frombuffer(data, dtype).copy()
    return flat.reshape(shape, order=order)


def _scalar(dtype: np.dtype[Any], data: bytes) -> Any:
    return np.frombuffer(data, dtype)[0] if data else dtype.type()


def _sparse(kind: Any, old: State) -> Any:
    if "coords" in old:
        return kind((old["data"], old["coords"]), old["_shape"])
    return sparse_matrix(kind, old["data"], old["indices"], old["indptr"], old["_shape"])


def _random_state(_generator: None, old: State) -> np.random.RandomState:
    return random_state(old["state"]["key"], old["state"]["pos"], old["has_gauss"], old["gauss"])


def _offset(name: str, *parts: Any) -> Any:
    return getattr(pandas().offsets, name)(*parts)


def _graph(old: State) -> State:
    defaults = {"weights": None, "names": None, "notes": (), "vertex_weights": None, "metric": None}
    return {name: old.get(name, default) for name, default in defaults.items()}


def _point_placement(old: State) -> State:
    points = {"points": old["_rows"], "columns": old["columns"], "metric": old["metric"]}
    return {"rule": "shepard", "neighbors": 10, "vertices": old["_among"], "n": old["_n_fitted"], **points}


def _row_placement(old: State) -> State:
    rows = {"vertices": old["_owners"], "fingerprints": old["_prints"]}
    return {"rule": "nystrom", "neighbors": old["n_neighbors"], **rows}


def _result(old: State) -> State:
    state = {"format": "eigencut", "version": 1, "kind": "PointClustering", **old}
    state["placement"] = state.pop("extension")
    return {**state, "fragments": [fragment.tolist() for fragment in old["fragments"]]}


def _estimator(kind: str, old: State) -> State:
    placement = old.pop("_extension", None)
    if placement and placement["rule"] == "nystrom":
        placement["eigenvalues"] = old["eigenvalues_"]
    return {"format": "eigencut", "version": 1, "kind": kind, "attributes": old, "placement": placement}


def _current(state: State, _subclass: type | None = None, attributes: State | None = None) -> State:
    return {**state, "attributes": attributes} if attributes else state


# Each function takes the recorded arguments, followed by the recorded state if there is one.
_MODELS: dict[str, Callable[..., State]] = {
    "eigencut.restore": _current,
    "eigencut.points.clustering.PointClustering": _result,
    "eigencut.sklearn.clustering.SpectralClustering": partial(_estimator, "SpectralClustering"),
    "eigencut.sklearn.embedding.SpectralEmbedding": partial(_estimator, "SpectralEmbedding"),
}
_PARTS: dict[str, Callable[..., Any]] = {
    "eigencut.graph.core.Graph": _graph,
    "eigencut.points.point_graph.PointGraph": _graph,
    "eigencut.points.knn.NeighborGraph": _graph,
    "eigencut.spectral.spectrum.Spectrum": dict,
    "eigencut.cuts.choice.Candidate": lambda k, strength: [k, strength],
    "eigencut.points.extension.Extension": _point_placement,
    "eigencut.sklearn.extension.RowExtension": _row_placement,
    "numpy.dtype": _dtype,
    "numpy._core.multiarray._reconstruct": lambda _type, _shape, _code, old: _array(
        old[4], old[2], old[1], "F" if old[3] else "C"
    ),
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _array,
    "numpy.random._pickle.__randomstate_ctor": _random_state,
    **{
        f"scipy.sparse._{layout}.{layout}_{flavor}": partial(_sparse, getattr(sparse, f"{layout}_{flavor}"))
        for layout in ("csr", "csc", "coo")
        for flavor in ("array", "matrix")
    },
    "builtins.range": range,
    "builtins.xrange": range,
    "builtins.bytes": lambda: b"",
    "builtins.frozenset": lambda items: frozenset(list.copy(items)),
    "zoneinfo.ZoneInfo": lambda key, _cached: ZoneInfo(key),
    "_codecs.encode": lambda text, _encoding: str.encode(text, "latin1"),
    **{
        f"datetime.{kind.__name__}": kind
        for kind in (dt.date, dt.time, dt.datetime, dt.timedelta, dt.timezone)
    },
    "decimal.Decimal": Decimal,
    "uuid.UUID": lambda old: UUID(int=old["int"]),
    "pathlib.PosixPath": Path,
    "pathlib.WindowsPath": Path,
    "pytz._p": lambda key, *_offsets: ZoneInfo(key),
    "pytz._UTC": lambda: dt.UTC,
    "pandas._libs.tslibs.nattype._nat_unpickle": lambda _: pandas().NaT,
    "pandas._libs.tslibs.nattype.__nat_unpickle": lambda _: pandas().NaT,
    "pandas._libs.tslibs.timestamps._unpickle_timestamp": lambda count, _, zone, unit: timestamp(
        np.datetime64(count, _UNITS[unit]), zone
    ),
    "pandas._libs.tslibs.timedeltas._timedelta_unpickle": lambda count, unit: pandas().Timedelta(
        np.timedelta64(count, _UNITS[unit])
    ),
    **dict.fromkeys(
        ("pandas.Period", "pandas._libs.tslibs.period.Period"), lambda *parts: pandas().Period(*parts)
    ),
    **dict.fromkeys(
        ("pandas.Interval", "pandas._libs.interval.Interval"), lambda *parts: pandas().Interval(*parts)
    ),
    **{f"pandas._libs.tslibs.offsets.{name}": partial(_offset, name) for name in _PERIODS.split()},
}
# These are only other names' arguments, or are computed again when needed, and so become None.
_UNUSED = """
    builtins.object builtins.tuple eigencut.graph.traversal.Traversal numpy.ndarray
    numpy.random._mt19937.MT19937 numpy.random._pickle.__bit_generator_ctor
    numpy.random.bit_generator.SeedSequence numpy.random.bit_generator.__pyx_unpickle_SeedSequence
"""
_PARTS |= dict.fromkeys(_UNUSED.split(), lambda *_: None)
# pandas's missing value is pickled as a bare name.
_MISSING = ("pandas.NA", "pandas._libs.missing.NA")
_INDIRECT = ("copyreg._reconstructor", "builtins.getattr")  # see `_StandIn.__new__`


class _StandIn:
    """Records how a pickle would have made an object. There is a subclass for each name."""

    name: str
    arguments: tuple[Any, ...]
    state: tuple[Any, ...] = ()
    called = False

    def __new__(cls, *arguments: Any) -> Any:
        if cls.name == "copyreg._reconstructor":  # how protocols 0 and 1 spell kind.__new__(kind, *items)
            kind, _, items = arguments
            return _StandIn.__new__(kind, *tuple.__iter__(items or ()))
        if cls.name == "builtins.getattr" and arguments[1] == "_unpickle":  # ZoneInfo._unpickle(key, cached)
            return arguments[0]
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __init__(self, *_: Any) -> None:
        self.called = True

    def __setstate__(self, state: Any) -> None:
        self.state = (state,)


class _Reader(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], trusted: dict[str, Any], model: Callable[..., Any]) -> None:
        super().__init__(stream)
        self.trusted, self.model, self.n_models = trusted, model, 0
        self._built: dict[int, Any] = {}

    def find_class(self, module: str, name: str) -> type:
        name = f"{_MODULES.get(module, module)}.{name}"
        if name not in (*_MODELS, *_PARTS, *_MISSING, *_INDIRECT, *self.trusted):
            raise _refusal(name)
        return type("StandIn", (_StandIn,), {"name": name})

    def value(self, record: Any) -> Any:
        """What a record stands for. One that occurs twice is built once."""
        if not isinstance(record, _StandIn | type | dict | list | tuple | set | frozenset):
            return record
        if id(record) not in self._built:
            self._built[id(record)] = self._build(record)
        return self._built[id(record)]

    def _build(self, record: Any) -> Any:
        if isinstance(record, dict):
            return {self.value(key): self.value(item) for key, item in record.items()}
        if isinstance(record, list | tuple | set | frozenset):
            return type(record)(map(self.value, record))
        if isinstance(record, type):
            name = vars(record)["name"]
            return pandas().NA if name in _MISSING else self.trusted.get(name)
        parts = [self.value(part) for part in (*record.arguments, *record.state)]
        kind: Any = self.trusted.get(record.name)
        if record.name in _MODELS:
            return self._model(_MODELS[record.name](*parts), *parts[1:2])
        if hasattr(kind, "_kind"):  # a subclass of an estimator
            return self._model(_estimator(kind._kind, *parts), kind)
        if record.name in _PARTS:
            return _PARTS[record.name](*parts)
        if kind is None:
            raise _refusal(record.name)
        return _instance(kind, record, parts)

    def _model(self, state: State, subclass: type | None = None) -> Any:
        self.n_models += 1
        return self.model(state, subclass)


def _refusal(name: str) -> InputError:
    if name.startswith("eigencut."):
        return InputError(f"this pickle holds {name}; only results of cluster_points and estimators are read")
    return InputError(
        f"this pickle refers to {name}, which is not allowed, since loading runs no code; "
        "if you made the file and know that function or class, pass it in trusted=[...]"
    )


def _instance(kind: Any, record: _StandIn, parts: list[Any]) -> Any:
    """Make an object of a kind that the caller trusts, as pickle would."""
    arguments = parts[: len(record.arguments)]
    made = kind(*arguments) if record.called else kind.__new__(kind, *arguments)
    if record.state:
        (made.__setstate__ if hasattr(made, "__setstate__") else vars(made).update)(parts[-1])
    return made


def read_pickle(stream: IO[bytes], size: int, trusted: dict[str, Any], model: Callable[..., Any]) -> Any:
    """What a pickle of `size` bytes holds, with ``model(state, subclass)`` in the place of each model."""
    try:
        for opcode, argument, _ in pickletools.genops(stream):  # the unpickler allocates by stated sizes
            too_large = opcode.name.endswith(("PUT", "FRAME")) and (argument or 0) > size
            if too_large or opcode.name.startswith("EXT"):  # EXT names an object without find_class
                raise ValueError(f"it has the instruction {opcode.name} {argument}")
    except (ValueError, MemoryError, OverflowError) as error:
        raise InputError(f"this is neither a saved model nor a whole pickle ({error})") from None
    stream.seek(0)
    reader = _Reader(stream, trusted, model)
    records = reader.load()
    content = reader.value(records)
    if not reader.n_models:
        raise InputError("this pickle holds no result of cluster_points, and no estimator of eigencut")
    return content
