"""The pieces that workers read, here read without a cluster."""

import pandas as pd
import pytest

from eigencut import InputError
from eigencut.distributed.sources import PieceReader, file_pieces
from eigencut.io.edge_columns import EdgeChoice
from eigencut.io.sniff import TextOptions

EDGES = pd.DataFrame(
    {"source": [1, 2, 3, 3], "target": [2, 3, 1, 4], "weight": [5, 1, 0.5, 1]}, index=[7, 3, 9, 4]
)


def records(paths):
    batches = map(PieceReader(EdgeChoice(), TextOptions(), None, None).read_piece, file_pieces(paths))
    return sorted(
        row for each in batches for row in zip(each.sources, each.targets, each.weights, strict=True)
    )


@pytest.mark.parametrize("keys", [["weight"], ["source"], ["target", "weight"], ["year"]])
@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet"])
def test_partition_folders_count_as_columns(tmp_path, keys, pattern):
    EDGES.assign(year=2020).to_parquet(folder := tmp_path / "weight=9", partition_cols=keys)
    assert records(str(folder / pattern)) == sorted(EDGES.itertuples(index=False))


def test_text_parts_in_a_folder_for_their_weight_are_refused(tmp_path):
    (tmp_path / "weight=5").mkdir()
    (tmp_path / "weight=5" / "part.csv").write_text("source,target\n1,2\n")
    with pytest.raises(InputError, match="stands for the column 'weight'"):
        records(tmp_path)
