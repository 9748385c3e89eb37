"""Time whole processes, with an empty and a full compile cache: ``python -m benchmarks.startup``."""

import os
import subprocess
import sys
import tempfile
import time

POINTS = "import numpy as np; X = np.random.default_rng(0).random((200, 2)); "
GRAPH = "import eigencut, benchmarks.graphs as g; W = g.{}(100_000, g.np.random.default_rng(0)); "
JOBS = {
    "200 points, scikit-learn": POINTS + "import sklearn.cluster as c; c.SpectralClustering(3).fit(X)",
    "200 points, eigencut": POINTS + "import eigencut; eigencut.cluster_points(X, 3)",
    "make and cluster a mesh": GRAPH.format("mesh") + "eigencut.cluster(W, 10)",
    "make and cluster a network": GRAPH.format("network") + "eigencut.cluster(W, 10)",
}


def process_seconds(code: str, cache: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - start


def main() -> None:
    print(f"{'whole process':30}{'first':>9}{'second':>9}")
    for title, code in JOBS.items():
        with tempfile.TemporaryDirectory() as cache:
            print(f"{title:30}", *(f"{process_seconds(code, cache):6.2f} s" for _ in range(2)), flush=True)


if __name__ == "__main__":
    main()
