"""Points and labels."""

import io
import random

import numpy as np
import pandas as pd
import pytest
from support.files import saved

from eigencut import InputError, read_labels, read_points
from eigencut.io import source

VALUES = [[0.5, 1200], [-2, 3.25], [4, 5]]


def read(text, **options):
    return read_points(saved(text), **options)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("seed", range(60))
def test_what_pandas_writes_comes_back_exactly(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(source, "BLOCK_SIZE", rng.choice([200, 1 << 20]))
    values = np.random.default_rng(seed).standard_normal((rng.randint(2, 40), rng.randint(2, 5)))
    frame = pd.DataFrame(
        values * 10.0 ** rng.randint(-9, 9), [f"p {i}" for i in range(len(values))]
    ).add_prefix("x")
    separator, named = rng.choice(",;\t"), rng.random() < 0.5
    text = frame.to_csv(
        sep=separator,
        decimal="." if separator == "," else rng.choice(".,"),
        index=named,
        header=rng.random() < 0.7,
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
    )
    points = read(rng.choice(["", "\ufeff", "Survey of 2020\n\n"]) + text)
    assert np.array_equal(points, frame)
    assert list(points.names) == (list(frame.index) if named else list(range(len(frame))))


@pytest.mark.parametrize(
    ("text", "names", "columns"),
    [
        ("0.5 1200\n-2 3.25\n4 5\n", [0, 1, 2], ["column 1", "column 2"]),
        ("# x y\n0.5 1200\n-2 3.25\n4 5\n", [0, 1, 2], ["x", "y"]),
        ("ID,x,y\n007,0.5,1200\n7,-2,3.25\nNA,4,5\n", ["007", "7", "NA"], ["x", "y"]),
        (",0,1\n0,0.5,1200\n1,-2,3.25\n2,4,5\n", [0, 1, 2], ["0", "1"]),
        ("name,2019,2020\na,0.5,1200\nb,-2,3.25\nc,4,5\n", list("abc"), ["2019", "2020"]),
        ("kind,NO,y,class\nu,0.5,1200,1\nu,-2,3.25,1\nv,4,5,2\n", [0, 1, 2], ["NO", "y"]),
        ("x;y;town\n0,5;1.200;a\n\u22122;3,25;b\n4;5;c\n", list("abc"), ["x", "y"]),
        ("town,x,y\na,0.5,1200\nb,-2,3.25\nc,4,5\nTotal,2.5,1208.25\n", list("abc"), ["x", "y"]),
    ],
)
def test_names_and_columns_are_told_apart(text, names, columns):
    points = read(text)
    assert (points.values.tolist(), list(points.names), points.columns) == (VALUES, names, columns)


def test_chosen_columns():
    text = "a,b,c,d\n1,2,3,4\n5,6,7,8\n"
    assert read(text, columns=["D", 2]).values.tolist() == [[4, 2], [8, 6]]
    points = read(text, name_column="c", exclude="a")
    assert (points.names, points.columns, points.notes[-1]) == ([3, 7], ["b", "d"], "columns left out: 'a'")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n1,2\n3,\n", {}, "line 3, 'y': the number is missing"),
        (",2.5\n1.5,2\n3.5,4\n", {}, "line 1, column 1: the number is missing"),
        ("x,y\ncm,cm\n1,2\n3,4\n", {}, "line 2, 'x': 'cm'"),
        ("x,y\n1,2 kg\n3,4 kg\n", {}, "'2 kg'.*exclude="),
        ("x,y\n1,$2\n3,$4\n", {}, "'\\$2'"),
        ("x,y\n1,NaN\n2,NaN\n", {}, "line 2, 'y'"),
        ("x,y\n1,a\n2,b\n3,4\n", {}, "mixed with text"),
        ("x\n1,5\n2,5\n", {}, "line 2 has 2 cells"),
        ("land,2019,2020\na,1,2\nb,3,4\n", {}, "may be a header"),
        ("0,1\n0.5,0.1\n0.2,0.3\n0.1,0.7\n", {}, "may be a header"),
        ("".join(f"{i},0.5,0.25\n" for i in range(30)), {}, "counts the rows"),
        ("n,x\na,1\na,2\n", {"name_column": "n"}, "line 2 and line 3 are both named 'a'"),
        ("a,b\nc,d\n", {}, "no numbers"),
        (npy([[1, np.nan]]), {}, "row 1, column 2"),
        (npy(np.zeros((2, 2, 2))), {}, "shape"),
        (npy(np.array([{}])), {}, "npy file of numbers"),
        (npy(np.zeros(2)).replace(b"(2,), }" + b" " * 12, b"(1000000000000,), }"), {}, "declares"),
    ],
)
def test_faulty_points(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_binary_points():
    assert read(npy(np.array(VALUES, np.float32))).values.tolist() == VALUES
    assert read(npy(np.arange(3))).values.shape == (3, 1)
    points = read(pd.DataFrame(VALUES, list("abc"), ["x", "y"]).to_parquet())
    assert (points.values.tolist(), points.names, points.columns) == (VALUES, list("abc"), ["x", "y"])


def test_real_points(data_dir):
    points = read_points(data_dir / "formats" / "wine.csv", exclude=14)
    assert points.values.shape == (178, 13) and points.values.sum() == pytest.approx(159975.3)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("1\n0\n1\n", [1, 0, 1]),
        ("cluster\nred\nblue\nred\n", ["red", "blue", "red"]),
        ("vertex,cluster\n7,1\n'=b,0\na,1\n", [1, 0, 1]),
        ("7 x\na y\n=b x\n", ["y", "x", "x"]),
        ("Group;Size;Node\n1;5;a\n2;5;=b\n3;5;7\n", [1, 2, 3]),
    ],
)
def test_labels(text, labels):
    assert read_labels(saved(text, "x.graph.part.2"), ["a", "=b", 7]).tolist() == labels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n1\n0\n", "3 labels for 2 vertices"),
        ("a,0\nc,1\n", "line 2: the graph has no vertex 'c'"),
        ("a,0\n", "'b' has no label"),
        ("a,0\nb,0\na,1\n", "line 1 and line 3 give 'a' different labels"),
        ("a,0,1\nb,0,1\n", "label_column="),
    ],
)
def test_faulty_labels(text, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(text), ["a", "b"])


@pytest.mark.parametrize("heading", ["CustomerID", "customerId", "Customer ID", "CUSTOMER_ID"])
def test_an_id_column_is_no_coordinate_however_it_is_spelled(heading):
    points = read(f"{heading},Age,LIPID\n907,20,15\n12,30,16\n455,35,11\n")
    assert (points.names, points.columns) == ([907, 12, 455], ["Age", "LIPID"])


def test_numbered_headings_over_whole_and_fractional_columns_are_not_taken_for_a_point():
    text = pd.DataFrame([[20, 1.5], [30, 2.0], [35, 0.5]]).to_csv(index=False)
    with pytest.raises(InputError, match="may be a header or a point"):
        read(text)
