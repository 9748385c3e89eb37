"""Whether the boundary between two clusters is real: its weight against their insides, and against chance.

A cluster has the volume v, and b is the weight of its own even bisection. The `strength` of a boundary of
weight c is the factor by which c could grow and still pass three tests, so that from 1 up it is real.

1. Chance: c is less than the least bisection of a random graph with the two clusters' degrees.
2. Insides: c is less than a multiple of b* = sqrt(b_A b_B v_A / v_B), where A is the lighter cluster.
   For equal volumes, c / b* is the relative interconnectivity of Karypis, Han and Kumar (1999). A uniform
   cloud has cheaper cuts the fewer dimensions it has, so the multiple rises with the graph's `growth`.
   In very many dimensions it is enough to beat chance by far: there, cheap cuts inside are groups too.
3. Scale: c is less than a share of v_A v_B / v(V), so that modularity would keep the boundary. Or it
   is so far below b* that modularity's resolution limit must not hide it.

The fitted constants are round numbers near the best for the sets of `benchmarks/groups.py`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._multilevel.graph import WeightedGraph
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Floats, Ints

#: The columns of a cluster's totals: its volume, vertices, inner weight and b, and the sums over its
#: vertices of s and of sqrt(s), where s is the sum of a vertex's squared edge weights.
VOLUME, SIZE, INNER, BISECTION, SQUARES, ROOTS, N_TOTALS = range(7)
#: Fitted: fewer vertices than this are no group beside one that is over this many times as large.
FEWEST_REAL, DWARFED = 8, 10.0
#: Fitted: a boundary of this strength is beyond doubt.
CLEAR_STRENGTH = 1.2

# Derived: a random graph of degree d has a bisection that cuts the share 1/2 - P / sqrt(d) of its edges,
# where P is Parisi's constant (Dembo, Montanari and Sen 2017).
_PARISI = 0.763
# Fitted: the chance test takes this for P, since communities are the luckiest parts of a random graph.
_LUCKY_PARISI = 0.9
# Fitted: the formula fails for small d. The chance test then takes this share for each unit of d above
# nearly 2, the degree of a tree, up to d = 4; and b is expected to be this share at least.
_SHARE_A_DEGREE, _TREE_DEGREE, _LEAST_EXPECTED = 0.05, 1.9, 0.12
# Fitted: the lighter cluster must beat chance by itself too, with this allowance. A dangling tree does not.
_OWN_ALLOWANCE = 2.5
# Fitted: the multiple of b* at a growth of 2, in a sample of points and in any other graph.
_INSIDES_SAMPLED, _INSIDES = 0.79, 0.66
# Fitted: the greatest multiple in a sample. With more, one cloud with correlated columns falls into slices.
_MOST_INSIDES = 2.0
# Fitted: a sample is thin below this growth, and its multiple falls by this power over its neighbours.
_THIN_GROWTH, _THIN_POWER = 1.7, 14
# Fitted: the share of v_A v_B / v(V), and the multiple of b* that overrules it.
_SCALE, _PLAIN = 0.7, 0.42
# Fitted: in a sample, a cluster of this many neighbourhoods has twice the b that its place would give it.
_CLUMP = 1.2
# Fitted: b* is at least this share of b_A, so that a compact group stands out beside a long, thin one.
_OWN_INSIDE = 0.05
# Fitted: from the second growth up, no cloud without groups has a cut below this share of the chance limit.
# The share falls to 0 at the first.
_SURE_GROWTHS, _SURE = (6.0, 9.0), 0.25
# Fitted: a ball is grown from this many seeds, until it holds this many neighbourhoods. It follows the
# edges that have this share of the heaviest at their vertex.
_SEEDS, _BALL, _FOLLOWED = 64, 4, 0.02
# Fitted: a graph is flat below this growth. A mesh of tetrahedra stays below the second, and is told from
# a sparse network by neighbour counts that vary by less than this share of their mean.
_FLAT_GROWTH, _SOLID_GROWTH, _REGULAR = 3.0, 3.8, 0.45
# Fitted: a neighbour graph from elsewhere is known by a least count of at least this, which this share of the
# vertices has, and by a mean count between these multiples of it.
_FEWEST_PICKS, _UNPICKED, _PICKED = 5, 0.07, (1.25, 1.8)


class Thresholds(NamedTuple):
    """What the boundaries of one graph are held against."""

    insides: float  #: times b*
    scale: float  #: times v_A v_B
    plain: float  #: times b*, in place of `scale`
    clump_size: float = 0.0  #: b* is divided by 1 + clump_size / (the smaller cluster's size)
    fewest: float = 0.0  #: see `FEWEST_REAL`
    sure: float = 0.0  #: times the chance limit, in place of `insides`
    least: float = 0.0  #: bounds on every strength, where the eigenvalues know better
    most: float = np.inf
    resolution: float = 1.0  #: times all the limits


class Geometry(NamedTuple):
    """How a graph looks from close by."""

    #: The factor by which one more step enlarges a small ball: about 1.2 along a line, 1.9 in the plane,
    #: 2.6 in space, and over 4 in many dimensions or a network.
    growth: float
    neighbours: float  #: of a vertex, on average
    sampled: bool  #: whether the vertices are a random sample of points
    flat: bool  #: whether it has few dimensions, as a mesh, a road map or a drawn shape has
    complete: bool  #: whether most pairs of vertices are joined, as in a matrix of similarities

    @property
    def thin(self) -> bool:
        """Whether it is a sample of points along lines."""
        return self.sampled and self.growth < _THIN_GROWTH


def thresholds(totals: Floats, geometry: Geometry) -> Thresholds:
    """The limits for a graph whose communities have these totals."""
    scale = _SCALE / totals[:, VOLUME].sum()
    if geometry.sampled:
        # The multiple goes as (growth - 1)^0.85, and falls faster towards a line, where one chance gap
        # cuts a cluster in two. Such gaps are rarer the more neighbours there are.
        excess = max(geometry.growth - 1, 0.05)
        thin = min(excess / (_THIN_GROWTH - 1), 1) ** (_THIN_POWER / geometry.neighbours)
        insides = min(_INSIDES_SAMPLED * excess**0.85 * thin, _MOST_INSIDES)
        sure = float(np.interp(geometry.growth, _SURE_GROWTHS, (0, _SURE)))
        return Thresholds(insides, scale, _PLAIN, _CLUMP * geometry.neighbours, float(FEWEST_REAL), sure)
    # Communities that are as hard to bisect as random graphs have no geometry to explain a cheap boundary.
    # The limits are then up to four times as high, so that the chance test decides. But the small pieces of
    # a plane mesh are hard too, so this sets in only from the plane's growth of 2.
    hardness = np.minimum(totals[:, BISECTION] / expected_bisections(totals), 2)
    hard = np.clip(2 * np.average(hardness, weights=totals[:, VOLUME]), 1, 2)
    leeway = float(hard ** np.clip(2 * (geometry.growth - 2), 0, 2))
    insides = _INSIDES * max(geometry.growth - 1, 1)
    return Thresholds(leeway * insides, leeway * scale, _PLAIN, 0.0, float(FEWEST_REAL))


def expected_bisections(totals: Floats) -> Floats:
    """What b would be for each cluster if its edges were random. A single vertex counts as a clique."""
    shares = np.empty(len(totals))
    _random_shares(totals, shares)
    inner = np.where(totals[:, SIZE] < 2, totals[:, VOLUME] / 2, totals[:, INNER])
    return np.maximum(inner * np.maximum(shares, _LEAST_EXPECTED), np.finfo(float).tiny)


@kernel
def _random_shares(totals: Floats, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = _random_share(totals[at], _PARISI)


@subroutine
def _random_share(cluster: Floats, parisi: float) -> float:
    """The share of a cluster's inner weight that its least bisection would cut if the edges were random.

    For any weights, 1 / sqrt(d) becomes sum(sqrt(s)) / (2 inner), with s counted inside the cluster. It is
    scaled by sqrt(1 - density), since a complete graph has no lucky bisection.
    """
    size, inner = cluster[SIZE], cluster[INNER]
    if size < 2 or inner <= 0:
        return 0.5
    kept = 2 * inner / cluster[VOLUME]
    sparsity = max(1 - _degree(cluster) / (size - 1), 0.0)
    return 0.5 * size / (size - 1) - parisi * cluster[ROOTS] * np.sqrt(kept * sparsity) / (2 * inner)


@subroutine
def _degree(cluster: Floats) -> float:
    """A vertex's neighbours inside the cluster, on average. Uneven weights count as fewer."""
    return 2 * cluster[INNER] / cluster[SQUARES] * cluster[VOLUME] / cluster[SIZE]


