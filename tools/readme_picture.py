"""Draw docs/images/les-miserables.png from the report's own charts: ``python tools/readme_picture.py``."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import eigencut
from eigencut._report.data import data_of
from eigencut._report.figure import draw_chart
from eigencut._report.pictures import pictures_of

ROOT = Path(__file__).parents[1]


def main() -> None:
    result = eigencut.cluster(eigencut.read_graph(ROOT / "examples" / "les-miserables.csv"), 6)
    drawing, matrix = pictures_of(data_of(result))
    charts = drawing._replace(title="The characters of Les Misérables in 6 clusters"), matrix
    figure = Figure(figsize=(12, 6.1), layout="constrained")
    for axes, chart in zip(figure.subplots(1, 2, width_ratios=(5, 2)), charts, strict=True):
        draw_chart(axes, chart._replace(caption=""), 80)
    figure.savefig(drawn := io.BytesIO(), dpi=110)
    target = ROOT / "docs" / "images" / "les-miserables.png"
    target.parent.mkdir(exist_ok=True)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


if __name__ == "__main__":
    main()
