"""The default number of threads."""

import os

import joblib
import pytest

from eigencut._runtime import machine
from eigencut._runtime.context import session, thread_count


@pytest.fixture(autouse=True)
def sixty_four_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "_cpu_quota", machine._cpu_quota.__wrapped__)


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/jobs/7", {"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "400000 50000"}, 8),
        (
            "3:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": 2000, "cpu,cpuacct/cpu.cfs_period_us": 1000},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1000}, 64),
    ],
)
def test_a_cpu_quota_counts(groups, files, expected, tmp_path):
    for name, text in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert thread_count() == expected


def test_the_share_that_joblib_gives_a_worker_counts(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "4")
    assert thread_count() == 4


def test_joblibs_setting_is_the_default_and_the_callers_own_wins():
    with joblib.parallel_config(n_jobs=3):
        assert thread_count() == 3
        with session(5):
            assert thread_count() == 5
    assert thread_count() == 64
