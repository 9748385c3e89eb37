"""Run the benchmarks, each in a process of its own: ``python -m benchmarks [SUITE ...] [--data DIR]``.

Each suite also runs alone, with options of its own, as ``python -m benchmarks.NAME``.
"""

import argparse
import subprocess
import sys

DATA = "--data"
# The runs of each suite. DATA stands for the folder of real inputs, if one was given.
SUITES = {
    "spectrum": [[DATA]],
    "eigenpairs": [[]],
    "clustering": [[DATA]],
    "quality": [[DATA]],
    "partition": [[DATA]],
    "points": [["quality", DATA], ["speed"], ["scale"]],
    "networks": [[DATA]],
    "adapters": [[DATA]],
    "command_line": [[DATA]],
    "reading": [[]],
    "startup": [[]],
    "scaling": [[]],
    "threads": [[DATA]],
    "bandwidth": [[], ["--avx2"]],
}
# These need 12 GB of memory, and a GPU.
ON_REQUEST = {"distributed": [[]], "gpu": [[DATA]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", help=f"default: {' '.join(SUITES)}; also: {' '.join(ON_REQUEST)}"
    )
    parser.add_argument("--data", help="a folder of real inputs; generated ones need none")
    arguments = parser.parse_args()
    known, failed = SUITES | ON_REQUEST, False
    if unknown := set(arguments.suites) - set(known):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for suite in arguments.suites or SUITES:
        for run in known[suite]:
            options = [word for word in run if word != DATA]
            options += [DATA, arguments.data] if DATA in run and arguments.data else []
            print(f"\n== {suite}", *options, flush=True)
            failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{suite}", *options]).returncode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
