"""Passing excess mass through full parts to those with room, along shortest paths between parts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.sparse import csgraph

from eigencut._multilevel.fm import fm_refine
from eigencut._multilevel.graph import MASS, WeightedGraph, contract
from eigencut._multilevel.objective import MAX_MASS, Labelling, Objective

# Both fitted; see `Objective.strictness`.
_STRICTNESS, _MAX_ROUNDS = 16.0, 30


def drain(graph: WeightedGraph, state: Labelling, objective: Objective) -> None:
    """Relieve overloaded parts by FM, in place, for some rounds or until that no longer helps.

    Parts lie in layers, by their distance from one with room. From the farthest layer on, each sheds its
    excess into the next, whose limits are raised for the time being.
    """
    labels, limits, last = state.labels, state.parts[:, MAX_MASS], np.inf
    strict = replace(objective, strictness=_STRICTNESS)
    for _ in range(_MAX_ROUNDS):
        excess = state.parts[:, MASS] - limits
        if not 0 < (total := excess.clip(0).sum()) < last:
            break
        roomy = np.flatnonzero(excess <= max(-graph.masses.mean(), excess.min()))
        neighbours, last = contract(graph, labels, objective.k).matrix, total
        layers = csgraph.dijkstra(neighbours, indices=roomy, unweighted=True, min_only=True)
        layers[np.isinf(layers)] = 0
        for layer in range(int(layers[excess > 0].max()), 0, -1):
            excess = (state.parts[:, MASS] - limits).clip(0)
            if (senders := (layers == layer) & (excess > 0)).any():
                inflow = (neighbours > 0) @ (excess * senders)
                extra = excess + (layers == layer - 1) * inflow
                raised = replace(strict, max_mass=objective.max_mass + extra * ~senders)
                state = fm_refine(graph, labels, raised, state.boundary, senders)
