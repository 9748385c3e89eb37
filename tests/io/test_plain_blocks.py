"""What pyarrow reads from a block must be just what the full rules give."""

import random

import numpy as np
import pytest
from support.files import edges_of, saved

from eigencut import InputError, read_graph, read_points
from eigencut.io import source, text_table

ODD_CELLS = [
    *[
        "",
        " ",
        "007",
        "-0",
        "-5",
        "+5",
        "0x1F",
        "9" * 18,
        "1" + "0" * 18,
        "9" * 19,
        "1_0",
        "\u0663",
        "nan",
        "inf",
    ],
    *["1e3", "1e", "1e+", ".", "-", "5.", ".5", "7.0", "1.2.3", "1,5", "1,200", "1 200", "1d3", "1f"],
    *['"q"', '"7"', '"07"', '"a b"', '" a"', '"a ', '""', '"a""b"', 'a"b', 'a"b"', '"a"b', '"a,b;c\td"'],
    *['"two\nlines"', '"# a"', "#", "#a", "# a", "%a", "```", "a#"],
    *["é", "e\u0301", "a\u00a0", "\u3000", "a\x0c", "a\x1cb", "a b", "a\tb", '"a  b"', "a \x01b"],
]


def outcome(text, **options):
    try:
        g = read_graph(saved(text), merge="sum", header=True, **options)
    except InputError as error:
        return str(error)
    return g.names, edges_of(g), g.notes


@pytest.mark.parametrize("seed", range(16))
def test_blocks_agree_with_the_full_rules(seed, monkeypatch):
    rng = random.Random(seed)
    for odd_cell in ODD_CELLS:
        separator, prefix = rng.choice(",;\t "), rng.choice(["", "", "v", "a_long_prefix_é"])
        decimal = rng.choice("." if separator == "," else ".,")
        rows = [
            [f"{prefix}{rng.randrange(30)}" for _ in "uv"] + [f"{rng.randrange(9)}{decimal}25"]
            for _ in range(115)
        ]
        odd = rng.choice(rows[100:])
        if rng.random() < 0.85:
            odd[rng.randrange(3)] = odd_cell
        else:
            odd[rng.randrange(4) :] = rng.choice([[], [""], ["x"], ["", ""]])
        joint = rng.choice(["", "", " "]) + separator + rng.choice(["", "", " "])
        ending = rng.choice(["\n", "\n", "\n\n", separator + "\n"])
        text = ending.join(joint.join(row) for row in [["from", "to", "weight"], *rows])
        with monkeypatch.context() as patch:
            patch.setattr(text_table, "read_plain", lambda *_: None)
            expected = outcome(text, separator=separator, decimal=decimal)
        with monkeypatch.context() as patch:
            patch.setattr(source, "BLOCK_SIZE", rng.randrange(100, 900))
            assert outcome(text, separator=separator, decimal=decimal, threads=1 + seed % 3) == expected, odd


@pytest.mark.parametrize("row", ["{},{}", "{}\t{}\t1e-05", "v{}  v{} 2", '"a, {}","a, {}",0.5,\n', "0{};0{}"])
def test_plain_rows_never_reach_the_full_rules(row, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 300)
    monkeypatch.delattr(text_table.TextTable, "_parse")
    assert read_graph(saved("".join(row.format(i, i + 1) + "\n" for i in range(200)))).n_edges == 200


def test_numbers_are_rounded_exactly(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 50_000)
    rng = np.random.default_rng(0)
    values = rng.standard_normal(2000) * 10.0 ** rng.integers(-25, 25, 2000)
    cells = [style.format(value) for value in values.tolist() for style in ("{}", "{:.18e}", "{:.25f}")]
    cells += [f"{2**52 + step}.5" for step in range(50)] + [str(2**53 + step) for step in range(50)]  # ties
    assert read_points(saved("\n".join(cells))).values.ravel().tolist() == list(map(float, cells))


def test_a_decimal_mark_may_first_show_late(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 100)
    rows = "".join(f"{i};{i + 1};2\n" for i in range(300))
    assert read_graph(saved(rows + "0;9;0,5\n")).weights[0, 9] == 0.5
    with pytest.raises(InputError, match=r"line 301.*ambiguous"):
        read_graph(saved(rows + "0;9;1.500\n"))
