"""What `partition` is asked to balance: vertex weights, the parts' shares, and the limits that follow."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.foreign import is_foreign_graph
from eigencut._graph.graph import Graph, GraphLike
from eigencut._graph.vertex_data import vertex_numbers
from eigencut._multilevel.objective import NEGLIGIBLE
from eigencut._typing import Bools, Floats
from eigencut._validation import check_real
from eigencut.errors import InputError, Message, Option, advice

# Derived: a share that float64 puts this little above a whole number is that number.
_ROUNDING = 1e-15
LOOSEN = advice("raise {}, or lower {}", Option("imbalance"), Option("k"))


class Loads(NamedTuple):
    """Vertex weights and their limits. Each array has a column for each kind of weight."""

    weights: Floats  #: a row for each vertex
    due: Floats  #: a row for each part: its share of the total
    slack: Floats  #: 1 + imbalance

    @property
    def whole_due(self) -> Floats:
        return np.maximum(np.ceil(self.due * (1 - _ROUNDING)), 1)

    @property
    def whole(self) -> Bools:
        """For each kind, whether all its weights are whole numbers."""
        return np.all(self.weights == np.floor(self.weights), axis=0)

    @property
    def limits(self) -> Floats:
        """What no part may exceed."""
        with np.errstate(over="ignore"):
            return np.minimum(self.slack * self.whole_due, self.weights.sum(axis=0))

    def caps(self) -> list[Floats]:
        """Limits to try in turn. Rounding a share up means nothing to weights that are all far below 1."""
        limits, heaviest, whole = self.limits, self.weights.max(axis=0), self.whole
        with np.errstate(over="ignore"):
            tight = np.maximum(self.slack * self.due, heaviest)
        steps = (tight, np.maximum(tight, self.due + heaviest), limits)[: 1 if whole.all() else 3]
        return [np.where(whole, np.floor(limits), np.minimum(caps, limits)) for caps in steps]

    def name(self, kind: int) -> str:
        """Words that tell one kind of weight from the others."""
        return f" in weight {kind + 1} of {self.weights.shape[1]}" if self.weights.shape[1] > 1 else ""


def checked_shares(targets: Any, k: int) -> Floats:
    """The parts' sizes relative to one another."""
    if targets is None:
        return np.ones(k)
    try:
        shares = np.array([check_real("each of the targets", share, 0) for share in targets])
    except TypeError:
        raise InputError(Option("targets"), f" must list one number for each part, not {targets!r}") from None
    if len(shares) != k:
        raise InputError(
            Option("targets"), f" lists {len(shares):,} shares; give one for each of the {k:,} parts"
        )
    if shares.min() <= NEGLIGIBLE * shares.max():
        cause = f" gives part {shares.argmin()} a share of {shares.min():g}, and no part may be empty"
        raise InputError(Option("targets"), cause, "; leave it out, and lower ", Option("k"))
    return shares / shares.max()


def checked_slack(imbalance: Any, kinds: int) -> Floats:
    """1 + imbalance, for each kind of weight."""
    given = list(imbalance) if np.ndim(imbalance) == 1 else [imbalance] * kinds
    if len(given) != kinds:
        raise InputError(
            Option("imbalance"), f" lists {len(given)} numbers; give one, or {kinds}: one a weight"
        )
    return 1 + np.array([check_real("imbalance", each, 0) for each in given])


def checked_weights(source: GraphLike, graph: Graph, given: Any) -> tuple[Floats, list[str]]:
    """One weight a vertex or a row of them, and a note where the caller may not expect them."""
    notes: list[str] = []
    if given is None:
        given, notes = _default_weights(source, graph)
    elif isinstance(given, str):
        given = _named(source, graph, given)
    elif isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given):
        given = list(zip(*(_named(source, graph, name) for name in given), strict=True))
    if given is None:
        return np.ones(graph.n_vertices), notes
    weights = vertex_numbers(graph, given, "vertex_weights", columns=True).astype(np.float64)
    if not weights.size:
        raise InputError("vertex_weights has no columns; give at least one number for each vertex")
    if weights.min() < 0:
        name = graph.names[int(np.unravel_index(weights.argmin(), weights.shape)[0])]
        raise InputError(f"vertex_weights is negative ({weights.min():g}) at vertex {name!r}; use 0 or more")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise InputError("vertex_weights overflow when added; scale them all down")
    return weights, notes


def _default_weights(source: GraphLike, graph: Graph) -> tuple[Any, list[str]]:
    first, every = graph.vertex_weights, graph.all_vertex_weights
    if first is not None:
        several = every is not None and every.shape[1] > 1 and np.array_equal(every[:, 0], first)
        return every if several else first, []
    values = _attribute(source, "weight") if is_foreign_graph(source) else []
    if values.count(None) == len(values):
        return None, []
    if all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values):
        return values, [
            advice("the nodes' attribute 'weight' is balanced; {} sets others", Option("vertex_weights"))
        ]
    cause = (
        "the nodes' attribute 'weight' is left out, as some node has no number of 0 or more for it; set {}"
    )
    return None, [advice(cause, Option("vertex_weights"))]


def _attribute(source: Any, name: str) -> list[Any]:
    """An attribute of each node of a NetworkX or igraph graph; None where it is missing."""
    if hasattr(source, "vs"):
        return list(source.vs[name]) if name in source.vs.attributes() else [None] * source.vcount()
    return [value for _, value in source.nodes(data=name)]


def _named(source: GraphLike, graph: Graph, name: str) -> list[Any]:
    if not is_foreign_graph(source):
        raise InputError(
            f"vertex_weights={name!r} names a node attribute, which only a NetworkX or igraph graph has; "
            "pass that graph itself, or the numbers"
        )
    values = _attribute(source, name)
    if (missing := next((at for at, value in enumerate(values) if value is None), None)) is not None:
        raise InputError(f"node {graph.names[missing]!r} has no attribute {name!r}; give one to each node")
    return values


def refuse_overweight(graph: Graph, loads: Loads) -> None:
    """Refuse a vertex that fits in no part, a part that holds none, or too many heavy vertices."""
    k = len(loads.due)
    for kind, (weights, limits) in enumerate(zip(loads.weights.T, loads.limits.T, strict=True)):
        limit, which = limits.max(), loads.name(kind)
        beyond = Message(f"{which}, and no part may weigh more than {limit:g}; ", LOOSEN)
        if weights.max() > limit:
            raise InputError(
                f"vertex {graph.names[int(weights.argmax())]!r} alone weighs {weights.max():g}", beyond
            )
        if weights.min() > limits.min():
            raise InputError(
                f"part {limits.argmin()} may weigh {limits.min():g}{which}, and the lightest vertex weighs "
                f"{weights.min():g}; raise its share in ",
                Option("targets"),
            )
        if (weights != 1).any():
            # By pigeonhole, some part gets j + 1 of the j k + 1 heaviest vertices.
            counts = np.arange(1, (len(weights) - 1) // k + 1)
            totals = np.append(0, np.cumsum(np.sort(weights)[::-1]))
            least = totals[counts * k + 1] - totals[counts * (k - 1)]
            if (over := least > limit * (1 + NEGLIGIBLE)).any():
                j = int(over.argmax())
                raise InputError(
                    f"one of the {k:,} parts must take {j + 2:,} of the {(j + 1) * k + 1:,} heaviest "
                    f"vertices, which weigh at least {least[j]:g}",
                    beyond,
                )
