"""The cores and memory that this process may use, which a container or a job's scheduler may limit."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores open to this process, within its CPU quota and ``NUMBA_NUM_THREADS``, which joblib sets."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, min(cores, _cpu_quota(), int(asked) if asked.isdecimal() else cores))


@functools.cache
def _cpu_quota() -> int:
    quotas = [sys.maxsize]
    for folder, version in _cgroups("cpu"):
        names = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with suppress(OSError, ValueError):  # absent, or "max"
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            quotas += [math.ceil(quota / period)] if quota > 0 else []
    return min(quotas)


def usable_memory() -> int:
    """The bytes of memory in this machine, or fewer if its container or job is held to that."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, then the physical memory
        return status[1] if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else sys.maxsize
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder, version in _cgroups("memory"):
        file = folder / ("memory.max" if version == 2 else "memory.limit_in_bytes")
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _cgroups(controller: str) -> Iterator[tuple[Path, int]]:
    """The folder of this process's Linux control group and of those around it, each with its version."""
    for line in _OWN_CGROUPS.read_text().splitlines() if os.access(_OWN_CGROUPS, os.R_OK) else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            inner = Path(group.lstrip("/"))
            for folder in (inner, *inner.parents):
                yield _CGROUP_ROOT / controllers / folder, 1 if controllers else 2