@subroutine
def _chance_share(cluster: Floats) -> float:
    sparse = _SHARE_A_DEGREE * min(max(_degree(cluster) - _TREE_DEGREE, 0.01), 2.0)
    return max(_random_share(cluster, _LUCKY_PARISI), sparse)


@subroutine
def strength(cut: float, light: Floats, heavy: Floats, union: Floats, limits: Thresholds) -> float:
    """The strength of a boundary, from the totals of its two clusters and of their union."""
    share = min(_chance_share(union), _OWN_ALLOWANCE * _chance_share(light))
    chance = share * union[INNER] * evenness(light, heavy)
    few, many = min(light[SIZE], heavy[SIZE]), max(light[SIZE], heavy[SIZE])
    inside = np.sqrt(light[BISECTION]) * np.sqrt(heavy[BISECTION] / heavy[VOLUME] * light[VOLUME])
    inside = max(inside / (1 + limits.clump_size / few), _OWN_INSIDE * light[BISECTION])
    scale = max(limits.scale * light[VOLUME] * heavy[VOLUME], limits.plain * inside)
    ratio = min(chance, max(limits.insides * inside, limits.sure * chance), scale) / cut
    ratio = limits.resolution * min(max(ratio, limits.least), limits.most)
    return min(ratio, 0.99) if few < limits.fewest and DWARFED * few < many else ratio


