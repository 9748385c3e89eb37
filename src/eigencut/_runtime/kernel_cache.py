"""Numba's cache of compiled code, made safe against upgrades, damage and a full disk.

Numba stamps a cache with the kernel's own file alone, so code inlined from another file would go
stale; it trusts what it loads; and it lets a failed write end the job.
"""

import pickle
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


class _CheckedFile(IndexDataCacheFile):
    """Stores code with its stamp, key and checksum, as Numba writes index and code apart, without a lock."""

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        super().save(key, (self._source_stamp, key, zlib.crc32(code), code))

    def load(self, key: Any) -> Any:
        *seal, code = super().load(key) or (b"",)
        return pickle.loads(code) if seal == [self._source_stamp, key, zlib.crc32(code)] else None

    def _load_index(self) -> dict[Any, str]:
        try:
            return dict(super()._load_index())
        except Exception:  # a damaged pickle may raise anything
            return {}


class KernelCache(FunctionCache):
    """The cache of one kernel. Code with another `stamp` is not loaded, and is overwritten."""

    def __init__(self, function: Any, stamp: str) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFile(self.cache_path, self._impl.filename_base, stamp)

    def has_code(self) -> bool:
        """Whether code for some signature is waiting."""
        return bool(self._cache_file._load_index())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            if not self.has_code():
                self._remove_old_files()
            super().save_overload(sig, data)

    def _remove_old_files(self) -> None:
        """Files are named ``module.kernel-LINE.py311.*``, so a kernel that moves would leave its old ones."""
        name, _, place = self._impl.filename_base.rpartition("-")
        for file in Path(self.cache_path).glob(f"{name}-*.{place.partition('.')[2]}.*nb[ic]"):
            file.unlink()
