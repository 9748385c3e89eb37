"""The commands for stiffness matrices, diffusion maps and encodings, and the options for volumes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import io, sparse
from support.command import EXAMPLE, refusal, rows_of, run, run_json
from support.elements import box

import eigencut


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_eigenpairs_reads_matrices_in_each_format():
    A, M = ((matrix + matrix.T) / 2 for matrix in box(60, jitter=0.2).matrices())
    lumped = M.sum(axis=1)
    for symmetry in ("symmetric", "general"):
        io.mmwrite(f"{symmetry}.mtx", A, symmetry=symmetry)
    io.mmwrite("mass.mtx", M.toarray())
    sparse.save_npz("a.npz", A)
    np.save("a.npy", A.toarray())
    np.save("mass.npy", lumped)
    np.savetxt("mass.txt", lumped)
    for matrix, file, mass in [
        ("symmetric.mtx", "mass.mtx", M),
        ("general.mtx", "mass.txt", lumped),
        ("a.npz", "mass.npy", lumped),
        ("a.npy", "mass.mtx", M),
    ]:
        expected = eigencut.eigenpairs(A, 4, mass=mass)
        assert_allclose(run_json("eigenpairs", matrix, "-k", 4, "--mass", file)["values"], expected.values)
    run(
        "eigenpairs",
        "a.npz",
        "-k",
        4,
        "--mass",
        file,
        "--vectors",
        "-o",
        "modes.npy",
        "--report",
        "page.html",
    )
    assert_allclose(np.load("modes.npy"), expected.vectors, atol=1e-9)
    assert "not positive definite" in refusal("eigenpairs", "a.npz", "-k", 4, "--mass", "a.npz")
    assert "--header does not apply" in refusal("eigenpairs", "a.npz", "-k", 4, "--header")
    assert "mtx" in refusal("eigenpairs", EXAMPLE, "-k", 4)


def test_diffusion_map_writes_pseudotime():
    expected = eigencut.diffusion_map(eigencut.read_graph(EXAMPLE), 3, alpha=0.5, time=2)
    options = "-k", 3, "--alpha", 0.5, "--time", 2, "--root", "Valjean", "--report", "page.html"
    headings, *rows = rows_of(run("diffusion-map", EXAMPLE, *options).stdout)
    assert headings == ["vertex", "x1", "x2", "x3", "pseudotime"]
    assert_array_equal([float(row[-1]) for row in rows], expected.distances_from("Valjean"))
    assert "no vertex 'Nobody'" in refusal("diffusion-map", EXAMPLE, "--root", "Nobody")


def test_positional_encodings_are_those_of_the_library():
    run("positional-encodings", EXAMPLE, "-k", 5, "-o", "out.npy", "--report", "page.html")
    expected = eigencut.positional_encodings([eigencut.read_graph(EXAMPLE)], 5)
    assert_array_equal(np.load("out.npy"), expected.vectors)


def test_a_masked_volume_and_a_masked_picture_are_segmented_in_their_shape():
    volume, mask = np.zeros((4, 6, 9)), np.ones((4, 6, 9), bool)
    volume[..., 4:], mask[:, 0] = 1, False
    np.save("volume.npy", volume)
    np.save("mask.npy", mask)
    options = "-k", 2, "-o", "out.npy", "--report", "page.html"
    run("cluster", "volume.npy", "--volume", "--mask", "mask.npy", "--spacing", "2,1,1", *options)
    assert_array_equal(np.load("out.npy")[mask], volume[mask])
    Image.fromarray(volume[0] > 0).save("picture.png")
    Image.fromarray(mask[0]).save("mask.png")
    run("cluster", "picture.png", "--mask", "mask.png", *options)
    assert_array_equal(np.load("out.npy")[1:], volume[0, 1:])
    assert np.load("out.npy")[0].min() >= 2
    assert "mask.png" in refusal("cluster", "picture.png", "--mask", "mask.png", "-o", "mask.png")
    assert "3 positive lengths" in refusal("cluster", "volume.npy", "--volume", "--spacing", "1,1")
    assert "--mask applies to images" in refusal("cluster", EXAMPLE, "--mask", "mask.npy")
