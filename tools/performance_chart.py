"""Draw docs/images/speed.svg from the CSV files of ``python -m benchmarks.spectrum --csv FILE``."""

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt

STYLES = {"2": ("Fiedler vector", "o"), "10": ("k = 10", "s"), "64": ("k = 64", "^")}


def main() -> None:
    rows = [row for name in sys.argv[1:] for row in csv.DictReader(Path(name).read_text().splitlines())]
    ratios = {
        (row["graph"], row["k"]): float(row["peer_seconds"]) / float(row["seconds"])
        for row in rows
        if row["mode"] == "normalized" and int(row["vertices"]) > 10_000 and row["peer"] != "none"
    }
    names = sorted((name for name, k in ratios if k == "10"), key=lambda name: ratios[name, "10"])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "eigencut"})
    figure, axes = plt.subplots(figsize=(7, 1.2 + 0.26 * len(names)), layout="constrained")
    for k in sorted({k for _, k in ratios} & STYLES.keys(), key=int):
        label, marker = STYLES[k]
        axes.plot([ratios.get((name, k), float("nan")) for name in names], names, marker, label=label)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="time of the best tuned peer ÷ time of eigencut")
    axes.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
    axes.minorticks_off()
    axes.grid(color="0.9")
    axes.legend(loc="lower right")
    figure.savefig(
        Path(__file__).parents[1] / "docs/images/speed.svg", metadata={"Date": None, "Creator": None}
    )


if __name__ == "__main__":
    main()
