"""Compiled code is never stale, and a cache that fails costs only time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.command import EXAMPLE, run, spawn

import eigencut
from eigencut._runtime import jit


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes one kernel again and again, as new processes would, with a cache of its own."""
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    def make():
        def double(x):
            return 2 * x

        return jit.compiled(double)

    return make


def hits(kernel):
    assert kernel(21) == 42
    return sum(kernel.dispatcher.stats.cache_hits.values())


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:900] + bytes(300) + data[1200:]]
)
def test_a_damaged_cache_is_compiled_again_and_mended(fresh, tmp_path, ending, damage):
    assert [hits(fresh()), hits(fresh())] == [0, 1]
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes().ljust(1200) if ending == "nbc" else file.read_bytes()[:-20]))
    assert [hits(fresh()), hits(fresh())] == [0, 1]


def test_code_of_another_signature_is_not_taken(fresh, tmp_path):
    kernel = fresh()
    assert (kernel(21), kernel(0.25)) == (42, 0.5)
    whole, fractional = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(whole, fractional)
    assert fresh()(0.25) == 0.5


def test_a_full_disk_costs_only_the_cache(fresh, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._save_data", fail)
    assert [hits(fresh()), hits(fresh())] == [0, 0]


def test_an_upgrade_runs_no_old_code_and_leaves_no_old_files(tmp_path):
    package = tmp_path / "eigencut"
    shutil.copytree(Path(eigencut.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "middle.py").write_text('"""."""\nfrom eigencut.constants import SIGN\n')
    kernel = (
        "from eigencut import (\n    middle,\n)\nfrom eigencut._runtime.jit import compiled\n"
        "@compiled\ndef sign():\n    return middle.SIGN\n"
    )

    def sign(value, blank_lines):
        (package / "constants.py").write_text(f"SIGN = {value}\n")
        (package / "top.py").write_text("\n" * blank_lines + kernel)
        command = [sys.executable, "-B", "-c", "from eigencut.top import sign; print(sign())"]
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
        return int(subprocess.check_output(command, env=settings, cwd=tmp_path))

    assert [sign(1, 1), sign(-1, 1), sign(-1, 5)] == [1, -1, -1]
    assert len(list(tmp_path.rglob("*.nb[ic]"))) == 2


def test_without_the_compiler_small_jobs_run_and_large_ones_are_refused(tmp_path):
    settings = {"env": os.environ | {"NUMBA_DISABLE_JIT": "1"}, "text": True}
    table, _ = spawn("cluster", EXAMPLE, "-k", 3, stdout=subprocess.PIPE, **settings).communicate()
    assert table == run("cluster", EXAMPLE, "-k", 3).stdout
    np.savetxt(path := tmp_path / "path.txt", np.c_[:20_000, 1:20_001], "%d")
    process = spawn("spectrum", path, stderr=subprocess.PIPE, **settings)
    assert "unset NUMBA_DISABLE_JIT" in process.communicate()[1] and process.returncode == 2
