"""Slow, dense reference: exact rationals for cuts and walks, 50 digits for spectra.

Vertices are 0..n-1. Meant for n up to about 40 (brute force: about 16 two-way, 10 k-way).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, cmp_to_key
from itertools import combinations
from typing import Any, Literal, NamedTuple

from mpmath import MPContext

mp = MPContext()  # private context: the caller's mpmath precision is left alone
mp.dps = 50
TOL = mp.mpf("1e-30")

Real = Any  # an mp.mpf
Vector = list[Real]
Graph = tuple[tuple[Fraction, ...], ...]  # the weight matrix
Parts = list[list[int]]
Mode = Literal["ratio", "normalized"]
Objective = Literal["ratio_cut", "ncut", "conductance"]
OBJECTIVE: dict[Mode, Objective] = {"ratio": "ratio_cut", "normalized": "ncut"}


class Split(NamedTuple):
    side: list[int]
    value: Fraction


class Clustering(NamedTuple):
    status: str
    clusters: Parts
    isolates: list[int]

    @property
    def labels(self) -> list[int]:
        parts = self.clusters + [[v] for v in self.isolates]
        return [r for _, r in sorted((v, r) for r, part in enumerate(parts) for v in part)]


def sgn(x: Real) -> int:
    """Sign with a dead zone; every inexact decision goes through here."""
    return 0 if abs(x) < TOL else 1 if x > 0 else -1


def real(x: Fraction) -> Real:
    return mp.mpf(x.numerator) / x.denominator


def unit(x: Vector) -> Vector:
    length = mp.norm(x)
    return [a / length for a in x]


def minimisers(values: Sequence[Real]) -> list[int]:
    least = min(values)
    return [i for i, x in enumerate(values) if sgn(x - least) == 0]


# Graphs


def graph(n: int, edges: Iterable[Sequence[Any]]) -> Graph:
    """Build from (i, j, weight) triples, each unordered pair at most once."""
    w = [[Fraction(0)] * n for _ in range(n)]
    for i, j, weight in edges:
        if i == j or not (0 <= i < n and 0 <= j < n and 0 <= weight < float("inf")) or w[i][j]:
            raise ValueError(f"bad edge {(i, j, weight)}")
        w[i][j] = w[j][i] = Fraction(weight)
    return tuple(map(tuple, w))


@cache
def degrees(w: Graph) -> list[Fraction]:
    return [sum(row, Fraction(0)) for row in w]


def masses(w: Graph, kind: Mode | Objective) -> dict[int, Fraction]:
    """The domain, in vertex order, with the mass of each vertex."""
    if kind in ("ratio", "ratio_cut"):
        return dict.fromkeys(range(len(w)), Fraction(1))
    return {i: d for i, d in enumerate(degrees(w)) if d}


def components(w: Graph) -> Parts:
    found: Parts = []
    for start in range(len(w)):
        if not any(start in part for part in found):
            part = [start]
            for i in part:
                part += [j for j, x in enumerate(w[i]) if x and j not in part]
            found.append(sorted(part))
    return found


# Spectra and embedding


@cache
def eigenbasis(w: Graph, mode: Mode) -> tuple[Vector, list[Vector]]:
    """Ascending eigenvalues and canonical eigenvectors, indexed by the domain."""
    mass, d = masses(w, mode), degrees(w)
    if not mass:
        return [], []
    m, root = len(mass), {i: mp.sqrt(real(x)) for i, x in mass.items()}
    rows = [[real(d[i] if i == j else -w[i][j]) / (root[i] * root[j]) for j in mass] for i in mass]
    raw, q = mp.eigsy(mp.matrix(rows))
    values: Vector = []
    basis: list[Vector] = []
    while len(basis) < m:
        value = raw[len(basis)] if basis else mp.zero
        space = [t for t in range(m) if sgn(raw[t] - value) == 0]
        kept = [] if basis else [unit(list(root.values()))]
        for i in range(m):
            r = [mp.fsum(q[i, t] * q[j, t] for t in space) for j in range(m)]
            for b in kept:
                overlap = mp.fdot(r, b)
                r = [x - overlap * y for x, y in zip(r, b, strict=False)]
            if sgn(mp.norm(r)):
                kept.append(unit(r))
        assert len(kept) == len(space), "50 digits are not enough for this graph"
        values += [value] * len(kept)
        basis += kept
    return values, basis


def lower_bound(w: Graph, k: int, mode: Mode) -> Real:
    return mp.fsum(eigenbasis(w, mode)[0][:k])


def embedding(w: Graph, r: int, mode: Mode = "ratio") -> list[Vector]:
    """One row of r coordinates per vertex; rows outside the domain are zero."""
    mass, basis = masses(w, mode), eigenbasis(w, mode)[1]
    if not 0 <= r <= max(len(mass) - 1, 0):
        raise ValueError("dimension out of range")
    rows = [[mp.zero] * r for _ in w]
    for at, (i, x) in enumerate(mass.items()):
        rows[i] = [b[at] / mp.sqrt(real(x)) for b in basis[1 : r + 1]]
    return rows


def fiedler(w: Graph, mode: Mode = "ratio") -> Vector:
    return [row[0] for row in embedding(w, 1, mode)]


# Clustering


def lloyd(rows: list[Vector], k: int) -> list[int]:
    """Centre index of every row."""

    def distances(x: Vector) -> Vector:
        return [mp.norm([a - b for a, b in zip(x, c, strict=False)]) for c in centres]

    centres, unused = [rows[0]], list(range(1, len(rows)))
    while len(centres) < k:
        farthest = minimisers([-min(distances(rows[i])) for i in unused])[0]
        centres.append(rows[unused.pop(farthest)])
    labels = [minimisers(distances(x))[0] for x in rows]
    while True:
        for c in set(labels):
            members = [x for x, label in zip(rows, labels, strict=False) if label == c]
            centres[c] = [mp.fsum(column) / len(members) for column in zip(*members, strict=False)]
        nearest = [minimisers(distances(x)) for x in rows]
        updated = [old if old in near else near[0] for old, near in zip(labels, nearest, strict=False)]
        if updated == labels:
            return labels
        labels = updated


def cluster(w: Graph, k: int, mode: Mode, row_normalize: bool = False) -> Clustering:
    if not w or k < 1 or (row_normalize and mode == "ratio"):
        raise ValueError("bad arguments")
    domain = list(masses(w, mode))
    isolates = [i for i in range(len(w)) if i not in domain]
    if not domain:
        return Clustering("no-positive-degree-vertices", [], isolates)
    if k > len(domain):
        raise ValueError("k exceeds the domain size")
    rows = [list(row) for row in zip(*eigenbasis(w, mode)[1][:k], strict=False)]
    labels = lloyd([unit(x) for x in rows] if row_normalize else rows, k)
    clusters = [
        [v for v, label in zip(domain, labels, strict=False) if label == c] for c in sorted(set(labels))
    ]
    return Clustering("ok", clusters, isolates)


# Cuts


def cut(w: Graph, side: Iterable[int]) -> Fraction:
    inside = set(side)
    return sum((x for i in inside for j, x in enumerate(w[i]) if x and j not in inside), Fraction(0))


def score(w: Graph, parts: Parts, objective: Objective) -> Fraction:
    """Objective of a partition of the domain (exactly two parts for conductance)."""
    mass = masses(w, objective)
    terms = [cut(w, part) / sum(mass[i] for i in part) for part in parts]
    return max(terms) if objective == "conductance" else sum(terms, Fraction(0))


def split(w: Graph, side: Iterable[int], objective: Objective) -> Split:
    inside = sorted(side)
    rest = [i for i in masses(w, objective) if i not in inside]
    return Split(inside, score(w, [inside, rest], objective))


def sign_cut(x: Vector) -> list[int]:
    return [i for i, a in enumerate(x) if sgn(a) > 0]


def sweep(w: Graph, x: Vector, objective: Objective, min_size: int = 1, balance: float = 0) -> Split | None:
    """Best admissible prefix (the shortest among equals), or None if there is none."""
    mass = masses(w, objective)
    order = sorted(mass, key=cmp_to_key(lambda i, j: sgn(x[i] - x[j]) or i - j))
    total, found = sum(mass.values()), []
    for t in range(min_size, len(order) - min_size + 1):
        inside = sum(mass[i] for i in order[:t])
        if min(inside, total - inside) >= Fraction(balance) * total:
            found.append(split(w, order[:t], objective))
    return min(found, key=lambda s: s.value, default=None)


def recursive_bisection(w: Graph, k: int, mode: Mode) -> Clustering:
    def proposal(part: list[int]) -> Split:
        sub = tuple(tuple(w[i][j] for j in part) for i in part)
        pieces = components(sub)
        best = sweep(sub, fiedler(sub, mode), OBJECTIVE[mode]) if len(pieces) == 1 else None
        side, value = best or Split(pieces[0], Fraction(0))
        return Split([part[i] for i in side], value)

    start = cluster(w, 1, mode)
    if start.status != "ok" and k >= 1:
        return start
    if not 1 <= k <= len(masses(w, mode)):
        raise ValueError("k out of range")
    parts = start.clusters
    while len(parts) < k:
        (side, _), old = min(((proposal(p), p) for p in parts if p[1:]), key=lambda c: c[0].value)
        parts = sorted([p for p in parts if p != old] + [side, [i for i in old if i not in side]])
    return Clustering("ok", parts, start.isolates)


def best_split(w: Graph, objective: Objective) -> Split:
    """One optimal two-way cut, by enumeration."""
    first, *rest = masses(w, objective)
    sides = ((first, *more) for t in range(len(rest)) for more in combinations(rest, t))
    return min((split(w, side, objective) for side in sides), key=lambda s: s.value)


@cache
def best_partition(w: Graph, k: int, mode: Mode) -> tuple[Fraction, Parts]:
    """Minimum RatioCut or Ncut over all k-part partitions, and one minimiser."""

    @cache
    def solve(left: tuple[int, ...], count: int) -> tuple[Fraction, Parts]:
        if count == 1:
            return score(w, [list(left)], OBJECTIVE[mode]), [list(left)]
        options = []
        for t in range(len(left) - count + 1):
            for more in combinations(left[1:], t):
                a, head = solve((left[0], *more), 1)
                b, tail = solve(tuple(i for i in left[1:] if i not in more), count - 1)
                options.append((a + b, head + tail))
        return min(options)

    return solve(tuple(masses(w, mode)), k)


# Random walk


def stationary(w: Graph) -> list[Fraction] | None:
    total = sum(degrees(w))
    return [d / total for d in degrees(w)] if total else None


def evolve(w: Graph, law: Sequence[Fraction], steps: int) -> list[Fraction]:
    """Law after `steps` steps; `law` has length n and no mass on isolates."""
    d = masses(w, "normalized")
    for _ in range(steps):
        law = [sum((law[i] * w[i][j] / d[i] for i in d), Fraction(0)) for j in range(len(w))]
    return list(law)


def period(w: Graph, component: list[int]) -> int:
    """2 if this active component is bipartite, else 1."""
    colour, queue = {component[0]: 0}, component[:1]
    for i in queue:
        for j in component:
            if w[i][j] and j not in colour:
                colour[j] = 1 - colour[i]
                queue.append(j)
    return 1 if any(w[i][j] and colour[i] == colour[j] for i in queue for j in queue) else 2