@subroutine
def evenness(first: Floats, second: Floats) -> float:
    """4 v_A v_B / (v_A + v_B)^2: what a split cuts of random edges, over what an even split does."""
    volume = first[VOLUME] + second[VOLUME]
    return 4 * (first[VOLUME] / volume) * (second[VOLUME] / volume)


def geometry_of(graph: WeightedGraph, sampled: bool) -> Geometry:
    """Measure balls around a sample of the vertices."""
    n, seeds = graph.n, np.random.default_rng(0).choice(graph.n, min(graph.n, _SEEDS), replace=False)
    counts, queue = np.zeros((len(seeds), 2)), np.empty(n, np.int32)
    _grow_balls(graph, seeds, 1, np.full(n, -1, np.int32), queue, counts)
    neighbours = max(float(counts[:, 1].mean()) - 1, 1.0)
    regular = not sampled and counts[:, 1].std() < _REGULAR * neighbours
    _grow_balls(
        graph, seeds, 1 + int(min(_BALL * neighbours, n / 3)), np.full(n, -1, np.int32), queue, counts
    )
    # To reach m of n vertices takes about -n log(1 - m / n) tries. Else every small graph would look thin.
    expanded, reached = np.log1p(-counts / (n + 1)).T
    growth = float(np.median(reached / expanded))
    flat = growth < (_SOLID_GROWTH if regular else _FLAT_GROWTH)
    sampled = sampled or (not flat and _joins_nearest_neighbours(np.diff(graph.indptr)))
    return Geometry(growth, neighbours, sampled, flat, len(graph.indices) > graph.sizes.sum() ** 2 / 2)


def _joins_nearest_neighbours(counts: Ints) -> bool:
    """Whether these numbers of neighbours are those of points that each picked equally many others."""
    least = counts.min()
    usual = _PICKED[0] * least < counts.mean() < _PICKED[1] * least
    return bool(usual and least >= _FEWEST_PICKS and np.mean(counts == least) >= _UNPICKED)


@kernel
def _grow_balls(
    graph: WeightedGraph, seeds: Ints, size: int, marks: Ints, queue: Ints, counts: Floats
) -> None:
    """Search breadth-first from each seed. Count the vertices expanded, at most `size`, and those reached."""
    indptr, indices, weights, _ = graph
    for turn in range(len(seeds)):
        queue[0], marks[seeds[turn]] = seeds[turn], turn
        head, tail = 0, 1
        while head < tail and head < size:
            edges, heaviest = range(indptr[queue[head]], indptr[queue[head] + 1]), 0.0
            head += 1
            for edge in edges:
                heaviest = max(heaviest, weights[edge])
            for edge in edges:
                if marks[indices[edge]] != turn and weights[edge] >= _FOLLOWED * heaviest:
                    queue[tail], marks[indices[edge]] = indices[edge], turn
                    tail += 1
        counts[turn, 0], counts[turn, 1] = head, tail
