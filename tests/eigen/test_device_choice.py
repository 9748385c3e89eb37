"""Asking for a device that is not there. These tests need no GPU."""

import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import eigencut
from eigencut._cli.commands import app
from eigencut._runtime.context import current_device, session

TRIANGLE = np.ones((3, 3)) - np.eye(3)
CALLS = [
    partial(eigencut.spectrum, TRIANGLE, 2),
    partial(eigencut.embed, TRIANGLE, 1),
    partial(eigencut.fiedler, TRIANGLE),
    partial(eigencut.algebraic_connectivity, TRIANGLE),
    partial(eigencut.cluster, TRIANGLE, 2),
    partial(eigencut.cluster_points, TRIANGLE, 2),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.func.__name__)


def install_cupy(monkeypatch, count_devices):
    runtime = SimpleNamespace(getDeviceCount=count_devices, CUDARuntimeError=RuntimeError)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(runtime=runtime)))


@each_call
def test_missing_cupy_is_named_with_its_extra(call, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    call(device="cpu")
    with pytest.raises(eigencut.InputError, match=r"needs CuPy.*eigencut\[cuda13\].*eigencut\[cuda12\]"):
        call(device="cuda")


@each_call
def test_unknown_device_is_refused(call):
    with pytest.raises(eigencut.InputError, match="'gpu' is not known; choose from 'cpu', 'cuda'"):
        call(device="gpu")


def test_missing_gpu_is_reported_with_the_drivers_reason(monkeypatch):
    def count_devices():
        raise RuntimeError("cudaErrorNoDevice")

    install_cupy(monkeypatch, count_devices)
    with pytest.raises(eigencut.InputError, match=r"needs an NVIDIA GPU.*cudaErrorNoDevice"):
        eigencut.spectrum(TRIANGLE, 2, device="cuda")
    assert current_device() == "cpu"


def test_inner_calls_inherit_the_device(monkeypatch):
    install_cupy(monkeypatch, lambda: 1)
    with session(device="cuda"), session(threads=2):
        assert current_device() == "cuda"
    assert current_device() == "cpu"


def test_command_line_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    result = CliRunner().invoke(app, ["spectrum", "-", "--device", "cuda"], input="a b\nb c\n")
    assert result.exit_code == 2
    assert "eigencut[cuda13]" in result.output
