"""Every command line in the manual's first pages and in the help runs as it is written."""

import re
import shlex
import shutil

import meshio
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import io, sparse
from scipy.spatial import Delaunay
from support.command import EXAMPLE, run
from typer.main import get_command

from eigencut._cli.commands import app

ROOT = EXAMPLE.parents[1]
PAGES = ["README.md", *(f"docs/{page}.md" for page in ("recipes", "command-line", "report"))]
COMMANDS = get_command(app).commands
TEXTS = [(ROOT / page).read_text("utf-8") for page in PAGES] + [each.epilog for each in COMMANDS.values()]
LINES = {found.strip() for text in TEXTS for found in re.findall(r"(?m)(?:^ *|bin/)eigencut ([^|\n]+)", text)}
EXAMPLES = sorted(line for line in LINES if re.match(r"\S+ \S+\.\w", line))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A folder with a small file of each name that the examples read."""
    folder, rng = tmp_path_factory.mktemp("samples"), np.random.default_rng(0)
    shutil.copytree(EXAMPLE.parent, folder / "examples")
    for name in ("edges.csv", "follows.csv", "ratings.csv"):
        shutil.copy(EXAMPLE, folder / name)
    points = rng.normal(size=(60, 6)) + 6 * np.eye(6)[np.arange(60) % 3]
    table = pd.DataFrame(points, pd.Index([f"cell{i}" for i in range(60)], name="name"), list("uvwxyz"))
    for name in ("customers.csv", "new-customers.csv", "cells.csv"):
        table.to_csv(folder / name)
    table.corr().to_csv(folder / "correlations.csv")
    np.save(folder / "embeddings.npy", points)
    Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(folder / "photo.png")
    meshio.Mesh(points[:, :3], {"triangle": Delaunay(points[:, :2]).simplices}).write(folder / "wing.vtk")
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(8, 8), 1)
    (folder / "mesh.graph").write_text("64 112\n" + "".join(" ".join(map(str, grid[v])) + "\n" for v in grid))
    np.savetxt(folder / "mesh.graph.part.16", np.arange(64) // 4, "%d")
    io.mmwrite(folder / "stiffness.mtx", nx.laplacian_matrix(grid))
    io.mmwrite(folder / "mass.mtx", sparse.eye_array(64))
    run("cluster", EXAMPLE, "-o", folder / "clusters.csv")
    run("cluster", folder / "customers.csv", "--points", "--save", folder / "model.npz")
    return folder


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_runs_and_writes_its_files(samples, tmp_path, monkeypatch, example):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))
    result = run(*shlex.split(example))
    written = re.findall(r"(?:-o|--report|--save) (\S+)", example)
    assert all((tmp_path / "work" / name).stat().st_size for name in written) and (written or result.stdout)


def test_every_command_has_an_example():
    assert {example.split()[0] for example in EXAMPLES} == set(COMMANDS)
