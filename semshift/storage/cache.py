"""The cache: directories of computed files, keyed by the content and settings that they were computed from."""

import atexit
import errno
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock, Timeout

from semshift.runtime.progress import log_info
from semshift.runtime.resources import map_in_threads
from semshift.storage.artifacts import FORMAT, read_json, translate_artifact_errors
from semshift.storage.atomic import create_temporary_sibling, remove_temporary_files, write_atomically, write_json
from semshift.storage.journal import (
    compute_file_digest,
    create_cache_directory,
    get_default_cache_directory,
    has_digest,
)

CHECKSUMS_FILE = "checksums.json"
# Raise this when a change to the code changes what an entry holds.
REVISION = 12
_NOT_WRITABLE_ERRNOS = errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR


def compute_digest(*parts: Any) -> str:
    """Return a hexadecimal digest of `parts`, which are NumPy arrays or JSON-serializable values."""
    hasher = xxhash.xxh3_128()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        hasher.update(np.ascontiguousarray(part).data if is_array else json.dumps(part, sort_keys=True).encode())
    return hasher.hexdigest()


def _compute_checksums(directory: Path, names: list[str]) -> dict[str, str]:
    return dict(zip(names, map_in_threads(compute_file_digest, (directory / name for name in names)), strict=True))


def read_checksums(directory: Path) -> dict[str, str]:
    """Return the digest of each file of a cache entry, or of a run's copy of one, by file name."""
    checksums = read_json(directory / CHECKSUMS_FILE)
    with translate_artifact_errors(directory / CHECKSUMS_FILE):
        if not isinstance(checksums, dict) or not all(isinstance(value, str) for value in checksums.values()):
            raise ValueError("expected a mapping from file names to digests")
    return checksums


def verify_checksums(directory: Path) -> bool:
    """Return whether every file listed in the `checksums.json` of `directory` matches its digest."""
    try:
        checksums = read_checksums(directory)
        return all(map_in_threads(lambda name: has_digest(directory / name, {checksums[name]}), checksums))
    except (OSError, ValueError):
        return False


def copy_cache_entry(entry: Path, target: Path) -> None:
    """Copy a cache entry into a run. Arrays, which are never edited, are hard-linked where possible.

    Args:
        entry: The entry's directory in the cache.
        target: The directory to copy it to. `checksums.json` is written last.
    """

    def copy_file(name: str) -> None:
        with write_atomically(target / name) as temporary_path:
            if name.endswith(".npy"):
                with suppress(OSError):
                    os.link(entry / name, temporary_path)
            if not temporary_path.exists():
                shutil.copyfile(entry / name, temporary_path)

    list(map_in_threads(copy_file, read_json(entry / CHECKSUMS_FILE)))
    copy_file(CHECKSUMS_FILE)


class Cache:
    """A cache that several processes can share.

    Args:
        root: The cache's directory. By default `SEMSHIFT_CACHE`, or the user's cache directory.
    """

    def __init__(self, root: str | Path | None = None) -> None:
        self.root_directory = Path(root).expanduser() if root else get_default_cache_directory()

    def get_or_build_entry(self, kind: str, key: Any, build: Callable[[Path], object]) -> Path:
        """Return an entry. If it is missing or damaged, one process builds it while the others wait.

        Args:
            kind: The prefix of the entry's directory name.
            key: Everything that determines the entry's content, as accepted by `compute_digest`.
            build: Writes the entry's files into the empty directory that it receives.

        Returns:
            The entry's directory.
        """
        directory = self.root_directory / f"{kind}-{compute_digest(FORMAT, REVISION, key)}"
        if verify_checksums(directory):
            with suppress(OSError):  # The modification time orders the evictions. A read-only cache has none.
                os.utime(directory)
            return directory
        create_cache_directory(directory.parent, self.root_directory)
        lock = FileLock(directory.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log_info(f"Waiting for another job to finish the {kind}.")
            lock.acquire()
        try:
            if not verify_checksums(directory):
                if directory.exists():
                    log_info(f"The cache entry {directory} is damaged. Rebuilding it.")
                remove_temporary_files(directory.parent, directory.name)
                _build_entry(directory, build)
        finally:
            lock.release()
        return directory


class OptionalCache(Cache):
    """A cache for reading runs. Without write access, it falls back to a temporary directory."""

    def get_or_build_entry(self, kind: str, key: Any, build: Callable[[Path], object]) -> Path:
        try:
            return super().get_or_build_entry(kind, key, build)
        except OSError as error:
            if error.errno not in _NOT_WRITABLE_ERRNOS:
                raise
        return _get_temporary_cache().get_or_build_entry(kind, key, build)


@cache
def _get_temporary_cache() -> Cache:
    directory = tempfile.TemporaryDirectory(prefix="semshift-", ignore_cleanup_errors=True)
    atexit.register(directory.cleanup)
    return Cache(directory.name)


def _build_entry(directory: Path, build: Callable[[Path], object]) -> None:
    with create_temporary_sibling(directory) as temporary_path:
        temporary_path.mkdir(mode=0o700)  # The root may have existed before, with any mode.
        build(temporary_path)
        checksums = _compute_checksums(temporary_path, sorted(path.name for path in temporary_path.iterdir()))
        write_json(temporary_path / CHECKSUMS_FILE, checksums)
        if not directory.exists():
            temporary_path.replace(directory)
            return
        for name in [*checksums, CHECKSUMS_FILE]:
            (temporary_path / name).replace(directory / name)
