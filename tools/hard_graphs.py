"""Check `spectrum` on every hard graph at large sizes: ``python tools/hard_graphs.py [N ...]``."""

import sys
import time
from pathlib import Path

from joblib import Memory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.hard_graphs import HARD
from support.spectra import check_spectrum, reference_values

COUNTS = (2, 8, 40)
# The oracle takes minutes on a large expander, so its answers are kept.
cached_reference = Memory(Path(__file__).parents[1] / "build" / "reference", verbose=0).cache(
    reference_values
)


def main() -> None:
    failures = 0
    for n in [int(word) for word in sys.argv[1:]] or [3000, 100_000]:
        for name, generate in HARD.items():
            case, cells = generate(n, 0), []
            for mode in ("normalized", "ratio"):
                exact = cached_reference(case, max(COUNTS), mode)
                for k in COUNTS:
                    start = time.perf_counter()
                    try:
                        solver = check_spectrum(case, k, mode, exact).solver
                    except (AssertionError, RuntimeError):
                        solver, failures = "FAILED", failures + 1
                    cells.append(f"{solver[:6]:>7}{time.perf_counter() - start:5.1f} s")
            print(f"{name:20}{case.W.shape[0]:8,}", *cells, flush=True)
    print(f"{failures} failures")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
