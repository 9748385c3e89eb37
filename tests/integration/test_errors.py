"""Errors hold their options as data, and each interface spells them in its own way."""

import pickle

import pytest
from support.command import refusal
from support.files import saved

from eigencut import InputError, read_graph


def test_options_are_data_and_survive_pickling():
    with pytest.raises(InputError) as caught:
        read_graph(saved("a;b;1,200\nb;c;3\n"))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert [(option.name, option.value) for option in error.options] == [
            ("decimal", ","),
            ("decimal", "."),
        ]
        assert str(error) == error.message and 'decimal=","' in str(error) and "--" not in str(error)


def test_the_command_line_spells_options_as_flags_and_leaves_names_alone(tmp_path):
    (path := tmp_path / "edges.csv").write_text("from,to,weight\nbalance=1,{},-1\n")
    message = refusal("info", path)
    assert "'balance=1' - '{}'" in message and message.endswith("--no-weight")
