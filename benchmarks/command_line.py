"""Time whole runs of the command: ``python -m benchmarks.command_line [--data DIR]``.

Each figure is the best wall time of three processes, after one that fills the compile cache.
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from scipy import sparse

EXAMPLE = Path(__file__).parents[1] / "examples" / "les-miserables.csv"


def show_time(title: str, *arguments: object) -> None:
    command = [sys.executable, *map(str, arguments)]
    times = timeit.repeat(
        lambda: subprocess.run(command, check=True, capture_output=True), number=1, repeat=4
    )
    print(f"{title:48}{min(times[1:]):7.2f} s", flush=True)


def write_large_edge_list(path: Path, data: Path | None) -> str:
    """Write road-ny, or else a grid of the same size, and return its name."""
    if data is None:
        line = sparse.eye_array(514, k=1)
        name, weights = "a grid", sparse.kronsum(line, line)
    else:
        name, weights = "road-ny", sparse.load_npz(data / "graphs" / "road-ny.npz")
    np.savetxt(path, np.column_stack(sparse.triu(weights + weights.T).nonzero()), "%d")
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with graphs/road-ny.npz")
    data = parser.parse_args().data
    show_time("import sklearn.cluster", "-c", "import sklearn.cluster")
    show_time("eigencut --version", "-m", "eigencut", "--version")
    with tempfile.TemporaryDirectory() as folder:
        edges, page = Path(folder, "edges.txt"), Path(folder, "report.html")
        for name, path in (("the example", EXAMPLE), (write_large_edge_list(edges, data), edges)):
            command = "-m", "eigencut", "cluster", path, "-k", 6
            show_time(f"eigencut cluster, {name}", *command)
            show_time(f"eigencut cluster, {name}, with a report", *command, "--report", page)


if __name__ == "__main__":
    main()
