"""The compiled short cut for large tables must give just what the full rules give."""

import random

import numpy as np
import pytest
from support.files import edges_of, saved

from eigencut import InputError, read_graph
from eigencut._graph.interning import Interner, pack
from eigencut.io import source
from eigencut.io.scanner import scan

ODD_CELLS = [
    *[
        "",
        " ",
        "007",
        "-0",
        "-5",
        "+5",
        "9" * 18,
        "9" * 19,
        "1e3",
        "1e",
        "1e+",
        ".",
        "-",
        "5.",
        ".5",
        "1.2.3",
        "1,5",
    ],
    *['"q"', '"a b"', '" a"', '"a ', '""', '"a""b"', 'a"b', '"a"b', '"a,b;c\td"', '"two\nlines"', '"# a"'],
    *[
        "#",
        "#a",
        "# a",
        "%a",
        "```",
        "a#",
        "é",
        "e\u0301",
        "a\u00a0",
        "\u3000",
        "a\x0c",
        "a b",
        "a\tb",
        "nan",
        "1_0",
    ],
]


def outcome(text, separator, **options):
    try:
        g = read_graph(saved(text), merge="sum", separator=separator, header=True, decimal=".", **options)
    except InputError as error:
        return str(error)
    return g.names, edges_of(g), g.notes


@pytest.mark.parametrize("seed", range(400))
def test_blocks_agree_with_the_whole(seed, monkeypatch):
    rng = random.Random(seed)
    separator, prefix = rng.choice(",;\t "), rng.choice(["", "", "v", "a_long_prefix_é"])
    rows = [
        [prefix + str(rng.randrange(30)), prefix + str(rng.randrange(30)), repr(rng.random())]
        for _ in range(130)
    ]
    odd = rng.choice(rows[100:])
    if rng.random() < 0.8:
        odd[rng.randrange(3)] = rng.choice(ODD_CELLS)
    else:
        odd[rng.randrange(4) :] = rng.choice([[], [""], ["x"], ["", ""]])
    joint = rng.choice(["", " "]) + separator + rng.choice(["", " "])
    text = "\n".join(joint.join(row) for row in [["from", "to", "weight"], *rows])
    expected = outcome(text, separator)
    monkeypatch.setattr(source, "BLOCK_SIZE", rng.randrange(20, 400))
    assert outcome(text, separator, threads=1 + seed % 3) == expected


def test_plain_rows_take_the_short_cut():
    block = scan('1,"20", 0.5\n\n-3,4,1e2,\n', ",", 3, [0, 1], [2], ".")
    assert block.names.tolist() == [1, 20, -3, 4]
    assert (block.numbers.ravel().tolist(), list(block.lines), block.n_lines) == ([0.5, 100], [0, 2], 3)


def test_numbers_are_rounded_exactly():
    rng = np.random.default_rng(0)
    values = rng.standard_normal(20_000) * 10.0 ** rng.integers(-25, 25, 20_000)
    cells = [
        style.format(value) for value in values.tolist() for style in ("{}", "{:.18e}", "{:.5f}", "{:.25f}")
    ]
    cells += [f"{2**52 + step}.5" for step in range(50)] + [str(2**53 + step) for step in range(50)]  # ties
    block = scan("\n".join(cells).replace(".", ",") + "\n", ";", 1, [], [0], ",")
    assert block.numbers.ravel().tolist() == list(map(float, cells))


def test_a_decimal_mark_may_first_show_late(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 100)
    rows = "".join(f"{i};{i + 1};2\n" for i in range(300))
    assert read_graph(saved(rows + "0;9;0,5\n")).weights[0, 9] == 0.5
    with pytest.raises(InputError, match=r"line 301.*ambiguous"):
        read_graph(saved(rows + "0;9;1.500\n"))


@pytest.mark.parametrize("collide", [False, True])
def test_interning_matches_a_dictionary(collide):
    rng, interner, index = random.Random(0), Interner(), {}
    for _ in range(6):
        texts = ["é" * rng.randrange(9) + str(rng.randrange(60)) for _ in range(rng.randrange(700))]
        offsets = np.cumsum([0, *(len(text.encode()) for text in texts)])
        strings = pack(np.frombuffer("".join(texts).encode(), np.uint8), offsets[:-1], offsets[1:])
        if collide:
            strings.hashes[:] = 0
        assert interner.number(strings).tolist() == [index.setdefault(text, len(index)) for text in texts]
    assert interner.distinct_texts() == list(index)
