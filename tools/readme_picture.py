"""Draw docs/images/les-miserables.png from the report's own charts: ``python tools/readme_picture.py``."""

import io
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import eigencut
from eigencut._report.data import data_of
from eigencut._report.figure import draw_chart
from eigencut._report.pictures import pictures_of
from eigencut._report.stats import ReportStats

ROOT = Path(__file__).parents[1]


def main() -> None:
    result = eigencut.cluster(eigencut.read_graph(ROOT / "examples" / "les-miserables.csv"), 6)
    drawing, _, eigenvalues, matrix = pictures_of(ReportStats(data_of(result)))
    title = f"Les Misérables in 6 clusters: Ncut {result.objective:.3g}, lower bound {result.lower_bound:.3g}"
    charts = {"A": replace(drawing, title=title), "B": matrix, "C": eigenvalues}
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    for name, axes in figure.subplot_mosaic("AB;AC", width_ratios=(3, 1), height_ratios=(3, 2)).items():
        draw_chart(axes, replace(charts[name], caption=""), 80)
    figure.savefig(drawn := io.BytesIO(), dpi=110)
    target = ROOT / "docs" / "images" / "les-miserables.png"
    target.parent.mkdir(exist_ok=True)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


if __name__ == "__main__":
    main()
