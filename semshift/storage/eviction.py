"""Lists the cache's entries, and evicts the least recently used ones. Other files are never deleted."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from semshift.errors import SemshiftError
from semshift.storage.cache import CHECKSUMS_FILE

LIMIT_VARIABLE, DEFAULT_LIMIT_GB = "SEMSHIFT_CACHE_GB", 20
_ENTRY_PATTERN = f"*-{'[0-9a-f]' * 32}/{CHECKSUMS_FILE}"
_MIN_IDLE_SECONDS = 3600  # a running job may still need an entry that was used more recently


class CacheEntry(NamedTuple):
    """One directory of the cache. `last_used` is in seconds since the epoch."""

    last_used: float
    directory: Path
    kind: str
    byte_count: int


def get_cache_limit() -> float:
    """Return the size limit in bytes."""
    text = os.environ.get(LIMIT_VARIABLE) or str(DEFAULT_LIMIT_GB)
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise SemshiftError(f"{LIMIT_VARIABLE}={text} must be a number of gigabytes, such as 20.")


def list_cache_entries(root: Path) -> list[CacheEntry]:
    """Return the entries of the cache at `root`, the least recently used first."""
    entries = []
    for directory in (path.parent for prefix in ("", "*/") for path in root.glob(prefix + _ENTRY_PATTERN)):
        with suppress(FileNotFoundError):  # Another process has evicted it.
            kind = directory.relative_to(root).as_posix().rpartition("-")[0]
            byte_count = sum(file.stat().st_size for file in directory.iterdir())
            entries.append(CacheEntry(directory.stat().st_mtime, directory, kind, byte_count))
    return sorted(entries)


def evict_cache_entries(root: Path, max_bytes: float, min_idle_seconds: float = _MIN_IDLE_SECONDS) -> int:
    """Delete entries until the cache at `root` has at most `max_bytes`, and return the number of bytes deleted.

    An entry remains if it is being built, or was used in the last `min_idle_seconds`.
    """
    entries, deleted_bytes = list_cache_entries(root), 0
    excess_bytes = sum(entry.byte_count for entry in entries) - max_bytes
    for entry in entries:
        if deleted_bytes >= excess_bytes or entry.last_used > time.time() - min_idle_seconds:
            break
        with suppress(OSError), FileLock(entry.directory.with_suffix(".lock")).acquire(blocking=False):
            shutil.rmtree(entry.directory)
            deleted_bytes += entry.byte_count
    return deleted_bytes
