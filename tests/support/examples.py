"""The worked examples of examples.json, whose numbers come from the 50-digit oracle."""

import json
from pathlib import Path

import numpy as np

_FILE = json.loads(Path(__file__).with_name("examples.json").read_text())
GRAPHS = _FILE["graphs"]
INVALID = _FILE["invalid"]


def matrix_of(example):
    """The dense weight matrix of one entry of GRAPHS."""
    weights = np.zeros((example["n"], example["n"]))
    for i, j, weight in example["edges"]:
        weights[i, j] = weights[j, i] = weight
    return weights
