"""Graphs as lists of edges, and the means to put them on a cluster."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eigencut import Graph


def planted(sizes, degree, mixing, seed=0):
    """Edges that leave their group with probability `mixing`, and the group of each vertex."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    source = np.repeat(np.arange(len(groups)), degree // 2)
    inside = (np.cumsum(sizes) - sizes)[groups[source]] + rng.integers(np.array(sizes)[groups[source]])
    return (
        source,
        np.where(rng.random(len(source)) < mixing, rng.integers(len(groups), size=len(source)), inside),
        groups,
    )


def grid(height, width):
    ids = np.arange(height * width).reshape(height, width)
    return np.append(ids[:, :-1], ids[:-1]), np.append(ids[:, 1:], ids[1:])


def scrambled(source, target, seed=0):
    """The same edges between sparse ids, some negative, that say nothing of who is near whom."""
    ids = np.random.default_rng(seed).permutation(max(source.max(), target.max()) + 1) * 1009 - 5000
    return ids[source], ids[target]


def joined(*parts):
    """Several lists of edges side by side."""
    starts = np.cumsum([0, *(max(source.max(), target.max()) + 1 for source, target in parts)])
    return tuple(
        np.concatenate([part[end] + start for part, start in zip(parts, starts, strict=False)])
        for end in (0, 1)
    )


def network():
    """Four groups with hubs, and dangling paths that the least cut would go for."""
    source, target, groups = planted([700, 600, 500, 400], 10, 0.2)
    rng, n = np.random.default_rng(1), len(groups)
    hubs = np.searchsorted(groups, groups)
    fans = np.flatnonzero(rng.random(n) < 0.5)
    whiskers = n + np.arange(sum(lengths := np.arange(6, 14)))
    anchors = whiskers - 1
    anchors[np.cumsum(lengths) - lengths] = rng.integers(n, size=len(lengths))
    return np.concatenate([source, fans, whiskers]), np.concatenate([target, hubs[fans], anchors])


def pieces():
    """Two large components, a triangle, and three isolates that only a loop mentions."""
    loops = np.arange(3)
    triangle = loops, np.roll(loops, 1)
    return scrambled(*joined(planted([500, 400], 12, 0.05)[:2], grid(23, 31), triangle, (loops, loops)))


def write_parts(folder, source, target, weight=None, parts=3):
    """Write a folder of Parquet files, and return the same graph in memory."""
    folder.mkdir(exist_ok=True)
    table = pa.table({"source": source, "target": target} | ({} if weight is None else {"weight": weight}))
    for part, rows in enumerate(np.array_split(np.arange(len(table)), parts)):
        pq.write_table(table.take(rows), folder / f"part-{part}.parquet")
    return Graph.from_edges(source, target, weight, merge="sum" if weight is not None else None)
