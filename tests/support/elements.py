"""Meshes of triangles and tetrahedra, and the matrices of linear finite elements on them."""

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull

from eigencut._typing import Bools, Floats, Ints


class Mesh(NamedTuple):
    """Points, the simplices between them, and which points lie on the boundary."""

    points: Floats
    cells: Ints
    boundary: Bools

    def matrices(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The stiffness matrix, which for triangles is the cotangent matrix, and the consistent mass."""
        corners, n = self.cells.shape[1], len(self.points)
        edges = self.points[self.cells[:, 1:]] - self.points[self.cells[:, :1]]
        metric = edges @ edges.transpose(0, 2, 1)
        volumes = np.sqrt(np.linalg.det(metric))[:, None, None] / math.factorial(corners - 1)
        slopes = np.hstack([-np.ones((corners - 1, 1)), np.eye(corners - 1)])
        local = slopes.T @ np.linalg.inv(metric) @ slopes, (1 + np.eye(corners)) / (corners * (corners + 1))
        places = np.repeat(self.cells, corners, axis=1).ravel(), np.tile(self.cells, corners).ravel()
        stiffness, mass = (sparse.csr_array(((volumes * part).ravel(), places), (n, n)) for part in local)
        return stiffness, mass


def box(n: int, sides: tuple[float, ...] = (1.0, 0.7), jitter: float = 0.0) -> Mesh:
    """A rectangle or a cuboid of about n points. A `jitter`, in cells, makes obtuse angles."""
    shape = [round(side * (n / math.prod(sides)) ** (1 / len(sides))) for side in sides]
    places = np.indices(shape).reshape(len(shape), -1).T
    boundary = ((places == 0) | (places == np.subtract(shape, 1))).any(axis=1)
    shifts = jitter * np.random.default_rng(0).uniform(-1, 1, places.shape) * ~boundary[:, None]
    origins = np.flatnonzero((places < np.subtract(shape, 1)).all(axis=1))[:, None]
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    cells = np.vstack([origins + np.cumsum([0, *order]) for order in permutations(strides)])
    return Mesh((places + shifts) / np.subtract(shape, 1) * sides, cells.astype(np.int32), boundary)


def sphere(n: int, bumps: float = 0.0) -> Mesh:
    """A Fibonacci lattice on the unit sphere. `bumps` changes the radius, and so stretches the triangles."""
    heights, angles = 1 - (2 * np.arange(n) + 1) / n, np.arange(n) * np.pi * (3 - 5**0.5)
    points = np.c_[np.sqrt(1 - heights**2)[:, None] * np.c_[np.cos(angles), np.sin(angles)], heights]
    radii = 1 + bumps * np.sin(points @ [[5, 1, 0], [0, 4, 2], [1, 0, 6]] + [0, 1, 2]).prod(axis=1)
    return Mesh(points * radii[:, None], ConvexHull(points).simplices, np.zeros(n, np.bool_))
